"""How often each default interval holds the true value: `python -m benchmarks.coverage`."""
