"""The plugin's files: those that this lcc ships, and the copy that `lcc setup` gives the client."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lcc.plugin import make_private_folder, write_whole

if TYPE_CHECKING:
    from lcc.plugin import Services

SHIPPED_FOLDER = Path(__file__).parent / "plugin"
MANIFEST = ".claude-plugin/plugin.json"
_FILES = (MANIFEST, "hooks/hooks.json", "hooks/lcc.mjs")


def marketplace_folder(services: Services) -> Path:
    return services.data_folder.resolve() / "claude-marketplace"


def copy_folder(services: Services) -> Path:
    return marketplace_folder(services) / "lcc"


def is_current(folder: Path) -> bool:
    """Whether a folder has the plugin that this lcc ships."""
    for name in _FILES:
        copy = folder / name
        if not copy.is_file() or copy.read_bytes() != (SHIPPED_FOLDER / name).read_bytes():
            return False
    return True


def write_copy(services: Services) -> None:
    """Replace each file at once, since a client may be starting."""
    for name in _FILES:
        path = copy_folder(services) / name
        make_private_folder(path.parent)
        write_whole(path, (SHIPPED_FOLDER / name).read_bytes())


def follow_upgrade(services: Services, running_from: str) -> str:
    """Bring the copy up to date, and return what the user must do if the client reads another."""
    with suppress(OSError):
        folder = copy_folder(services)
        if folder.is_dir() and not is_current(folder):
            write_copy(services)
    if running_from and not is_current(Path(running_from)):
        return "This plugin is from another version of lcc. Run `lcc setup claude` to update it."
    return ""
