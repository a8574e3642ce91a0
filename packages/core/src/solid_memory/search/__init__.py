"""Filters, the keyword and vector indexes, and ranking."""
