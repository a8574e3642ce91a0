"""The only reader and writer of backends: the commit, and all that hangs on it."""
