"""What a changed history does to each model's reasoning."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lcc._core.edits import KeepAsMessage, RemoveThinking
from lcc._core.llms import Model, model_named

if TYPE_CHECKING:
    from lcc._core.model import Block, Transcript
    from lcc._plugins.settings import Settings

ThinkingEdit = RemoveThinking | KeepAsMessage

_CLIENTS_USE_MANUAL_MODE_UP_TO = (4, 5)
_API_HAS_MANUAL_MODE_UP_TO = (4, 6)


def _author(block: Block, transcript: Transcript, settings: Settings) -> Model:
    """The model that wrote a block. The setting only speaks where the input names none we know."""
    for name in (block.model, settings.model):
        if model_named(name).family:
            return model_named(name)
    return model_named(block.model or transcript.model)


def thinking_edits(transcript: Transcript, settings: Settings) -> list[ThinkingEdit]:
    """The edits that thinking needs once anything else has changed.

    Thinking that the API binds to the history goes, and so does that of an unknown model, since
    a wrong guess would have the request refused. A note to the user becomes assistant text.
    """
    edits: list[ThinkingEdit] = []
    for block in transcript.blocks:
        if block.kind != "thinking" or not block.is_sent:
            continue
        author = _author(block, transcript, settings)
        if author.binds_thinking and block.remark and block.text.strip():
            edits.append(KeepAsMessage(block.id))
        elif author.binds_thinking or not author.is_claude:
            edits.append(RemoveThinking(block.id))
    return edits


def manual_thinking(transcript: Transcript, settings: Settings) -> set[int]:
    """The ids of the thinking that may have been asked for in the API's manual mode."""
    newest = _API_HAS_MANUAL_MODE_UP_TO if transcript.is_array else _CLIENTS_USE_MANUAL_MODE_UP_TO
    ids = set()
    for block in transcript.blocks:
        if block.kind == "thinking" and _author(block, transcript, settings).version <= newest:
            ids.add(block.id)
    return ids


def count_dropped_reasoning(transcript: Transcript, settings: Settings, first_edit: int) -> int:
    """How many reasoning items after the first edited block the API will ignore."""
    dropped = 0
    for block in transcript.blocks[first_edit:]:
        if block.kind == "reasoning" and _author(block, transcript, settings).drops_reasoning:
            dropped += 1
    return dropped


def describe_policy(transcript: Transcript, settings: Settings) -> str:
    """Say what any change does to the reasoning in this transcript."""
    sentences = []
    for block in transcript.blocks:
        if block.kind in ("thinking", "reasoning") and block.is_sent:
            sentences.append(_policy_for(block, _author(block, transcript, settings)))
    return " ".join(dict.fromkeys(sentences)) or "The context holds no reasoning."


def _policy_for(block: Block, author: Model) -> str:
    if block.kind == "thinking":
        if author.binds_thinking:
            return (
                "The API binds this model's thinking to all that precedes it, so a pass takes it "
                "out. Remarks between calls stay as assistant text, and other readable thinking "
                "is stashed."
            )
        if author.is_claude:
            return "This model's thinking is not bound to the history, so it stays."
        return (
            "The model is unknown (--model names it) and its thinking may be bound to the history, "
            "so a pass takes it out. Readable thinking is stashed."
        )
    if author.drops_reasoning:
        return "The API drops this model's reasoning items after the first changed result."
    if author.family == "gpt":
        return "This model's reasoning items stay, and the API goes on using them."
    return (
        "Reasoning items stay in the request. From GPT-6.2 on, the API drops those after the first "
        "changed result."
    )
