"""Learning from an app's stored items which shape each shared namespace has."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from itertools import islice

from solid_memory import Put, Scope, View, Views, split_tenant
from solid_memory_langchain.mapping import FRAMEWORK, LangGraphMapping
from solid_memory_langchain.namespaces import Namespace, UserOf, from_label
from solid_memory_langchain.shapes import UNKNOWN, Shape, merged, shape_of

_ITEMS_READ = 8
_NAMESPACES_READ = 3
_MOST_CACHED = 10_000
_NOTES = ("shapes",)


class ShapeLearner:
    """Finds a namespace's shape in its newest items, or else in namespaces of the same form."""

    def __init__(self, views: Views, app: str, user_of: UserOf) -> None:
        self._user_of = user_of
        self._cache: dict[Namespace, tuple[object, Shape | None]] = {}
        self._examples: dict[Namespace, list[Namespace]] = {}
        # In a fleet, other users' items are out of reach, so the fallback store has their shape.
        self._noted: set[str] = set()
        self._notes: View | None = None
        if views.is_fleet:
            store, mapping = views.main.store, LangGraphMapping()
            self._notes = View(store, f"{FRAMEWORK}-directory", app, share=False, mapping=mapping)

    def shape(self, view: View, namespace: Namespace, user: str) -> Shape:
        """Return the shape in which a namespace shows its user's foreign memories."""
        shape = self._own(view, namespace) or self._borrowed(view, namespace, user)
        return shape or self._from_note(namespace) or UNKNOWN

    def note(self, written: Iterable[Put]) -> None:
        """In a fleet, record the shape of the first item that this process puts in each form."""
        if self._notes is None:
            return
        for put in written:
            if (
                put.user
                and not put.private
                and (key := self._note_key(put.collection)) not in self._noted
            ):
                known = self._from_note(put.collection)
                shapes = [shape_of(put.key, put.value), *([known] if known else [])]
                if (shape := merged(shapes, common_only=True)) != known:
                    self._notes.put(_NOTES, key, asdict(shape))
                self._noted.add(key)

    def _own(self, view: View, namespace: Namespace) -> Shape | None:
        scope = Scope(namespace)
        version = view.counters(scope)
        cached = self._cache.get(namespace)
        if cached is None or cached[0] != version:
            shapes = [shape_of(r.key, r.value) for r in view.list(scope, limit=_ITEMS_READ)]
            if len(self._cache) > _MOST_CACHED:
                self._cache.clear()
                self._examples.clear()
            cached = self._cache[namespace] = version, merged(shapes) if shapes else None
        return cached[1]

    def _borrowed(self, view: View, namespace: Namespace, user: str) -> Shape | None:
        form = self._form(namespace)
        examples = self._examples.get(form, [])
        shapes = self._shapes_in(view, examples)
        # A store may have very many namespaces, so look only if there is something to show.
        if not shapes and view.list(Scope(namespace, user), limit=1):
            alike = [each for each in view.collections() if self._is_alike(namespace, each)]
            same = (each for each in alike if self._form(each) == form)
            examples = self._examples[form] = list(islice(same, _NAMESPACES_READ))
            if not examples and (shapes := self._shapes_in(view, alike[:_NAMESPACES_READ])):
                # These differ in a wildcard's label, so they may serve another purpose.
                return replace(merged(shapes, common_only=True), may_hold_files=True)
            shapes = self._shapes_in(view, examples)
        return merged(shapes, common_only=True) if shapes else None

    def _shapes_in(self, view: View, namespaces: list[Namespace]) -> list[Shape]:
        return [shape for each in namespaces if (shape := self._own(view, each))]

    def _from_note(self, namespace: Namespace) -> Shape | None:
        note = self._notes and self._notes.get(_NOTES, self._note_key(namespace))
        return Shape(**note.value) if note else None

    def _note_key(self, namespace: Namespace) -> str:
        form = self._form(namespace)
        # If the user's label can't be told from the others, the key must hold none of them.
        return ".".join(form if form != namespace else [""] * len(form))

    def _form(self, namespace: Namespace) -> Namespace:
        """Return the namespace with the labels for its user and tenant left empty."""
        names = split_tenant(self._user_of(namespace) or "")
        return tuple("" if from_label(label) in names else label for label in namespace)

    def _is_alike(self, namespace: Namespace, other: Namespace) -> bool:
        """Return whether both fit one pattern: with any label of the other, it is still shared."""
        return (
            len(other) == len(namespace)
            and self._user_of(other) is not None
            and all(
                self._user_of((*namespace[:at], label, *namespace[at + 1 :]))
                for at, label in enumerate(other)
            )
        )
