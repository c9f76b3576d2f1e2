"""The public tables, each a thin cover over its counts."""
