"""Refuse a call with a stub in place of content, which would end up in a file."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lcc.plugin import Services


def reason_to_deny(
    services: Services, arguments: object, session_id: str, *, inputs_leave: bool
) -> str:
    """Return why a call must not run, in words for the model, or an empty string."""
    stub_id = services.find_copied_stub(arguments, session_id, inputs_leave=inputs_leave)
    if not stub_id:
        return ""
    return (
        "This call holds a stub in place of content, so it was not run. A stub or a note "
        "of lcc's only stands for text that was taken out of your context. Write the real "
        f"content; the recall tool with id {stub_id} returns it, if that id is real."
    )
