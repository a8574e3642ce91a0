"""The built-in file formats for import and export."""
