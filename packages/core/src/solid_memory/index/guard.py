"""Noticing that an exception, such as Ctrl+C, cut a change to the index short."""


class Guard:
    """Counts the changes to the index that were started and not finished.

    Use it in a `with` block around each change that takes more than one step. Only a block that
    ends normally counts as finished. No code has to run after the exception, so this works wherever
    the exception is raised.
    """

    def __init__(self) -> None:
        self.unfinished = 0

    def __enter__(self) -> None:
        self.unfinished += 1

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        if error_type is None:
            self.unfinished -= 1
