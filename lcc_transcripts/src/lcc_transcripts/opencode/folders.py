"""Where OpenCode keeps its files. It follows the XDG variables on every system."""

from __future__ import annotations

import os
from pathlib import Path


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default, "opencode").absolute()


def config_folder() -> Path:
    chosen = os.environ.get("OPENCODE_CONFIG_DIR")
    return Path(chosen).absolute() if chosen else _folder("XDG_CONFIG_HOME", ".config")


def data_folder() -> Path:
    return _folder("XDG_DATA_HOME", ".local/share")


def plugin_file() -> Path:
    return config_folder() / "plugins" / "lcc.js"


def databases() -> list[Path]:
    """Return the one that a variable names, and that of each release channel."""
    paths = sorted(data_folder().glob("opencode*.db"))
    chosen = os.environ.get("OPENCODE_DB")
    if chosen:
        paths.insert(0, data_folder() / chosen)
    return [path for path in dict.fromkeys(paths) if path.is_file()]
