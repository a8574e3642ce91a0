"""Comparing two versions of a file."""

from difflib import unified_diff

from solid_memory.model.merge import split_lines


def file_diff(path: str, old: str | None, new: str | None) -> str:
    """Compare two versions of a file.

    Args:
        path: The file's path, for the diff's header.
        old: The earlier text, or None if the file did not exist.
        new: The later text, or None if the file was deleted.

    Returns:
        A unified diff, which is empty if the texts are the same.
    """
    names = (
        "/dev/null" if old is None else f"a/{path}",
        "/dev/null" if new is None else f"b/{path}",
    )
    lines = unified_diff(split_lines(old or ""), split_lines(new or ""), *names)
    return "".join(
        line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines
    )
