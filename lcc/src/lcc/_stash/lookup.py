"""Recall by an id or by a path, as every interface does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.errors import InputError, RecallError
from lcc._core.text import encode
from lcc._stash.ids import is_meant_as_id
from lcc._stash.recall import Excerpt, excerpt_of, recall

if TYPE_CHECKING:
    from lcc._stash.scope import Scope
    from lcc._stash.store import Store

FindScopes = Callable[[], Sequence["Scope"]]


class Recalled(NamedTuple):
    data: bytes
    source: str = ""
    """For a path, which version it is."""


def look_up(store: Store, name: str, wanted: Excerpt, find_scopes: FindScopes) -> Recalled:
    """Return a blob, or the last version of a file that the scopes have."""
    if is_meant_as_id(name):
        return Recalled(recall(store, name, wanted))
    from lcc._stash.search.versions import last_version

    try:
        version = last_version(store, name, find_scopes())
    except InputError as error:
        raise RecallError(
            f"'{name[:200]}' is not an id of 12 to 64 hex digits, and {error}"
        ) from error
    if version.picture_id:
        return Recalled(recall(store, version.picture_id, wanted), version.source)
    return Recalled(encode(excerpt_of(version.text, wanted)), version.source)
