"""Turn the user's data into cases, in these steps: read, select, join, clean, label, count."""
