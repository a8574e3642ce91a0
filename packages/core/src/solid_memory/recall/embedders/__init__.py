"""The embedding models that come with the core."""
