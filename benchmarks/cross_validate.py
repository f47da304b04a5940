"""Score the specialist only on owners that it never saw, then train it on all.

    python benchmarks/cross_validate.py SESSIONS OUT

A file's name up to its first hyphen is its owner's group. OUT gets a model for each fold and
`all.onnx`, `folds.json` (the fold of each group), and the held-out evaluation of every local
provider as `eval.md` and `eval.svg`.
"""

import json
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from lcc._eval.replay import score_session
from lcc._eval.run import pool, training_cases
from lcc._host import Host
from lcc._parallel import map_files, untracked
from lcc._pass.ranking import local_providers
from lcc._view import render
from lcc_providers_specialist._training import examples_of, fit

FOLDS = 6


def group_of(path):
    return path.name.split("-")[0]


def examples_in(host, path):
    return [examples for case in training_cases(host, path) if (examples := examples_of(case))]


def score_held_out(models, names, host, path):
    settings = replace(host.settings, specialist_model=str(models[group_of(path)]))
    return score_session(names, Host(settings), path)


def main(sessions, out):
    host, paths = Host.from_flags(), sorted(Path(sessions).rglob("*.jsonl"))
    (out := Path(out)).mkdir(parents=True, exist_ok=True)
    by_size = Counter(map(group_of, paths)).most_common()
    fold_of = {group: place % FOLDS for place, (group, _) in enumerate(by_size)}
    (out / "folds.json").write_text(json.dumps(fold_of))
    examples = dict(zip(paths, map_files(host, examples_in, paths, untracked), strict=True))
    for fold in (*range(FOLDS), "all"):
        seen = [e for path in paths if fold_of[group_of(path)] != fold for e in examples[path]]
        (out / f"{fold}.onnx").write_bytes(fit(seen))
    print(f"{len(seen):,} cuts, {sum(len(each.labels) for each in seen):,} rows", flush=True)
    models = {group: out / f"{fold}.onnx" for group, fold in fold_of.items()}
    score = partial(score_held_out, models, [provider.name for provider in local_providers(host)])
    evaluation = pool(list(map_files(host, score, paths, untracked)))
    for reporter, name in (("markdown", "eval.md"), ("svg", "eval.svg")):
        (out / name).write_text(render(host, evaluation, reporter), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
