import pytest

from solid_memory import import_memories


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(quick, saved):
    """Return a function that imports a file's content and returns the store's memories."""

    def imported(name, content, **options):
        import_memories(quick, saved(name, content), **options)
        return quick.all()

    return imported
