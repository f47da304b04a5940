"""The reader of the rows that Claude Code hands to a `session.compact` hook.

Its input is a JSON object that `hook_pass` writes, and whose first key is `lcc_hook`:

`messages`, `api`  the rows, and the client's view of the request.
`session`, `cwd`, `model`, `cacheSeconds`  as the client gave them.
`repeated`         the attachments that the client will add again after the pass.
`thinkingStays`    the models whose thinking a pass leaves.
`fileNotes`        the ids of the notes that a pass over the session's file wrote.
`matched`          marks this reader's own output.

The output has no view. It has a row for each thing that the view showed, so that the structural
check sees what the model will be sent.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from lcc import InputError
from lcc.plugin import PluginInfo, Source, hookimpl

if TYPE_CHECKING:
    from lcc_transcripts.claude.hook_document import Rows

_OPENING = b'{"lcc_hook":'


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="What the Claude Code plugin is handed at a compaction")


@hookimpl
def lcc_read_document(source: Source) -> Rows | None:
    if source.read(len(_OPENING)) != _OPENING:
        return None
    # This reader is asked about most inputs, and the others should not pay for its imports.
    from lcc_transcripts._shared.records import as_dict, loads
    from lcc_transcripts.claude.hook_document import Rows

    try:
        return Rows(as_dict(loads(source.read(), "the hook's input")))
    except ValueError as error:
        raise InputError(f"the hook's input is not valid JSON: {error}") from error
