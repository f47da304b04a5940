"""The token estimate errs on the high side, whatever the text."""

import pytest

from lcc.plugin import estimate_tokens
from token_kinds import samples

SAMPLES = samples()

# What o200k_base makes of each sample.
TRUE_COUNTS = {
    "FASTA": 2979,
    "GenBank": 2786,
    "soft-masked DNA": 2754,
    "protein": 2788,
    "lower-case protein": 2555,
    "wrapped base64": 2769,
    "base64url": 2694,
    "lower-case base32": 2888,
    "Ascii85": 2794,
    "hex dump": 6343,
    "escaped bytes": 4984,
    "bytes as text": 2304,
    "UUIDs": 2937,
    "letters": 2930,
    "bits": 2334,
    "floats": 2999,
    "punctuation": 2666,
    "Brainfuck": 2926,
    "Morse": 3320,
    "controls": 2971,
    "colour codes": 2951,
    "minified code": 3215,
    "JSON escapes": 2527,
    "combining marks": 2654,
    "joined emoji": 2250,
    "Amharic": 7426,
    "Tibetan": 7274,
    "Lao": 6711,
    "Myanmar": 4478,
    "Khmer": 5185,
    "Georgian": 3037,
    "Cherokee": 10823,
    "Armenian": 3219,
    "Cyrillic": 2645,
    "Greek": 2933,
    "Hebrew": 2692,
    "Arabic": 2700,
    "Devanagari": 3529,
    "Thai": 3860,
    "Hiragana": 4253,
    "Hangul": 7790,
    "Han": 6862,
    "rare Han": 10764,
    "astral Han": 14151,
    "cuneiform": 14252,
    "mathematical letters": 8131,
    "emoji": 6552,
    "box drawing": 6704,
    "Braille": 10260,
    "private use": 14085,
    "GenBank among prose": 4246,
    "wrapped base64 among prose": 3748,
    "letters among prose": 4564,
    "Amharic among prose": 8416,
    "rare Han among prose": 11759,
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_estimate_is_high_but_not_double(kind):
    assert 0.97 < estimate_tokens(SAMPLES[kind]) / TRUE_COUNTS[kind] < 2


def test_the_estimate_of_a_text_is_that_of_its_lines():
    """Selection adds up runs of lines. Each may round up by a token."""
    lines = [sample + "\n" for sample in SAMPLES.values()]
    rounding = sum(map(estimate_tokens, lines)) - estimate_tokens("".join(lines))
    assert 0 <= rounding <= len(lines)


def test_nothing_costs_nothing_and_a_lone_surrogate_is_counted():
    assert estimate_tokens("") == 0
    assert estimate_tokens("\ud83d" * 10) >= 10
