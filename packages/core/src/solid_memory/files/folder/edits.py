"""Finding the edits in a source, and merging each with the store's files."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from solid_memory.files.folder.names import ExcludeRules, conflict_copy
from solid_memory.files.folder.state import Edit, State
from solid_memory.files.projects import CONFLICT
from solid_memory.files.wire import sha256
from solid_memory.model.merge import contains_lines, merge_text

Outcome = Literal["pushed", "merged", "deleted", "conflict", "kept", "restored"]


class Plan(NamedTuple):
    """How an edit is resolved: the text to store at a path, or None to delete the file."""

    outcome: Outcome
    path: str
    text: str | None


def hashes_of(texts: Mapping[str, str]) -> dict[str, str]:
    """Return the hash of each text, by path."""
    return {path: sha256(text) for path, text in texts.items()}


def find_edits(state: State, source: str, texts: dict[str, str], rules: ExcludeRules) -> list[Edit]:
    """Return a source's edits. Deletions come first, so that a name is free before it is reused."""
    bases = {path: h for path, h in state.bases(source).items() if not rules.excludes(path)}
    hashes = hashes_of(texts)
    # If no synced name or text remains, the folder was wiped or replaced, so nothing is deleted.
    is_intact = not (
        bases.keys().isdisjoint(hashes) and {*bases.values()}.isdisjoint(hashes.values())
    )
    gone = sorted(bases.keys() - hashes.keys()) if is_intact else []
    changed = sorted(path for path, digest in hashes.items() if bases.get(path) != digest)
    return [
        Edit(source, path, state.text(bases[path]) if path in bases else None, texts.get(path))
        for path in gone + changed
    ]


def plan(edit: Edit, remote: Mapping[str, str]) -> Plan:
    """Decide what the store should hold after an edit. It may hold that already."""
    path, base, ours, theirs = edit.path, edit.base, edit.text, remote.get(edit.path)
    if ours is None:
        return Plan("deleted", path, None) if theirs in (base, None) else Plan("kept", path, theirs)
    if theirs in (base, ours):
        return Plan("pushed", path, ours)
    if theirs is None:
        return Plan("restored", path, ours)
    if base is None and contains_lines(theirs, ours):
        return Plan("merged", path, theirs)
    if base is not None and (merged := merge_text(base, ours, theirs)) is not None:
        return Plan("merged", path, merged)
    # If an agent keeps editing its side of a conflict, update the existing conflict copy.
    start = conflict_copy(path, ours).rpartition(CONFLICT)[0] + CONFLICT
    earlier = (name for name, text in remote.items() if name.startswith(start) and text == base)
    return Plan("conflict", next(earlier, conflict_copy(path, ours)), ours)


def apply_edits(edits: Sequence[Edit], seen: Mapping[str, str]) -> dict[str, str]:
    """Return the files as they would be after the edits, had the store kept its history."""
    texts = dict(seen)
    for edit in edits:
        _, path, text = plan(edit, texts)
        if text is None:
            texts.pop(path, None)
        else:
            texts[path] = text
    return texts


def new_lines(edit: Edit, remote: Mapping[str, str]) -> str | None:
    """Return only an edit's added lines, if pushing it would restore text that the store lost.

    Returns None if the edit can be pushed whole.
    """
    if edit.base is None or plan(edit, remote).outcome not in ("restored", "conflict"):
        return None
    old = set(edit.base.splitlines())
    return "".join(
        line for line in (edit.text or "").splitlines(True) if line.rstrip("\r\n") not in old
    )
