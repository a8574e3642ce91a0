"""The `solid-memory` command. Nothing heavy is imported until a subcommand runs."""
