"""Fit the weights of lcc's token estimate, and measure it on text that it was not fitted to.

    python benchmarks/calibrate_tokens.py SESSIONS LOCALES

It writes `weights.json` beside the estimate. LOCALES is a folder of gettext catalogues, such as
/usr/share/locale. A third of the sessions' owners and a fifth of the languages in Latin or Cyrillic
letters are held out. Needs the vocabulary and scipy.
"""

import json
import re
import sys
from bisect import bisect_right
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

import token_samples
from lcc._core.source import Source
from lcc._core.text import encode
from lcc._core.tokens import estimate, vocabulary
from lcc._core.tokens.counter import TokenCounter
from lcc._plugins.host import Host
from lcc._plugins.readers import read

FIRST_CHARACTER = estimate.PAIR_WEIGHTS + len(estimate.LONG_WORDS)
WEIGHTS = FIRST_CHARACTER + 2 * estimate.BONDS * len(estimate.SCRIPT_STARTS)
FIXED, TRUE = WEIGHTS, WEIGHTS + 1
"""After a row's count of each weight come the tokens of its rare characters, and its true count."""

BOND_STARTS = (1, 2, 4, 10, 25, 60, 150, 400)
"""In how many tokens a pair must occur for each grade. The top grade is for ruled lines."""

# For each kind of row: the ratio to aim at, and the cost of being under it and over it.
SESSION = (1.015, 25, 25)
PASSAGE = (1.01, 2, 0.7)
LANGUAGE = (1.1, 12, 0.25)  # interface text has easier words than prose
GENERATED = (1.025, 40, 0.03)
REPEATED = (1.02, 1, 0.0003)


def describe_characters(encoding):
    """Return what the vocabulary makes of characters outside ASCII."""
    tokens = [token.decode(errors="ignore") for token in encoding.token_byte_values()]
    whole = {c for c in set("".join(tokens)) if not c.isascii()}
    whole = {c for c in whole if len(encoding.encode_ordinary(c)) == 1}
    pairs = Counter(pair for token in tokens for pair in set(pairwise(token)))
    ruled = {token[0] for token in tokens if len(token) >= 16 and len(set(token)) == 1}
    bonds = {c: [""] * (estimate.BONDS - 1) for c in sorted(whole | {" "})}
    for (first, second), count in sorted(pairs.items()):
        if first in bonds and second in whole:
            is_ruled = first == second and first in ruled
            grade = estimate.BONDS - 1 if is_ruled else bisect_right(BOND_STARTS, count)
            bonds[first][grade - 1] += second
    for grades in bonds.values():
        while grades and not grades[-1]:
            grades.pop()
    block_tokens = []
    for lead in ("", " "):
        digits = ""
        for start in range(0, 0x20000, estimate.BLOCK_SIZE):
            block = map(chr, range(start, start + estimate.BLOCK_SIZE))
            digits += str(max(len(encoding.encode_ordinary(lead + c)) for c in block))
        block_tokens.append(digits)
    return estimate.Characters(bonds, block_tokens)


def rows_of(texts, characters, counter):
    rows = np.zeros((len(texts), WEIGHTS + 2), np.float32)
    rows[:, TRUE] = counter.count(texts)
    for row, text in zip(rows, texts, strict=True):
        classes = estimate.classify(encode(text))
        for number, word in enumerate(estimate.LONG_WORDS):
            row[estimate.PAIR_WEIGHTS + number] = classes[2].count(word)
        for table, digits in enumerate(classes):
            counts = np.bincount(np.frombuffer(estimate.pairs_of(digits), np.uint8), minlength=256)
            row[256 * table : 256 * (table + 1)] = counts
        row[FIXED] = 0.5  # what rounding up adds
        for pair, count in Counter(pairwise(estimate.words_outside_ascii(encode(text)))).items():
            if pair[1] == " ":
                continue
            number = characters.weight_number(*pair)
            if number is None:
                row[FIXED] += count * characters.tokens_of_rare(*pair)
            else:
                row[FIRST_CHARACTER + number] += count
    return rows


def passages(rows):
    """Yield each long block, and the short ones in sums of 2,000 tokens."""
    total = np.zeros(WEIGHTS + 2, np.float32)
    for row in rows:
        if row[TRUE] >= 2000:
            yield row
            continue
        total = total + row
        if total[TRUE] >= 2000:
            yield total
            total = np.zeros_like(total)


def fit(examples):
    """Return the weights that best meet each example, a row with its aim and its two costs."""
    rows = np.array([row for row, _ in examples], float)
    rows /= rows[:, TRUE:]
    aim, under, over = np.array([kind for _, kind in examples]).T
    counts, fixed = rows[:, :WEIGHTS], rows[:, FIXED]
    # What never occurs keeps a safe weight: about a token for a pair or a character.
    is_pair = np.arange(WEIGHTS) < estimate.PAIR_WEIGHTS
    prior = np.where(is_pair, 0.25, 1.0)
    scale = 1 / np.sqrt((counts**2).sum(axis=0) + 0.05)
    counts = (counts * scale).astype(np.float32)

    def loss(scaled):
        error = counts @ scaled.astype(np.float32) + fixed - aim
        slope = np.where(error < 0, under, over) * error
        drift = scaled * scale - prior
        gradient = slope.astype(np.float32) @ counts + 0.01 * drift * scale
        return slope @ error + 0.01 * drift @ drift, 2 * gradient

    most = np.where(is_pair, estimate.MOST_FOR_A_PAIR, 255) / estimate.WEIGHT_OF_A_TOKEN
    most[estimate.PAIR_WEIGHTS : FIRST_CHARACTER] = 20
    bounds = [(0, limit) for limit in most / scale]
    options = {"maxiter": 2500, "ftol": 1e-10}
    found = minimize(loss, prior / scale / 2, jac=True, bounds=bounds, options=options)
    return np.rint(found.x * scale * estimate.WEIGHT_OF_A_TOKEN)


def write(weights, characters):
    weights = list(map(int, weights))
    pairs = bytes(weights[: estimate.PAIR_WEIGHTS])
    stored = {
        "pairs": [pairs[n : n + 256].hex() for n in range(0, len(pairs), 256)],
        "long_words": weights[estimate.PAIR_WEIGHTS : FIRST_CHARACTER],
        "characters": bytes(weights[FIRST_CHARACTER:]).hex(),
        "block_tokens": characters.block_tokens,
        "bonds": characters.bonds,
    }
    text = json.dumps(stored, ensure_ascii=False, separators=(",", ":"))
    estimate.WEIGHTS_FILE.write_bytes(text.encode() + b"\n")


def show(name, rows, weights):
    rows = np.array(rows)
    tokens = rows[:, :WEIGHTS] @ weights / estimate.WEIGHT_OF_A_TOKEN + rows[:, FIXED]
    errors = tokens / rows[:, TRUE] - 1
    print(
        f"{name}: {len(errors)} samples, {errors.min():+.1%} to {errors.max():+.1%}, "
        f"median {np.median(errors):+.1%}, median size {np.median(abs(errors)):.1%}, "
        f"{(errors < -0.03).sum()} more than 3% under"
    )


def gather(sessions, locales, characters):
    """Return the examples to fit to, and the rows to report on by name."""
    host, counter = Host.for_user({}), TokenCounter(required=True)
    examples, reported = [], defaultdict(list)
    paths = sorted(Path(sessions).rglob("*.jsonl"))
    owners = sorted({path.name.split("-")[0] for path in paths})
    for path in paths:
        blocks = read(host, Source(path)).transcript.blocks
        texts = [block.text for block in blocks if block.text and block.kind != "thinking"]
        rows = rows_of(texts, characters, counter)
        if path.name.split("-")[0] in owners[::3]:
            reported["held-out sessions"].append(rows.sum(axis=0))
            reported["their passages"].extend(passages(rows))
        else:
            examples.append((rows.sum(axis=0), SESSION))
            examples.extend((row, PASSAGE) for row in passages(rows))
    for number, folder in enumerate(sorted(Path(locales).iterdir())):
        if folder.name.startswith("en"):
            continue
        samples = token_samples.translations(folder)
        # Most other scripts have one language, without which their weights could not be fitted.
        other_letters = re.findall("[\u0370-\u03ff\u0530-\uffff]", "".join(samples))
        for row in rows_of(samples, characters, counter):
            if number % 5 == 4 and len(other_letters) < 500:
                reported["held-out languages"].append(row)
            else:
                reported["fitted languages"].append(row)
                examples.append((row, LANGUAGE))
    common = token_samples.common_characters(characters.bonds)
    for kind, text in (*token_samples.generated(), *common):
        (row,) = rows_of([text], characters, counter)
        reported[f"fitted, {kind}"].append(row)
        examples.append((row, GENERATED))
    for row in rows_of(list(token_samples.repeats(characters.bonds)), characters, counter):
        reported["fitted, repeats"].append(row)
        examples.append((row, REPEATED))
    return examples, reported


def main(sessions, locales):
    characters = describe_characters(vocabulary.load_encoding(vocabulary.cached_file()))
    examples, reported = gather(sessions, locales, characters)
    weights = fit(examples)
    write(weights, characters)
    for name, rows in reported.items():
        show(name, rows, weights)


if __name__ == "__main__":
    main(*sys.argv[1:])
