import re

import pytest


@pytest.fixture
def names(monkeypatch):
    """Capitalised words stand in for the entities that spaCy's language model would find."""

    def entities(text):
        return [("PROPER", name) for name in re.findall(r"(?<= )[A-Z]\w+", text)]

    monkeypatch.setattr("mem0.memory.main.extract_entities", entities)
    monkeypatch.setattr("mem0.memory.main.extract_entities_batch", lambda t: [*map(entities, t)])
