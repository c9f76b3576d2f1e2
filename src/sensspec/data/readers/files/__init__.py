"""Files and folders, each opened as a DuckDB relation."""
