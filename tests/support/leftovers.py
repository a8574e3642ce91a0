"""Looking for erased bytes in the files of a store that is still open."""

import time

from tests.support.soak import run_child

_SEARCH = """
import pathlib, sys
for path in pathlib.Path(sys.argv[2]).rglob("*"):
    try:
        if path.is_file() and sys.argv[1].encode() in path.read_bytes():
            print(path.name)
    except FileNotFoundError:
        pass
"""


def files_with(text, folder):
    """Search in another process, since closing a database's file here would drop its locks."""
    return run_child(_SEARCH, text, folder).split()


def eventually(check):
    deadline = time.monotonic() + 30
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.05)
