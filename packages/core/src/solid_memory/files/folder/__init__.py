"""Local folders that are kept the same on several machines through file memory.

A sync never changes a file in place. It writes the merged files to a new folder, called a
generation, and moves a link to it. A source is any folder whose edits are pushed: a generation, or
the folder that the agent had before. A file's base is its text when it was last staged or pushed.
"""
