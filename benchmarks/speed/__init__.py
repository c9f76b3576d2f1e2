"""How fast sensspec is beside its peers. Run it with `python -m benchmarks.speed`."""
