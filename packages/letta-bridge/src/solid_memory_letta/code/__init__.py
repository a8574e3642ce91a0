"""The bridge for Letta Code, which keeps its memory in a git repository."""
