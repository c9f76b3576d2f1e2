"""The questions that users ask; each job returns a result."""
