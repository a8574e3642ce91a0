"""The only code that reads and writes backends: commits, forgetting, erasure and policies."""
