"""Tell Claude's thinking from other models' reasoning, in the forms that gateways give it.

The API refuses Claude's signatures after a change to the history. Those of other models, such as
Gemini's, must go back as they came.
"""

from __future__ import annotations

from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str

THINKING_TYPES = ("thinking", "redacted_thinking")
PROVIDER_KEYS = ("providerOptions", "providerMetadata", "callProviderMetadata")
"""Under these, the AI SDK keeps an object for each provider."""


def is_claudes(reasoning: Record) -> bool:
    """Whether a block, part, item or entry of reasoning is Claude's, or holds one that is."""
    stated_format = as_str(reasoning.get("format"))
    if stated_format not in ("", "unknown"):
        return stated_format.startswith("anthropic")
    if "signature" in reasoning or reasoning.get("type") in (*THINKING_TYPES, "redacted"):
        return True
    entries = list(as_list(reasoning.get("details")))  # version 4 of the AI SDK
    for key in PROVIDER_KEYS:
        for provider, fields in as_dict(reasoning.get(key)).items():
            if provider in ("anthropic", "bedrock"):
                return True
            entries += as_list(as_dict(fields).get("reasoning_details"))
    return any(is_claudes(as_dict(entry)) for entry in entries)
