"""Read arrays and data frames that are in memory."""
