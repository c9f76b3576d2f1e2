"""A result described once, and the outputs that are made from that description."""
