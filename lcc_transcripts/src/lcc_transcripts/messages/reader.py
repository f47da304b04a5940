"""Message arrays: Anthropic Messages, OpenAI Chat and Responses, the AI SDK's and Cline's."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from lcc.plugin import PluginInfo, Source, hookimpl
from lcc_transcripts._shared.records import BOM, HEAD_BYTES

if TYPE_CHECKING:
    from lcc_transcripts.messages.document import Messages

_OPENING = re.compile(rb'\s*(?:\{\s*"|\[\s*[{\]])')


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="JSON message arrays of the Anthropic and OpenAI APIs")


@hookimpl
def lcc_read_document(source: Source) -> Messages | None:
    head = source.read(HEAD_BYTES).removeprefix(BOM)
    if not _OPENING.match(head):
        return None
    # Plain text comes by here too, and should not pay for these imports.
    from lcc_transcripts.messages.document import read_messages

    return read_messages(source, opens_with_object=head.lstrip().startswith(b"{"))
