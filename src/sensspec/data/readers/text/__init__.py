"""The rules for cells that people type."""
