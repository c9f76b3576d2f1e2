"""The public `TwoByTwo`, `ConfusionMatrix` and `Roc`: thin wrappers of the types in `counts`."""
