"""Pin or unpin something in a session, and say what that does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lcc._core.errors import RecallError
from lcc._core.pages.page import plural
from lcc._pass.plan import prepare_reading
from lcc._stash.ids import is_meant_as_id
from lcc._stash.pins import pin_name, set_pin

if TYPE_CHECKING:
    from lcc._plugins.readers import Reading
    from lcc._stash.store import Store


def pin(store: Store, session_id: str, given: str, reading: Reading | None) -> str:
    """Pin a path or an id. With the session's `reading`, the answer says what stays by that."""
    name = pin_name(given)
    before = _pinned_parts(store, reading)
    was_pinned = set_pin(store.host, session_id, name, is_pinned=True)
    if was_pinned or not reading:
        return f"Pinned {name}."
    calls = _pinned_parts(store, reading) - before
    if calls:
        return f"Pinned {name}. {plural(calls, 'call')} in the context will stay."
    if not is_meant_as_id(name):
        return f"Pinned {name}. It is not in the context now, and stays once the agent reads it."
    if store.fetch([name]):
        return f"Pinned {name}. It has left the context, and stays once the agent recalls it."
    set_pin(store.host, session_id, name, is_pinned=False)
    raise RecallError(f"neither this session nor the stash has anything with the id {name}")


def _pinned_parts(store: Store, reading: Reading | None) -> int:
    if reading is None:
        return 0
    prepared = prepare_reading(store, reading)
    parts = {block.part for block in reading.transcript.blocks if block.kind != "input"}
    return sum(prepared.pinned.get(part) == "pinned" for part in parts)


def unpin(store: Store, session_id: str, given: str) -> str:
    name = pin_name(given)
    was_pinned = set_pin(store.host, session_id, name, is_pinned=False)
    if was_pinned:
        return f"Unpinned {name}."
    return f"{name} was not pinned. It may now leave even as a plan, or if it is recalled twice."
