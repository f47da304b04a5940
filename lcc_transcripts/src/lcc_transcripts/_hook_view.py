"""Compare a hook's rows with the request, which alone shows what is hidden in them."""

from __future__ import annotations

from dataclasses import dataclass, field

from lcc_transcripts._builder import THINKING_TYPES
from lcc_transcripts._records import Record, as_dict, as_list, as_str

_REMINDER = "<system-reminder>"


def entries(record: Record, key: str) -> list[Record]:
    return list(map(as_dict, as_list(record.get(key))))


def call_ids(row: Record, key: str) -> list[str]:
    return [as_str(entry.get("tool_use_id")) for entry in entries(row, key)]


def _blocks(holder: Record) -> list[Record]:
    content = holder.get("content")
    return [{"type": "text", "text": content}] if as_str(content) else entries(holder, "content")


@dataclass(eq=False)
class Batch:
    """The results that go to the model in one message, and the text that rides along."""

    results: dict[str, list[Record]] = field(default_factory=dict)
    rows: list[int] = field(default_factory=list)
    riders: list[str] = field(default_factory=list)
    opaque: set[str] = field(default_factory=set)
    """Results whose rows do not show all that they hold."""

    def add_result(self, call: str, blocks: list[Record], row: int, shown: str) -> None:
        self.results[call] = blocks
        self.rows.append(row)
        kinds, shown = [block.get("type") for block in blocks], shown.strip()
        if kinds == ["image"] and not shown:
            return
        texts = [as_str(block.get("text")) for block in blocks]
        joined = (joiner.join(texts).strip() for joiner in ("\n", ""))
        sent = next((text for text in joined if text.startswith(shown)), None)
        if sent is None or any(kind != "text" for kind in kinds):
            self.opaque.add(call)
        elif shown or _REMINDER in sent:  # the client words an empty result itself
            self.riders.append(sent[len(shown) :].strip())

    def settle(self, rows: list[Record]) -> None:
        """Text with a row of its own is no rider. In doubt it counts as one: a repeat is safe."""
        own = []
        for index in range(max(self.rows, default=len(rows)), len(rows)):
            if rows[index].get("role") == "assistant":
                break
            own.append(as_str(rows[index].get("text")).strip())
        for text in filter(None, reversed(own)):
            if text in self.riders:
                self.riders.remove(text)
            elif text.startswith(_REMINDER):  # the client folds these into the result before
                self.riders = [rider.removesuffix(text).strip() for rider in self.riders]
        self.riders = list(filter(None, self.riders))
        image = any(b.get("type") == "image" for blocks in self.results.values() for b in blocks)
        # Which row carries a rider is unknown, so all must be safe to rebuild, or none is.
        if self.riders and (image or self.opaque):
            self.opaque.update(self.results)


def batches_by_call(api: list[Record], rows: list[Record]) -> dict[str, Batch]:
    shown = {
        as_str(result.get("tool_use_id")): (index, as_str(result.get("text")))
        for index, row in enumerate(rows)
        for result in entries(row, "toolResults")
    }
    batches = [Batch()]
    for message in api:
        if message.get("role") == "assistant":
            batches.append(Batch())
            continue
        for block in _blocks(message):
            call = as_str(block.get("tool_use_id"))
            if block.get("type") == "tool_result" and call in shown:
                batches[-1].add_result(call, _blocks(block), *shown[call])
            elif block.get("type") == "text":
                batches[-1].riders.append(as_str(block.get("text")).strip())
            else:
                batches[-1].opaque.update(batches[-1].results)
    for batch in batches:
        batch.settle(rows)
    return {call: batch for batch in batches for call in batch.results}


def _hidden_before(api: list[Record]) -> dict[str, list[list[Record]]]:
    """For each text and call id, the unseen blocks before each use. `""` stands for the end."""
    before: dict[str, list[list[Record]]] = {}
    hidden: list[Record] = []
    for message in api:
        for block in _blocks(message) if message.get("role") == "assistant" else ():
            if block.get("type") not in ("text", "tool_use"):
                hidden.append(block)
            elif key := as_str(block.get("id") or block.get("text")).strip():
                before.setdefault(key, []).append(hidden)
                hidden = []
    return before | {"": [hidden]}


def thinking_by_row(api: list[Record], rows: list[Record]) -> dict[int, str]:
    """The rows of thinking are blank, and so are those of server tools, which must stay."""
    before = _hidden_before(api)
    groups: list[tuple[str, list[int]]] = [("", [])]
    for index in reversed(range(len(rows))):
        if rows[index].get("role") == "assistant":
            text, calls = as_str(rows[index].get("text")), call_ids(rows[index], "toolUses")
            if key := text.strip() or "".join(calls[:1]):
                groups.append((key, []))
            elif not (text or calls):
                groups[-1][1].insert(0, index)
    found: dict[int, str] = {}
    for key, blank_rows in groups:
        if not before.get(key):
            continue  # older than the request's view, so nothing tells what these rows are
        blocks = before[key].pop()
        texts = [
            as_str(b.get("thinking")) if b.get("type") in THINKING_TYPES else None for b in blocks
        ]
        if len(blocks) == len(blank_rows):
            pairs = zip(blank_rows, texts, strict=True)
            found |= {index: text for index, text in pairs if text is not None}
        elif None not in texts and blank_rows:
            found |= dict.fromkeys(blank_rows, "") | {blank_rows[0]: "\n".join(filter(None, texts))}
    return found
