"""From the user's data to cases, one way: read, select, join, clean, label, count."""
