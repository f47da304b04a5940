"""The rows that Claude Code hands a `session.compact` hook, beside its view of the request.

A row that is rebuilt keeps only its role, text and tool blocks. What else rides on a row is
visible only in the request, so this reader compares the two.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lcc import InputError
from lcc.plugin import Copy, Edits, PluginInfo, Source, dump_json, hookimpl
from lcc_transcripts._builder import THINKING_TYPES, Builder
from lcc_transcripts._records import Record, as_dict, as_list, as_str, loads
from lcc_transcripts._slots import Slot, apply_edits, rewrite_string

_OPENING = b'{"lcc_hook":'
_HIDDEN = "rebuilding it would lose something that the hook cannot see"
_RIDER = "a prompt or a reminder rides on it"


def _blocks(content: object) -> list[Record]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return list(map(as_dict, as_list(content)))


def _entries(row: Record, key: str) -> list[Record]:
    return list(map(as_dict, as_list(row.get(key))))


def _ids(row: Record, key: str) -> list[str]:
    return [as_str(entry.get("tool_use_id")) for entry in _entries(row, key)]


@dataclass(eq=False)
class _Batch:
    """The results that go to the model in one message, and the text that rides along."""

    results: dict[str, list[Record]] = field(default_factory=dict)
    rider: str = ""
    opaque: set[str] = field(default_factory=set)
    """Results whose rows do not show all that they hold."""


def _after(blocks: list[Record], text: str) -> str | None:
    """What the request has after the row's text; `None` if the row does not account for it."""
    if any(block.get("type") != "text" for block in blocks):
        return "" if not text and [block.get("type") for block in blocks] == ["image"] else None
    for joiner in ("\n", ""):
        sent = joiner.join(as_str(block.get("text")) for block in blocks).strip()
        if sent.startswith(text.strip()):
            return sent[len(text.strip()) :] if text.strip() or "<system-" in sent else ""
    return None


def _batches(api: list[Record], rows: list[Record]) -> dict[str, _Batch]:
    """By call id."""
    shown: dict[str, tuple[int, str]] = {
        as_str(result.get("tool_use_id")): (index, as_str(result.get("text")))
        for index, row in enumerate(rows)
        for result in _entries(row, "toolResults")
    }
    batches: dict[str, _Batch] = {}
    batch, last_row = _Batch(), 0
    for message in (*api, {"role": "assistant"}):
        if message.get("role") == "assistant":
            _settle(batch, rows, last_row)
            batch = _Batch()
            continue
        for block in _blocks(message.get("content")):
            call = as_str(block.get("tool_use_id"))
            if block.get("type") == "tool_result" and call in shown:
                batch.results[call], batches[call] = _blocks(block.get("content")), batch
                last_row = max(last_row, shown[call][0])
                if (rest := _after(batch.results[call], shown[call][1])) is None:
                    batch.opaque.add(call)
                batch.rider += rest or ""
            elif block.get("type") == "text":
                batch.rider += "\n" + as_str(block.get("text"))
            else:
                batch.opaque.update(batch.results)
    return batches


def _settle(batch: _Batch, rows: list[Record], last_row: int) -> None:
    """Text that has a row of its own is no rider."""
    for index in range(last_row, len(rows) if batch.results else 0):
        if rows[index].get("role") == "assistant":
            break
        batch.rider = batch.rider.replace(as_str(rows[index].get("text")).strip(), "", 1)
    batch.rider = batch.rider.strip()
    has_image = any(b.get("type") == "image" for blocks in batch.results.values() for b in blocks)
    # Which row carries a rider is unknown, so all of them must be safe to rebuild, or none is.
    if (batch.rider and has_image) or (batch.opaque and (batch.rider or not has_image)):
        batch.opaque.update(batch.results)


def _thinking(api: list[Record], rows: list[Record]) -> dict[int, str]:
    """By row, the text of thinking. Its rows are blank, and so are those of server tools."""
    before: dict[str, list[list[Record]]] = {}
    hidden: list[Record] = []
    for message in api:
        for block in _blocks(message.get("content")) if message.get("role") == "assistant" else ():
            if block.get("type") not in ("text", "tool_use"):
                hidden.append(block)
            elif key := as_str(block.get("id") or block.get("text")).strip():
                before.setdefault(key, []).append(hidden)
                hidden = []
    found: dict[int, str] = {}
    groups: list[tuple[list[Record], list[int]]] = [(hidden, [])]
    for index in reversed(range(len(rows))):
        if rows[index].get("role") == "assistant":
            key = as_str(rows[index].get("text")).strip() or "".join(
                _ids(rows[index], "toolUses")[:1]
            )
            if key:
                groups.append(((before.get(key) or [[]]).pop(), []))
            else:
                groups[-1][1].insert(0, index)
    for blocks, blank_rows in groups:
        if len(blocks) == len(blank_rows):
            for index, block in zip(blank_rows, blocks, strict=True):
                if block.get("type") in THINKING_TYPES:
                    found[index] = as_str(block.get("thinking"))
        elif all(block.get("type") in THINKING_TYPES for block in blocks):
            found |= dict.fromkeys(blank_rows, "")
    return found


class Rows:
    def __init__(self, event: Record) -> None:
        self._event, self._rows = event, _entries(event, "messages")
        api = _entries(event, "api")
        self._batches = _batches(api, self._rows)
        thinking = _thinking(api, self._rows)
        builder = Builder(as_str(event.get("cwd")))
        for index, row in enumerate(self._rows):
            if index in thinking:
                builder.thinking((index, "role"), thinking[index])
            elif not row.get("carried"):
                builder.row((index,), row)
            for place, result in enumerate(_entries(row, "toolResults")):
                self._add_result(builder, (index, "toolResults", place), result)
        self._slots = builder.slots
        self.transcript = builder.transcript(as_str(event.get("session")))

    def _add_result(self, builder: Builder, path: tuple[object, ...], result: Record) -> None:
        call = as_str(result.get("tool_use_id"))
        batch = self._batches.get(call)
        held = _HIDDEN if not batch or call in batch.opaque else ""
        if batch and batch.rider and not self._event.get("carry"):
            held = held or _RIDER
        if batch and not held and not result.get("text"):
            result = result | {"text": [b for b in batch.results[call] if b["type"] == "image"]}
        builder.result(path, result, "text", call, held)
        builder.slots[len(builder.blocks) - 1] = Slot((*path, "text"), rewrite_string)

    def name_copy(self, output: Path | None) -> Copy:
        return Copy(output, self.transcript.session)

    def _responses(self) -> Iterator[list[int]]:
        """Runs of assistant rows. Rebuilding one row of a run alone would split the response."""
        run: list[int] = []
        waiting: set[str] = set()
        for index, row in enumerate(self._rows):
            if row.get("role") == "assistant":
                run.append(index)
                waiting.update(_ids(row, "toolUses"))
            elif run and not (waiting := waiting - set(_ids(row, "toolResults"))):
                yield run
                run = []
        yield run

    def render(self, edits: Edits, copy: Copy) -> list[bytes]:
        edited = apply_edits(self._rows, self._slots, edits)
        rebuilt = {n for n, row in enumerate(edited) if row is not self._rows[n] and "role" in row}
        for run in self._responses():
            if rebuilt.intersection(run):
                rebuilt.update(n for n in run if edited[n].get("text") or edited[n].get("toolUses"))
        batch_of = {
            index: self._batches[call]
            for index, row in enumerate(self._rows)
            for call in _ids(row, "toolResults")
            if call in self._batches and self._batches[call].rider
        }
        moved = {batch_of[index] for index in rebuilt & batch_of.keys()}
        rebuilt.update(index for index, batch in batch_of.items() if batch in moved)
        ends = {batch: index for index, batch in batch_of.items() if batch in moved}
        rows = []
        for index, row in enumerate(edited):
            if "role" in row:  # removing a thinking block takes its row's role away
                rows.append({k: v for k, v in row.items() if k != "handle" or index not in rebuilt})
            if index in batch_of and ends.get(batch_of[index]) == index:
                rider = batch_of[index].rider
                rows.append({"role": "user", "text": rider, "toolUses": [], "carried": True})
        return [dump_json(self._event | {"messages": rows})]


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="What the Claude Code plugin is handed at a compaction")


@hookimpl
def lcc_read_document(source: Source) -> Rows | None:
    if source.read(len(_OPENING)) != _OPENING:
        return None
    try:
        return Rows(loads(source.read(), "the hook's input"))
    except ValueError as error:
        raise InputError(f"the hook's input is not valid JSON: {error}") from error
