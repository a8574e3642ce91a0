"""Copying, importing and exporting stores."""
