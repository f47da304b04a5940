"""Provable repeats: what a later output, or an earlier passage, holds word for word."""

from __future__ import annotations

from collections.abc import Iterator

from lcc.plugin import Block, Content, Proposal, Request, split_runs

_OUTPUTS_COMPARED = 8
"""For one output, how many later ones with its longest line are searched. It keeps this linear."""


def duplicate_outputs(request: Request) -> list[Proposal]:
    """Outputs that a later one, which is not itself proposed, equals or holds as whole lines."""
    wanted = {block.id for block in request.candidates}
    equal: dict[tuple[Content, bool], Block] = {}
    holding: dict[str, list[Block]] = {}
    proposals = []
    for block in reversed(request.transcript.blocks):
        if block.kind != "output" or not (block.image or block.bare_text.strip()):
            continue
        if block.token_limit is not None and block.id not in wanted:
            continue  # the model does not get all of it, so it stands in for nothing
        text = block.bare_text.removesuffix("\n")
        lines = text.split("\n")
        if block.id in wanted:
            if (block.image or text, block.failed) in equal:
                proposals.append(Proposal(block.id, "a later output is identical"))
                continue
            later = holding.get(max(lines, key=len), [])[-_OUTPUTS_COMPARED:] if text else []
            if any(
                b.failed == block.failed and f"\n{text}\n" in f"\n{b.bare_text}\n" for b in later
            ):
                proposals.append(Proposal(block.id, "a later output holds all of its lines"))
                continue
        equal[block.image or text, block.failed] = block
        for line in set(lines):
            holding.setdefault(line, []).append(block)
    return proposals[::-1]


def repeated_passages(block: Block) -> Iterator[Proposal]:
    """Segments of a plain text that it has already said."""
    passages: set[str] = set()
    lines_seen: set[str] = set()
    for lines, text in split_runs(block, 0):
        own = {line.rstrip() for line in text.split("\n")} - {""}
        # In code and tables the order of the lines matters, so only an exact copy is a repeat.
        ordered = text.lstrip().startswith(("```", "~~~", "|", "#")) or "|" in text[:200]
        if text.rstrip() in passages or (not ordered and own <= lines_seen):
            yield Proposal(block.id, "it repeats earlier text", lines)
        passages.add(text.rstrip())
        lines_seen |= own
