"""Answering a search: one request, its filters, embedding, ranking and paging."""
