"""Find exact repeats: outputs that a later one contains, and runs that a text has had before."""

from __future__ import annotations

from collections.abc import Iterator

from lcc.plugin import Block, Content, Proposal, Request, split_runs

_OUTPUTS_COMPARED = 8
"""How many later outputs are searched for one output. The limit keeps the work linear."""


class _Output:
    """An output in the form in which it is compared. A failure only ever matches a failure."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.text = block.bare_text.removesuffix("\n")
        self.lines = self.text.split("\n")
        self.identity = (block.image or self.text, block.failed)


class _LaterOutputs:
    """The outputs that follow the one being examined."""

    def __init__(self) -> None:
        self._identities: set[tuple[Content, bool]] = set()
        self._by_line: dict[str, list[Block]] = {}

    def add(self, output: _Output) -> None:
        self._identities.add(output.identity)
        for line in set(output.lines):
            self._by_line.setdefault(line, []).append(output.block)

    def any_equals(self, output: _Output) -> bool:
        return output.identity in self._identities

    def any_contains(self, output: _Output) -> bool:
        """Return whether one of them has the output's text, as whole lines."""
        if not output.text:
            return False
        longest_line = max(output.lines, key=len)
        for later in self._by_line.get(longest_line, [])[-_OUTPUTS_COMPARED:]:
            if later.failed != output.block.failed:
                continue
            if f"\n{output.text}\n" in f"\n{later.bare_text}\n":
                return True
        return False


def duplicate_outputs(request: Request) -> list[Proposal]:
    """Propose the outputs that a later one equals or contains, oldest first.

    That later output is never itself among these proposals.
    """
    candidate_ids = {block.id for block in request.candidates}
    later_outputs = _LaterOutputs()
    proposals = []
    for block in reversed(request.transcript.blocks):
        if block.kind != "output":
            continue
        if not block.image and not block.bare_text.strip():
            continue
        is_candidate = block.id in candidate_ids
        if block.token_limit is not None and not is_candidate:
            continue  # the model does not get all of it, so it cannot replace another

        output = _Output(block)
        if is_candidate and later_outputs.any_equals(output):
            proposals.append(Proposal(block.id, "a later output is identical"))
        elif is_candidate and later_outputs.any_contains(output):
            proposals.append(Proposal(block.id, "a later output holds all of its lines"))
        else:
            later_outputs.add(output)
    proposals.reverse()
    return proposals


def repeated_runs(block: Block) -> Iterator[Proposal]:
    """Propose the runs of a plain text that only repeat earlier ones."""
    runs_seen: set[str] = set()
    lines_seen: set[str] = set()
    for lines, text in split_runs(block, 0):
        own_lines = {line.rstrip() for line in text.split("\n")}
        own_lines.discard("")
        is_exact_copy = text.rstrip() in runs_seen
        if is_exact_copy or (own_lines <= lines_seen and not _line_order_matters(text)):
            yield Proposal(block.id, "it repeats earlier text", lines)
        runs_seen.add(text.rstrip())
        lines_seen.update(own_lines)


def _line_order_matters(text: str) -> bool:
    """Return whether a run looks like code, a table or a heading with its text."""
    return text.lstrip().startswith(("```", "~~~", "|", "#")) or "|" in text[:200]
