"""Copying a store, importing files into it, exporting it and validating it."""
