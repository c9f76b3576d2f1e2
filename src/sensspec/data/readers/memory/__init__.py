"""Arrays and frames in memory."""
