"""From estimates to decisions: differences, bounds, groups and thresholds."""
