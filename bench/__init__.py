"""Measures what leaktrace costs, beside other tools. Run it with `make bench`."""
