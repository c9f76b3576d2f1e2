"""From arrays, frames and files to count tables."""
