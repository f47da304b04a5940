"""Mask secrets by the host's rules, by the patterns of detect-secrets, and as long hexadecimal."""

from __future__ import annotations

import re
from functools import cache

from lcc.plugin import mask_secrets

_MASK = "[masked]"

# The host's rules leave hashes and UUIDs, for reports. Some services' keys look the same.
_HEXADECIMAL = re.compile(r"(?<![0-9A-Za-z])(?:0x)?[0-9a-fA-F][0-9a-fA-F-]{23,}+")
_REST_OF_WORD = re.compile(r"[\w.+/=-]+")


def mask_whole(text: str, key: str) -> str:
    """Mask the API key, and what the host's rules find.

    Call it before a text is divided or shortened, which can part a secret from its name.
    """
    if key:
        text = text.replace(key, _MASK)
    return mask_secrets(text)


def mask_by_shape(text: str) -> str:
    """Mask tokens that are known by their shape. These patterns are too slow for a whole text."""
    for pattern in _detect_secrets_patterns():
        matches = list(pattern.finditer(text))
        for match in reversed(matches):  # from the end, so that the earlier offsets stay right
            end = match.end()
            # Some patterns match only a token's prefix, so the rest of the word goes too.
            rest = _REST_OF_WORD.match(text, end)
            if rest:
                end = rest.end()
            text = text[: match.start()] + _MASK + text[end:]
    return _HEXADECIMAL.sub(_MASK, text)


@cache
def _detect_secrets_patterns() -> list[re.Pattern[str]]:
    """Return the regular expressions of all of detect-secrets' detectors, in a fixed order."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    detector_classes: dict[str, type] = get_mapping_from_secret_type_to_class()
    patterns: list[re.Pattern[str]] = []
    for name in sorted(detector_classes):
        detector_class = detector_classes[name]
        if issubclass(detector_class, RegexBasedDetector):
            patterns.extend(detector_class().denylist)
    return patterns
