"""The difference between two JSON objects, as a merge patch of RFC 7396."""

from __future__ import annotations

from lcc_transcripts._shared.records import Record, as_dict


def patch_between(old: Record, new: Record) -> Record:
    """Return the patch that turns `old` into `new`. A key that goes has `None`."""
    patch: Record = {key: None for key in old if key not in new}
    for key, value in new.items():
        if key in old and old[key] == value:
            continue
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            patch[key] = patch_between(old[key], value)
        else:
            patch[key] = value
    return patch


def patched(old: Record, patch: Record) -> Record:
    result = dict(old)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            result[key] = patched(as_dict(old.get(key)), value)
        else:
            result[key] = value
    return result
