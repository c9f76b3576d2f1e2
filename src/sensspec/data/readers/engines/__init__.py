"""Read data that a query engine holds, by aggregating it there or by streaming it out."""
