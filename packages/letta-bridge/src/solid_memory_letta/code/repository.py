"""Reading and committing files in a git repository that an agent is working in."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from solid_memory import InvalidInputError, StorageError

_FILE_MODES = ("100644", "100755")
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "solid-memory"), ("EMAIL", "sync@solid-memory.invalid"))
}
Changes = Mapping[str, str | None]
"""Maps each path to its new text, or to None if the file is to be deleted."""


class GitError(StorageError):
    """A git command failed. git's own message is left out, because a hook's can quote a file."""


class Repository:
    """A git repository, accessed by running the `git` command."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / ".git").exists():
            raise InvalidInputError(
                f"{folder} is not a git repository; give Letta Code's memory folder, such as "
                "~/.letta/lc-local-backend/memfs/AGENT/memory"
            )

    def resolve(self, name: str) -> str | None:
        """Return the object id for a name such as HEAD, or None if there is none."""
        with suppress(GitError):
            return self._line("rev-parse", "--verify", "--quiet", name)
        return None

    def template(self) -> str | None:
        """Return the first commit if Letta Code made it to set the folder up, or else None."""
        first = self._line("log", "--max-parents=0", "--format=%H %s", "HEAD")
        commit, _, subject = first.partition(" ")
        return commit if subject.startswith("chore: initialize") else None

    def files(self, tree: str | None) -> dict[str, str | None]:
        """Return each file's text by its path. It is None for a link, or a file not in UTF-8."""
        entries = self._entries(tree) if tree else {}
        blobs = {path: blob for path, (mode, blob) in entries.items() if mode in _FILE_MODES}
        output, at = self._run("cat-file", "--batch", stdin="\n".join(blobs.values())), 0
        texts: dict[str, str | None] = dict.fromkeys(entries)
        for path in blobs:
            start = output.index(b"\n", at) + 1
            end = start + int(output[at:start].split()[2])
            with suppress(UnicodeError):
                path.encode()
                texts[path] = output[start:end].decode()
            at = end + 1
        return texts

    def uncommitted(self) -> set[str]:
        """Return the paths that have uncommitted changes, including untracked and ignored files."""
        listing = self._run("status", "-z", "--no-renames", "--untracked-files=all", "--ignored")
        return {os.fsdecode(entry[3:]) for entry in listing.split(b"\0") if entry}

    def commit(self, head: str, changes: Changes, message: str) -> str:
        """Commit changes on top of `head`, and return the new commit's id.

        The commit is built in a separate index. The branch is then fast-forwarded to it, which
        fails with `GitError` if another commit or an uncommitted edit is in the way.
        """
        with self._index(head, changes) as index:
            try:
                self._run("hook", "run", "--ignore-missing", "pre-commit", env=index)
            except GitError:
                raise GitError(
                    "Letta Code's commit hook refused it; see its front matter"
                ) from None
            tree = self._line("write-tree", env=index)
        commit = self._line("commit-tree", "--no-gpg-sign", "-p", head, "-m", message, tree)
        try:
            self._run("merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", commit)
        except GitError:
            raise GitError("the agent changed the repository meanwhile") from None
        return commit

    def save_ref(self, ref: str, tree: str | None, changes: Changes) -> None:
        """Save files under a ref, outside every branch."""
        with self._index(tree, changes) as index:
            self._run("update-ref", ref, self._line("write-tree", env=index))

    def _entries(self, tree: str) -> dict[str, tuple[str, str]]:
        listing = os.fsdecode(self._run("ls-tree", "-r", "-z", tree)).split("\0")[:-1]
        parts = (entry.split("\t", 1) for entry in listing)
        return {path: (about.split()[0], about.split()[2]) for about, path in parts}

    @contextmanager
    def _index(self, tree: str | None, changes: Changes) -> Iterator[dict[str, str]]:
        """Yield the environment for a temporary index that holds a tree with the changes applied.

        This leaves whatever the agent has staged untouched.
        """
        with tempfile.TemporaryDirectory(prefix="solid-memory-") as folder:
            index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            self._run("read-tree", tree or "--empty", env=index)
            entries = self._entries(tree) if tree else {}
            for path, text in sorted(changes.items(), key=lambda each: each[1] is not None):
                if text is None:
                    self._run("update-index", "--force-remove", "--", path, env=index)
                    continue
                blob = self._line("hash-object", "-w", "--stdin", stdin=text)
                entry = f"{entries.get(path, _FILE_MODES)[0]},{blob},{path}"
                self._run("update-index", "--add", "--cacheinfo", entry, env=index)
            yield index

    def _line(self, *arguments: str, stdin: str = "", env: dict[str, str] | None = None) -> str:
        return self._run(*arguments, stdin=stdin, env=env).decode(errors="replace").strip()

    def _run(self, *arguments: str, stdin: str = "", env: dict[str, str] | None = None) -> bytes:
        # Drop the GIT_ variables, which name another repository if we are run from a git hook.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        try:
            result = subprocess.run(
                ["git", "--no-optional-locks", *arguments],
                cwd=self.folder,
                env={**inherited, **_IDENTITY, **(env or {})},
                input=stdin.encode(),
                capture_output=True,
            )
        except OSError as error:
            raise StorageError(f"git can't be run: {error.strerror}") from error
        if result.returncode:
            raise GitError(f"git {arguments[0]} failed in {self.folder}")
        return result.stdout
