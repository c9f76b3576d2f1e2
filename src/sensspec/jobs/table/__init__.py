"""Several tests and cut-offs, as a paper prints them."""
