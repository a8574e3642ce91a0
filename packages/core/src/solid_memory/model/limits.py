"""The size limits on input."""

DOCUMENT_BYTES = 8 * 1024 * 1024
HOUSEKEEPING_BYTES = 64 * 1024
"""The part of a document that is kept free, so that even the largest has room for a tombstone."""
LISTING_BYTES = 128 * 1024 * 1024
LABEL_CHARACTERS = 1024
COLLECTION_LABELS = 100
QUERY_CHARACTERS = 2_000_000
NESTING_DEPTH = 100
