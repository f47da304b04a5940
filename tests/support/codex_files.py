"""Codex's files, made without Codex."""

import sys


def compress(path):
    """Replace a rollout with its `.zst`, as Codex does with an old one."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    packed = path.with_name(path.name + ".zst")
    packed.write_bytes(zstd.compress(path.read_bytes()))
    path.unlink()
    return packed
