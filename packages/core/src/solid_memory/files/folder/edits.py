"""What was edited in a source, and what that means for the files that everyone shares."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from solid_memory.files.folder.names import Rules, conflict_copy
from solid_memory.files.folder.state import Edit, State
from solid_memory.files.projects import CONFLICT
from solid_memory.files.wire import sha256
from solid_memory.model.merge import contains_lines, merge_text

Outcome = Literal["pushed", "merged", "deleted", "conflict", "kept", "restored"]


class Plan(NamedTuple):
    outcome: Outcome
    path: str
    text: str | None


def hashes_of(texts: Mapping[str, str]) -> dict[str, str]:
    return {path: sha256(text) for path, text in texts.items()}


def edits_in(state: State, source: str, texts: Mapping[str, str], rules: Rules) -> list[Edit]:
    """Deletions first, so that a name is free before another takes it."""
    bases = {path: h for path, h in state.bases(source).items() if not rules.leave_out(path)}
    hashes = hashes_of(texts)
    # A folder that has lost all that it had was wiped or replaced. Nobody deleted file by file.
    is_intact = not (
        bases.keys().isdisjoint(hashes) and {*bases.values()}.isdisjoint(hashes.values())
    )
    gone = sorted(bases.keys() - hashes.keys()) if is_intact else []
    changed = sorted(path for path, digest in hashes.items() if bases.get(path) != digest)
    return [
        Edit(source, path, state.text(bases[path]) if path in bases else None, texts.get(path))
        for path in gone + changed
    ]


def plan(edit: Edit, shared: Mapping[str, str]) -> Plan:
    """What `shared` should hold afterwards. That may be what it holds now."""
    path, base, ours, theirs = edit.path, edit.base, edit.text, shared.get(edit.path)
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
    # An agent that goes on editing its side of a conflict needs only the one copy.
    start = conflict_copy(path, ours).rpartition(CONFLICT)[0] + CONFLICT
    earlier = (name for name, text in shared.items() if name.startswith(start) and text == base)
    return Plan("conflict", next(earlier, conflict_copy(path, ours)), ours)


def uploaded(edits: Sequence[Edit], seen: Mapping[str, str]) -> dict[str, str]:
    """The files as they would be now, had the store kept its history."""
    texts = dict(seen)
    for edit in edits:
        _, path, text = plan(edit, texts)
        if text is None:
            texts.pop(path, None)
        else:
            texts[path] = text
    return texts


def new_lines(edit: Edit, shared: Mapping[str, str]) -> str | None:
    """All that may be pushed of an edit which would bring back text that the store has lost."""
    if edit.base is None or plan(edit, shared).outcome not in ("restored", "conflict"):
        return None
    old = set(edit.base.splitlines())
    return "".join(
        line for line in (edit.text or "").splitlines(True) if line.rstrip("\r\n") not in old
    )
