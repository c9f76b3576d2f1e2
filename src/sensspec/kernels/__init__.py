"""Sorting, counting and threads, tuned for long arrays. Each has a plain twin in the tests."""
