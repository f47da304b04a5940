"""How many tokens of a block reach the model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lcc._core.tokens.estimate import estimate_tokens

if TYPE_CHECKING:
    from collections.abc import Sequence

    from lcc._core.model import Block, Content
    from lcc._core.tokens.counter import TokenCounter


def countable(block: Block) -> Content:
    """What to count for a block. Structured data that only goes whole has a text too."""
    if not block.is_sent:
        return ""
    return block.text or block.content


def _within_limit(block: Block, tokens: int) -> int:
    if block.token_limit is None:
        return tokens
    return min(tokens, block.token_limit)


def estimate_size(block: Block) -> int:
    content = countable(block)
    tokens = estimate_tokens(content) if isinstance(content, str) else content.tokens
    return _within_limit(block, tokens)


def count_sizes(blocks: Sequence[Block], counter: TokenCounter) -> list[int]:
    """The size of each block, exact if the counter has the vocabulary."""
    return list(map(_within_limit, blocks, counter.count(map(countable, blocks))))
