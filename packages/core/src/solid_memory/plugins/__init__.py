"""The hooks that plugins implement, and finding the plugins."""
