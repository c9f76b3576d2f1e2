"""The `Document` that describes a result once, and the renderers that make each output of it."""
