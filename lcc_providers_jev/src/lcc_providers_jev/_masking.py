"""Mask what the host's rules leave: the patterns of detect-secrets, and long hexadecimal."""

from __future__ import annotations

import re
from functools import cache

from lcc.plugin import mask_secrets

MASK = "[masked]"

# A report shows hashes and UUIDs. Some services' keys look the same, so none is sent.
_HEXADECIMAL = re.compile(r"(?<![0-9A-Za-z])(?:0x)?[0-9a-fA-F][0-9a-fA-F-]{23,}+")
_REST_OF_WORD = re.compile(r"[\w.+/=-]*")


@cache
def _rules() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    kinds: dict[str, type] = get_mapping_from_secret_type_to_class()
    detectors = (
        kind() for _, kind in sorted(kinds.items()) if issubclass(kind, RegexBasedDetector)
    )
    return [rule for detector in detectors for rule in detector.denylist]


def mask_whole(text: str, key: str) -> str:
    """Mask a text before it is cut, since a cut can part a secret from its name."""
    if key:
        text = text.replace(key, MASK)
    return mask_secrets(text)


def mask_excerpt(text: str) -> str:
    """Mask tokens that are known by their shape. These patterns are too slow for a whole text."""
    for rule in _rules():
        # Some rules match only a token's prefix, so the rest of the word goes too.
        for found in reversed(list(rule.finditer(text))):
            rest = _REST_OF_WORD.match(text, found.end())
            text = text[: found.start()] + MASK + text[rest.end() if rest else found.end() :]
    return _HEXADECIMAL.sub(MASK, text)
