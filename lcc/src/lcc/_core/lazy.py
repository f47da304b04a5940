"""Export names without importing them until they are used, so that `recall` starts fast."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module


def lazy_exports(module: str, names_by_module: Mapping[str, str]) -> Callable[[str], object]:
    """Make the `__getattr__` of a module. Each private module's names are divided by spaces."""
    module_of = {}
    for private_module, names in names_by_module.items():
        for name in names.split():
            module_of[name] = private_module

    def find(name: str) -> object:
        if name not in module_of:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(import_module(module_of[name]), name)

    return find
