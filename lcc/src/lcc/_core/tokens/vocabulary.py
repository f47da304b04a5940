"""Find, fetch and load tiktoken's `o200k_base`. Only `fetch` ever connects."""

from __future__ import annotations

import binascii
import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import ExactCountError, InputError, LccError
from lcc._core.stubs import digest_of

if TYPE_CHECKING:
    import tiktoken

URL = "https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"
_SHA256 = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
_TIKTOKEN_NAME = "fb374d419588a4632f3f557e76b4b70aebbca790"

# The encoding's definition. tiktoken gives it out only together with a download.
_BEFORE = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CLITIC = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PIECES = (
    rf"{_BEFORE}{_UPPER}*{_LOWER}+{_CLITIC}|{_BEFORE}{_UPPER}+{_LOWER}*{_CLITIC}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def _own_copy() -> Path:
    folder = os.environ.get("TIKTOKEN_CACHE_DIR") or "~/.cache/lcc/tokenizer"
    return Path(folder, _TIKTOKEN_NAME).expanduser()


def cached_file() -> Path:
    path = _own_copy()
    if not path.is_file():
        raise ExactCountError("the vocabulary is not cached; run `lcc tokenizer fetch`")
    return path


@cache
def load_encoding(path: Path) -> tiktoken.Encoding:
    import tiktoken

    try:
        data = path.read_bytes()
    except OSError as error:
        raise ExactCountError(f"the vocabulary cannot be read: {error.strerror}") from error
    if digest_of(data) != _SHA256:
        raise ExactCountError("the cached vocabulary is damaged; run `lcc tokenizer fetch`")
    # The pinned file lists its tokens in rank order.
    tokens = data.split()[::2]
    ranks = dict(zip(map(binascii.a2b_base64, tokens), range(len(tokens)), strict=True))
    return tiktoken.Encoding(
        "o200k_base", pat_str=_PIECES, mergeable_ranks=ranks, special_tokens={}
    )


def fetch(source: Path | None = None) -> Path:
    """Cache the vocabulary from a file, which may be gzipped, or else from its publisher.

    The caller checks that the network is allowed.
    """
    import gzip
    import zlib
    from urllib.request import urlopen

    from lcc._core.files import make_private_folder, write_output

    try:
        if source:
            data = source.read_bytes()
            data = gzip.decompress(data) if source.suffix == ".gz" else data
        else:
            with urlopen(URL, timeout=60) as response:
                data = response.read()
        if digest_of(data) != _SHA256:
            raise InputError(f"{source or URL} is not o200k_base: its SHA-256 differs")
        make_private_folder(_own_copy().parent)
    except (OSError, EOFError, zlib.error) as error:
        raise LccError(
            f"cannot fetch the vocabulary: {error}. Download {URL} and pass it with --from"
        ) from error
    write_output(_own_copy(), data)
    return _own_copy()
