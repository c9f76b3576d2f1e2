"""From the user's data to cases, one way: read, join, clean, label, count."""
