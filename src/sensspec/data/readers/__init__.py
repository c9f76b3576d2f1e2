"""Each kind of source, read into rows."""
