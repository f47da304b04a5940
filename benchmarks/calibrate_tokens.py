"""Fit the weights of lcc's token estimate, and measure it on sessions that it was not fitted to.

    python benchmarks/calibrate_tokens.py SESSIONS [LOCALES]

LOCALES is a folder of gettext catalogues, such as /usr/share/locale. Sessions are nearly all
English and code, so the catalogues supply the other scripts. Needs the vocabulary and scipy.
"""

import gettext
import sys
import textwrap
from pathlib import Path

import numpy as np
from scipy.optimize import lsq_linear

from lcc._host import Host
from lcc._model import Source
from lcc._pass.context import is_counted
from lcc._reading import read
from lcc._tokens.counter import TokenCounter
from lcc._tokens.estimate import WEIGHT_OF_A_TOKEN, class_pairs

LANGUAGES = "ar de el es fr he hi ja ko pl pt ru th tr uk vi zh_CN zh_TW".split()  # noqa: SIM905


def translations(folder):
    for path in sorted(folder.glob("LC_MESSAGES/*.mo")):
        if path.name.startswith("iso"):
            continue  # lists of country names, which are not prose
        try:
            with path.open("rb") as file:
                catalogue = gettext.GNUTranslations(file)._catalog
        except (ValueError, IndexError):
            continue  # a header that Python cannot parse
        messages = [text for key, text in catalogue.items() if key and len(text) > 20]
        yield from ("\n".join(messages[n : n + 20]) for n in range(0, len(messages), 20))


def examples(texts, counter):
    pairs = [np.bincount(np.frombuffer(class_pairs(t), np.uint8), minlength=256) for t in texts]
    return np.array(pairs, float).reshape(-1, 256), np.array(counter.count(texts), float)


def main(sessions, locales=None):
    host, counter = Host.from_flags(), TokenCounter(required=True)
    fitted, held_out, by_language = [], [], {}
    paths = sorted(Path(sessions).rglob("*.jsonl"))
    groups = sorted({path.name.split("-")[0] for path in paths})
    for path in paths:
        blocks = read(host, Source(path)).transcript.blocks
        data = examples([b.text for b in blocks if is_counted(b) and b.text], counter)
        (held_out if groups.index(path.name.split("-")[0]) % 3 == 0 else fitted).append(data)
    for language in LANGUAGES if locales else ():
        texts = list(translations(Path(locales, language)))[:1200]
        fitted.append(examples(texts[::2], counter))
        by_language[language] = examples(texts[1::2], counter)
    pairs, tokens = (np.concatenate(column) for column in zip(*fitted, strict=True))
    scale = 1 / np.sqrt(tokens + 20)
    # A weak prior of a third of a token gives pairs that never occur a sane weight.
    rows = np.vstack([pairs * scale[:, None], np.eye(256)])
    wanted = np.concatenate([tokens * scale, np.full(256, 1 / 3)])
    orthogonal, triangular = np.linalg.qr(rows)
    fit = lsq_linear(triangular, orthogonal.T @ wanted, bounds=(0.02, 255 / WEIGHT_OF_A_TOKEN))
    weights = np.rint(fit.x * WEIGHT_OF_A_TOKEN)

    def error(pairs, tokens):
        return np.ceil(pairs @ weights / WEIGHT_OF_A_TOKEN).sum() / tokens.sum() - 1

    errors = np.abs([error(*data) for data in held_out])
    print(f"{len(errors)} sessions: median error {np.median(errors):.1%}, worst {errors.max():.1%}")
    print(", ".join(f"{name} {error(*data):+.0%}" for name, data in by_language.items()))
    print("\n".join(f'    "{row}"' for row in textwrap.wrap(bytes(map(int, weights)).hex(), 64)))


if __name__ == "__main__":
    main(*sys.argv[1:])
