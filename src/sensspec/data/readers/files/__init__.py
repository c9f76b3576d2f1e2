"""Read files and folders, with one module for each format."""
