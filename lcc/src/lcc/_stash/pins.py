"""The files and blobs that the user has pinned in a session. Each session has a small file."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from lcc._core.errors import InputError, StashError
from lcc._core.files import make_private_folder, write_whole
from lcc._core.stubs import ID_DIGITS, digest_of
from lcc._core.text import encode
from lcc._stash.ids import is_meant_as_id, parse_id

if TYPE_CHECKING:
    from lcc._plugins.host import Host


class Pins(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pinned: tuple[str, ...] = ()
    """Ids and paths."""
    unpinned: tuple[str, ...] = ()
    """Those that lcc should not protect by itself either."""


def _file(host: Host, session_id: str) -> Path:
    return host.settings.data_folder / "pins" / f"{digest_of(encode(session_id))[:32]}.json"


def _read(path: Path) -> Pins:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), Pins)
    except (FileNotFoundError, NotADirectoryError):
        return Pins()
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise StashError(f"{path} cannot be read ({error}); mend or delete it") from error


def load_pins(host: Host, session_id: str) -> Pins:
    """Return a session's pins, or none with a notice, since a pass must go on without them."""
    if not session_id:
        return Pins()
    try:
        return _read(_file(host, session_id))
    except StashError as error:
        host.notify(f"went without this session's pins, since {error}")
        return Pins()


def pin_name(given: str) -> str:
    """Return an id or a path as it is stored."""
    if is_meant_as_id(given):
        return parse_id(given)[:ID_DIGITS]
    path = given.strip().removeprefix("@").replace("\\", "/").removeprefix("./")
    if not path:
        raise InputError("give a path or an id")
    return path


def set_pin(host: Host, session_id: str, name: str, *, is_pinned: bool) -> bool:
    """Pin or unpin a name, and return whether it was pinned before."""
    path = _file(host, session_id)
    old = _read(path)
    pinned = [each for each in old.pinned if each != name]
    unpinned = [each for each in old.unpinned if each != name]
    if is_pinned:
        pinned.append(name)
    else:
        unpinned.append(name)
    try:
        make_private_folder(path.parent)
        write_whole(path, json.dumps({"pinned": pinned, "unpinned": unpinned}).encode())
    except OSError as error:
        raise StashError(f"cannot write {path}: {error.strerror}") from error
    return name in old.pinned
