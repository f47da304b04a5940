"""Seeded samples of text that tokenizes badly. The estimate's weights are fitted to others."""

import base64
import json
import random
import string
import textwrap
import uuid

SCRIPTS = {
    "Amharic": (0x1200, 0x1248),
    "Tibetan": (0xF49, 0xF6A),
    "Lao": (0xE99, 0xE9F),
    "Myanmar": (0x1000, 0x1021),
    "Khmer": (0x1780, 0x17B3),
    "Georgian": (0x10D0, 0x10F0),
    "Cherokee": (0x13A0, 0x13F4),
    "Armenian": (0x561, 0x586),
    "Cyrillic": (0x430, 0x44F),
    "Greek": (0x3B1, 0x3C9),
    "Hebrew": (0x5D0, 0x5EA),
    "Arabic": (0x627, 0x63A),
    "Devanagari": (0x915, 0x939),
    "Thai": (0xE01, 0xE2E),
    "Hiragana": (0x3041, 0x3093),
    "Hangul": (0xAC00, 0xD7A3),
    "Han": (0x4E00, 0x9FA5),
    "rare Han": (0x3400, 0x4DB5),
    "astral Han": (0x20000, 0x2A6D6),
    "cuneiform": (0x12000, 0x1236E),
    "mathematical letters": (0x1D400, 0x1D454),
    "emoji": (0x1F600, 0x1F64F),
    "box drawing": (0x2500, 0x257F),
    "Braille": (0x2800, 0x28FF),
    "private use": (0xF0000, 0xF0FFF),
}
PROSE = "The import stalls because the second worker waits for a lock that nobody releases.\n"


def samples():
    source = random.Random(7)

    def pick(alphabet, count):
        return "".join(source.choices(alphabet, k=count))

    def many(make, count, divider=" "):
        return divider.join(make() for _ in range(count))

    def span(first, last):
        return [chr(point) for point in range(first, last + 1)]

    def name():
        return pick(string.ascii_letters, 1 + int(2 * source.random()))

    data = source.randbytes(3000)
    marks = span(0x300, 0x36F)
    found = {
        "FASTA": ">chr1\n" + many(lambda: pick("ACGT", 70), 80, "\n"),
        "GenBank": many(lambda: "     1201 " + many(lambda: pick("acgt", 10), 6), 80, "\n"),
        "soft-masked DNA": many(lambda: pick("ACGTN", 40) + pick("acgt", 40), 70, ""),
        "protein": pick("ACDEFGHIKLMNPQRSTVWY", 5000),
        "lower-case protein": pick("acdefghiklmnpqrstvwy", 5000),
        "wrapped base64": base64.encodebytes(data).decode(),
        "base64url": base64.urlsafe_b64encode(data).decode(),
        "lower-case base32": base64.b32encode(data).decode().lower(),
        "Ascii85": base64.a85encode(data).decode(),
        "hex dump": "\n".join(textwrap.wrap(data.hex(" "), 48)),
        "escaped bytes": repr(data),
        "bytes as text": data.decode(errors="replace"),
        "UUIDs": json.dumps([str(uuid.UUID(bytes=source.randbytes(16))) for _ in range(120)]),
        "letters": pick(string.ascii_lowercase + "    ", 6000),
        "bits": pick("01", 7000),
        "floats": many(lambda: f"{source.random() * 200 - 100:.5f}", 500, ", "),
        "punctuation": pick(string.punctuation, 4000),
        "Brainfuck": pick("+-<>[].,", 5000),
        "Morse": many(lambda: pick(".-", 4), 1500),
        "controls": pick(span(0, 8), 3000),
        "colour codes": many(lambda: f"\x1b[3{pick('1234', 1)}m{name()}\x1b[0m", 300),
        "minified code": many(lambda: f"var {name()}={name()}.{name()}({name()})||!0", 300, ";"),
        "JSON escapes": json.dumps(pick(span(0x4E00, 0x9FA5), 700)),
        "combining marks": many(lambda: pick("aeiou", 1) + pick(marks, 3), 400, ""),
        "joined emoji": many(lambda: "\u200d".join(pick("👩👨👧💻", 3)) + "\ufe0f", 250),
    }
    for script, (first, last) in SCRIPTS.items():
        found[script] = pick(span(first, last) + [" "] * ((last - first) // 6 + 1), 4000)
    for kind in ("GenBank", "wrapped base64", "letters", "Amharic", "rare Han"):
        found[f"{kind} among prose"] = PROSE.join(textwrap.wrap(found[kind], 60))
    return found
