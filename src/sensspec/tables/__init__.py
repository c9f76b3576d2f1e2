"""Count tables, and the measures that are read from them."""
