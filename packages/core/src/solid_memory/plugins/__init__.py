"""The hooks that plugins implement, and the registry that finds the plugins."""
