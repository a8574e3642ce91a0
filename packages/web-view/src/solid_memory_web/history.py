"""The page for file memory, which shows a project's files, its commits and their diffs."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from starlette.responses import Response

from solid_memory import FileCommit, FileMemory, NotFoundError, file_diff
from solid_memory_web.request import PageRequest

_COMMITS_PER_PAGE = 10
_MAX_PREVIEW_LINES = 60
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


class Line(NamedTuple):
    """One line of a diff, with its line numbers in the old and the new text."""

    kind: str
    old: int | None
    new: int | None
    text: str


class Change(NamedTuple):
    """A commit as the page shows it, with its diff."""

    commit: FileCommit
    time: datetime
    verb: str
    lines: list[Line]


def show(request: PageRequest) -> Response:
    """Show a project's files and a page of its commits, or one commit in full."""
    files = FileMemory(request.store)
    projects = files.projects()
    if not projects:
        return request.render("files.html", projects=[])
    project, path = request.query.get("project") or projects[0], request.query.get("path") or None
    if project not in projects:
        raise NotFoundError("there is no such project; it may have been erased")
    snapshot, is_whole = files.read(project), bool(request.query.get("whole"))
    count = 1 if is_whole else _COMMITS_PER_PAGE
    start = request.number("at", 0) or None
    heads = sorted(snapshot.files.items()) if snapshot else []
    commits = list(islice(_commits(files, project, path, start), count + 1)) if heads else []
    return request.render(
        "files.html",
        projects=projects,
        project=project,
        path=path,
        heads=heads,
        changes=[_change(files, project, commit) for commit in commits[:count]],
        older=commits[count].number if commits[count:] else None,
        is_whole=is_whole,
        most_lines=None if is_whole else _MAX_PREVIEW_LINES,
    )


def _commits(
    files: FileMemory, project: str, path: str | None, start: int | None
) -> Iterator[FileCommit]:
    """Yield commits from `start` backwards.

    Unlike `FileMemory.log`, this does not read the newer commits to reach an old page.
    """
    yield (commit := files.show(project, path, start))
    while number := (commit.previous if path else commit.number - 1):
        try:
            commit = files.show(project, at=number)
        except NotFoundError:
            return  # The commits from here back were erased.
        yield commit


def _change(files: FileMemory, project: str, commit: FileCommit) -> Change:
    old = files.show(project, at=commit.previous).file.text if commit.previous else None
    new = commit.file.text
    verb = "Deleted" if new is None else "Added" if old is None else "Edited"
    lines = list(diff_lines(old, new))
    return Change(commit, datetime.fromisoformat(commit.file.committed_at), verb, lines)


def diff_lines(old: str | None, new: str | None) -> Iterator[Line]:
    """Yield the numbered lines of the diff between two texts. None stands for a missing file."""
    before = after = 0
    for line in file_diff("", old, new).split("\n")[2:-1]:
        if hunk := _HUNK.match(line):
            if before or after:
                yield Line("gap", None, None, "⋯")
            before, after = int(hunk[1]), int(hunk[2])
        elif line[0] == "\\":
            yield Line("gap", None, None, line[2:])
        else:
            kind = {"+": "added", "-": "removed", " ": "same"}[line[0]]
            in_old, in_new = kind != "added", kind != "removed"
            yield Line(kind, before if in_old else None, after if in_new else None, line[1:])
            before, after = before + in_old, after + in_new
