"""Mask secret-shaped strings, with the rules of detect-secrets and a few wider ones."""

from __future__ import annotations

import re
from functools import cache

MASK = "[masked]"

_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z0-9 ]{0,60}-----|\Z)",
    re.DOTALL,
)
# Tool output is not source code: secrets stand unquoted in it, in env dumps, headers and flags.
_NAMED_VALUE = re.compile(
    r"(?i)((?:passw(?:or)?d|pwd|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|credential"
    r"|authorization|cookie)\w{0,30}+\\?[\"']?[ \t]{0,9}[:=][ \t]{0,9}(?:(?:bearer|basic) )?"
    r"|\bbearer |--(?:password|token|secret|api-key) )(\"[^\"\n]*+\"|'[^'\n]*+'|\S++)"
)
_LONG_TOKEN = re.compile(r"(?<![\w+=-])[A-Za-z0-9_+=-]{24,}+")


@cache
def _rules() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    kinds: dict[str, type] = get_mapping_from_secret_type_to_class()
    detectors = (
        kind() for _, kind in sorted(kinds.items()) if issubclass(kind, RegexBasedDetector)
    )
    return [rule for detector in detectors for rule in detector.denylist]


def _mask_if_random(found: re.Match[str]) -> str:
    token = found[0]
    return MASK if sum(map(str.isdigit, token)) > 1 and any(map(str.isalpha, token)) else token


def mask_key_blocks(text: str) -> str:
    """Line by line, so that line numbers hold and no excerpt starts inside a key."""
    return _KEY_BLOCK.sub(lambda found: "\n".join([MASK] * (found[0].count("\n") + 1)), text)


def mask(text: str, *literals: str) -> str:
    for literal in filter(None, literals):
        text = text.replace(literal, MASK)
    text = _NAMED_VALUE.sub(rf"\1{MASK}", mask_key_blocks(text))
    for rule in _rules():
        # Some rules match only a token's prefix, so the rest of the word goes too.
        for found in reversed(list(rule.finditer(text))):
            rest = re.compile(r"[\w.+/=-]*").match(text, found.end())
            text = text[: found.start()] + MASK + text[rest.end() if rest else found.end() :]
    return _LONG_TOKEN.sub(_mask_if_random, text)
