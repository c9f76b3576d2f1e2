"""Counts of cases: a 2x2 table, a matrix or a curve, alone or in pairs."""
