"""The pytest suites that a plugin's author subclasses to check a mapping or a backend."""

from solid_memory.errors import PluginError

try:
    import pytest
except ImportError:
    raise PluginError(
        'for the suites, install the "testing" extra: pip install "./packages/core[testing]"'
    ) from None

# This must come before the imports, so that a failed assertion shows its values.
pytest.register_assert_rewrite(
    *(f"{__name__}.{module}" for module in ("backend", "mapping", "stores"))
)

from solid_memory.testing.backend import BackendSuite  # noqa: E402
from solid_memory.testing.mapping import MappingSuite  # noqa: E402

__all__ = ["BackendSuite", "MappingSuite"]
