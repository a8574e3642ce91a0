"""Inference of a shared namespace's shape from the items that the app has stored."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from itertools import islice

from solid_memory import Put, Scope, View, Views, split_tenant
from solid_memory_langchain.mapping import FRAMEWORK, LangGraphMapping
from solid_memory_langchain.namespaces import Namespace, UserOf, from_label
from solid_memory_langchain.shapes import DEFAULT_SHAPE, Shape, merge_shapes, shape_of

_ITEMS_READ = 8
_NAMESPACES_READ = 3
_MAX_CACHED = 10_000
_SHAPES = ("shapes",)


class ShapeLearner:
    """Infers a namespace's shape from its newest items, or else from similar namespaces.

    A namespace's template is the namespace with its user and tenant labels left empty. Namespaces
    with the same template are assumed to hold items of the same shape.
    """

    def __init__(self, views: Views, app: str, user_of: UserOf) -> None:
        self._user_of = user_of
        self._cache: dict[Namespace, tuple[object, Shape | None]] = {}
        self._examples: dict[Namespace, list[Namespace]] = {}
        # In a fleet, other users' items are in other stores, so shapes are saved in the fallback.
        self._saved_keys: set[str] = set()
        self._saved: View | None = None
        if views.is_fleet:
            store, mapping = views.main.store, LangGraphMapping()
            self._saved = View(store, f"{FRAMEWORK}-directory", app, share=False, mapping=mapping)

    def shape(self, view: View, namespace: Namespace, user: str) -> Shape:
        """Return the shape in which a namespace shows its user's foreign memories."""
        shape = self._from_items(view, namespace) or self._from_similar(view, namespace, user)
        return shape or self._load_shape(namespace) or DEFAULT_SHAPE

    def save_shapes(self, written: Iterable[Put]) -> None:
        """In a fleet, save the shape of the first item that this process puts in each template."""
        if self._saved is None:
            return
        for put in written:
            if (
                put.user
                and not put.private
                and (key := self._template_key(put.collection)) not in self._saved_keys
            ):
                known = self._load_shape(put.collection)
                shapes = [shape_of(put.key, put.value), *([known] if known else [])]
                if (shape := merge_shapes(shapes, common_only=True)) != known:
                    self._saved.put(_SHAPES, key, asdict(shape))
                self._saved_keys.add(key)

    def _from_items(self, view: View, namespace: Namespace) -> Shape | None:
        """Return the shape of a namespace's newest items, or None if it has no items."""
        scope = Scope(namespace)
        version = view.counters(scope)
        cached = self._cache.get(namespace)
        if cached is None or cached[0] != version:
            shapes = [shape_of(r.key, r.value) for r in view.list(scope, limit=_ITEMS_READ)]
            if len(self._cache) > _MAX_CACHED:
                self._cache.clear()
                self._examples.clear()
            cached = self._cache[namespace] = version, merge_shapes(shapes) if shapes else None
        return cached[1]

    def _from_similar(self, view: View, namespace: Namespace, user: str) -> Shape | None:
        """Return the shape that other users' namespaces of the same pattern have in common."""
        template = self._template(namespace)
        examples = self._examples.get(template, [])
        shapes = self._shapes_in(view, examples)
        # A store may have very many namespaces, so look only if there is something to show.
        if not shapes and view.list(Scope(namespace, user), limit=1):
            similar = [each for each in view.collections() if self._is_similar(namespace, each)]
            same = (each for each in similar if self._template(each) == template)
            examples = self._examples[template] = list(islice(same, _NAMESPACES_READ))
            if not examples and (shapes := self._shapes_in(view, similar[:_NAMESPACES_READ])):
                # These differ in a wildcard's label, so they may serve another purpose.
                return replace(merge_shapes(shapes, common_only=True), may_hold_files=True)
            shapes = self._shapes_in(view, examples)
        return merge_shapes(shapes, common_only=True) if shapes else None

    def _shapes_in(self, view: View, namespaces: list[Namespace]) -> list[Shape]:
        return [shape for each in namespaces if (shape := self._from_items(view, each))]

    def _load_shape(self, namespace: Namespace) -> Shape | None:
        saved = self._saved and self._saved.get(_SHAPES, self._template_key(namespace))
        return Shape(**saved.value) if saved else None

    def _template_key(self, namespace: Namespace) -> str:
        template = self._template(namespace)
        # The key must not name a user, so if we can't tell which label does, leave them all out.
        return ".".join(template if template != namespace else [""] * len(template))

    def _template(self, namespace: Namespace) -> Namespace:
        """Return the namespace with the labels for its user and tenant left empty."""
        names = split_tenant(self._user_of(namespace) or "")
        return tuple("" if from_label(label) in names else label for label in namespace)

    def _is_similar(self, namespace: Namespace, other: Namespace) -> bool:
        """Return whether two namespaces match the same shared pattern.

        That is taken to be so if `namespace` stays shared when any one of its labels is replaced by
        the label that `other` has in that position.
        """
        return (
            len(other) == len(namespace)
            and self._user_of(other) is not None
            and all(
                self._user_of((*namespace[:at], label, *namespace[at + 1 :]))
                for at, label in enumerate(other)
            )
        )
