"""What `adapter.mjs` sends to `lcc hook EVENT`, and what it gets back, in camel case."""

from __future__ import annotations

from typing import Any, Literal

import msgspec

from lcc import InputError
from lcc_transcripts._shared.records import parse


class Event(msgspec.Struct, rename="camel"):
    session: str
    cwd: str = ""

    # `call` and `guard`
    tool: str = ""
    arguments: Any = None

    # `marks` and `pass`
    limits: dict[str, Any] = {}
    """What the client says of the model's window, in a form of its own."""

    # `pass`
    moment: Literal["step", "prompt", "request", "full"] = "step"
    """Before a later request of a turn, or its first; on the user's command, or the client's."""
    is_due: bool = False
    """The context has reached a mark. Otherwise the adapter could not tell."""
    idle_seconds: float | None = None
    goal: str = ""
    file: str = ""
    """The session's own, if it has one."""
    history: list[dict[str, Any]] = []
    """The session's records, as the client stores them."""


class Marks(msgspec.Struct, rename="camel"):
    """The sizes from which to ask for a pass. Under them, a request starts no process."""

    step: float
    prompt: float
    cold: float
    cold_after_seconds: float
    tokens_for_a_byte: float
    """For what the API has not counted yet."""


class Reply(msgspec.Struct, rename="camel", omit_defaults=True):
    marks: Marks | None = None
    verdict: str = ""
    """The value of the host's `Verdict`, if a pass was drafted."""
    changes: Any = None
    """What the adapter does for a pass, or to take back a torn one, in the client's own form."""
    message: str = ""
    """For the user."""
    text: str = ""
    image: tuple[str, str] | None = None
    error: str = ""
    """For the model: why its call has failed, or must not run."""


def decode(data: bytes, client: str) -> Event:
    try:
        return msgspec.convert(parse(data), Event)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"this is not what the adapter sends ({error}); run `lcc setup {client}` to update it"
        ) from error
