"""Runs the command line for `python -m solid_memory`."""

from solid_memory.cli.main import main

main()
