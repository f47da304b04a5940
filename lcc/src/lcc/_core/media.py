"""What a model can be shown of a blob that is not text."""

from __future__ import annotations

import io
import re

_IMAGE_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
}


def image_type_of(data: bytes) -> str:
    """The media type of a picture that models can see, or an empty string."""
    for media_type, signature in _IMAGE_SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return media_type
    return ""


def is_pdf(data: bytes) -> bool:
    return data.startswith(b"%PDF-")


def text_of_pdf(data: bytes) -> str:
    """The text of each page, as far as it can be read."""
    import logging

    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # a damaged file is not lcc's to report
    try:
        return "\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages)
    except Exception:  # pypdf's errors on damaged files share no narrower base
        return ""
