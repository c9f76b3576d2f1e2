"""Data that a query engine holds: counted there, or streamed out."""
