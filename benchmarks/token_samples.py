"""Text that is unlike an ordinary session, for `calibrate_tokens.py` to fit the estimate to."""

import base64
import gettext
import random
import string
import unicodedata
import uuid
from itertools import pairwise, permutations

from lcc._core.tokens.estimate import SCRIPT_STARTS

ALPHABETS = {
    "DNA": "acgt",
    "RNA": "acgu",
    "DNA, rich in AT": "aaatttcg",
    "DNA, rich in GC": "cccgggat",
    "protein": "acdefghiklmnpqrstvwy",
    "natural protein": "aaaacdddeeeffggghiiikkklllllmnnppqqrrrssstttvvvwyy",
    "letters": string.ascii_lowercase,
    "letters as in English": "eeeeeetttttaaaaooooiiinnnssshhhrrrddllcumwfgypbvk",
    "both cases": string.ascii_letters,
    "letters and digits": string.ascii_lowercase + string.digits,
    "hex": "0123456789abcdef",
    "digits": string.digits,
    "punctuation": string.punctuation,
    "dots and dashes": ".-",
    "printable": string.ascii_letters + string.digits + string.punctuation,
    "controls": "".join(map(chr, range(32))),
    "controls but white space": "".join(map(chr, range(14, 32))),
    "ASCII": "".join(map(chr, range(128))),
    "Latin-1": "".join(map(chr, range(256))),
    "white space": " \t\n\r",
    "blanks": " \t",
    "blank lines": " \n",
}
WORD_LENGTHS = [(1, 1), (1, 4), (2, 9), (3, 3), (4, 4), (10, 10), (60, 60)]


def words(source, alphabet, lengths, divider=" ", size=4000):
    found = []
    while size > 0:
        found.append("".join(source.choices(alphabet, k=source.randint(*lengths))))
        size -= len(found[-1])
    return divider.join(found)


def assigned(start, stop):
    characters = map(chr, range(start, stop))
    return [c for c in characters if unicodedata.category(c) not in ("Cn", "Cs")]


def generated():
    """Yield the name of a kind and a sample of it."""
    source = random.Random(1)
    yield from _from_alphabets(source)
    yield from _structured(source)


def _from_alphabets(source):
    for name, alphabet in ALPHABETS.items():
        for letters in dict.fromkeys([alphabet, alphabet.upper()]):
            for lengths in WORD_LENGTHS:
                for divider in (" ", "\n", ","):
                    yield name, words(source, letters, lengths, divider)
    for _ in range(500):
        signs = source.sample(string.punctuation, source.randint(2, 9))
        yield "a few signs", words(source, signs, source.choice(WORD_LENGTHS))
    for _ in range(300):
        characters = source.sample(string.printable[:97], source.randint(6, 40))
        yield "a few characters", words(source, characters, (60, 60), "")


def _structured(source):
    for motif in [*permutations("ACGT"), *permutations("acgt"), "GATTACA", "TTAGGG", "CAG"]:
        yield "DNA motifs", "".join(motif) * 1000
    for divider in (" ", ",", ", ", "\t", "\n", " | "):
        for form in (".0f", ".2f", ".4f", ".6f", ".3e"):
            numbers = [format(source.uniform(-500, 500), form) for _ in range(600)]
            yield "numbers", divider.join(numbers)
    for signs in ("#. ", "#.", "* ", "|_ ", "+-| ", "xo."):
        yield "drawings", words(source, signs, (70, 70), "\n")
    for _ in range(3):
        branches = ["│   ", "    ", "├── ", "└── ", *source.sample(string.ascii_lowercase, 3)]
        yield "drawings", words(source, branches, (3, 6), "\n")
    for _ in range(100):
        letters = "".join(source.sample(string.ascii_lowercase, source.randint(4, 12)))
        letters = source.choice([letters, letters, letters.upper()])
        yield "a few letters", words(source, letters, source.choice(WORD_LENGTHS))
    for _ in range(40):
        consonants = source.sample("bcdfghjklmnprstvwyz", 12)
        syllables = [first + second for first in consonants for second in "aeiou"]
        yield "syllables", words(source, syllables, (1, source.randint(3, 5)))
    for divider in string.punctuation + "\t":
        yield "divided letters", words(source, string.ascii_lowercase, (1, 3), divider)
        yield "divided digits", words(source, string.digits, (1, 5), divider)
    for encode in (base64.b64encode, base64.b32encode, base64.b85encode):
        yield "encoded", encode(source.randbytes(3000)).decode()
        yield "encoded", encode(words(source, "etaoinshr", (2, 7)).encode()).decode()
    for _ in range(5):
        colours = [f"\x1b[{number}m" for number in source.sample(range(48), 6)]
        yield "colours", words(source, colours + source.sample(string.ascii_letters, 9), (1, 5))
    yield "UUIDs", "\n".join(str(uuid.UUID(bytes=source.randbytes(16))) for _ in range(150))
    for start, stop in pairwise([*SCRIPT_STARTS, 0x10000]):
        characters = assigned(start, stop)
        for lengths in WORD_LENGTHS:
            yield "random characters", words(source, characters, lengths, size=2000)


def common_characters(characters):
    """Yield samples of only those characters of each script that are one token, in any order."""
    source = random.Random(2)
    for start, stop in pairwise([*SCRIPT_STARTS, 0x20000]):
        common = [c for c in characters if start <= ord(c) < stop]
        for lengths in WORD_LENGTHS if common else ():
            yield "common characters", words(source, common, lengths, size=2000)
            mixed = common + source.choices(string.ascii_lowercase, k=len(common))
            yield "common characters", words(source, mixed, lengths, size=2000)
        # The letters that join most others are the script's everyday alphabet.
        by_use = sorted(common, key=lambda c: -len("".join(characters[c])))
        for count in (12, 20, 27, 35) if len(common) > 30 else ():
            for lengths in ((1, 4), (1, 12), (60, 60)):
                yield "common characters", words(source, by_use[:count], lengths, size=2000)
        for _ in range(12 if len(common) > 30 else 0):
            first = source.randrange(len(common) - 15)
            neighbours = common[first : first + source.randint(15, 30)]
            lengths = source.choice(WORD_LENGTHS)
            yield "common characters", words(source, neighbours, lengths, size=2000)


def repeats(characters):
    """Yield one or a few characters many times over, as in padding, rulers and test data."""
    source = random.Random(3)
    units = [*map(chr, range(128)), "()", "[]", "{}", "<>", "| ", "abc", "the", "foo", "test"]
    units += source.sample(sorted(characters), 200)
    units += [c for c in characters if "\u2000" <= c < "\u2800" or "\u0430" <= c < "\u0450"]
    units += [c for c in characters if "\xe0" <= c <= "\xff"]
    for _ in range(150):
        units.append("".join(source.choices("eeaaiioutnsrlcdh", k=source.randint(2, 4))))
    for unit in units:
        yield unit * (1200 // len(unit))


def translations(folder, size=6000, most=10):
    """Return samples of a language, spread over its gettext catalogues."""
    messages, names = [], []
    for path in sorted(folder.glob("LC_MESSAGES/*.mo")):
        try:
            with path.open("rb") as file:
                catalogue = gettext.GNUTranslations(file)._catalog
        except (ValueError, IndexError):
            continue  # a header that Python cannot parse
        texts = [text for key, text in catalogue.items() if key and text != key]
        if path.name.startswith("iso"):
            names += texts
        else:
            # Options and format codes would make every language look like English.
            messages += [text for text in texts if len(text) > 20 and not set(text) & set("%_=<")]
    # Some languages have only the names of countries and languages.
    text = "\n".join(messages if len(messages) > 200 else messages + names)
    samples = [text[start : start + size] for start in range(0, len(text) - size // 2, size)]
    return samples[:: len(samples) // most + 1]
