"""Score the specialist only on owners that it never saw, then train it on all.

    python benchmarks/cross_validate.py SESSIONS OUT

A file's name up to its first hyphen is its owner's group. For each group, OUT gets a model trained
on all the others, and `eval.md` and `eval.svg` from scoring every local provider with those.
`model.onnx` and `model.sha256` are trained on all groups, to be shipped.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from lcc._analysis.evaluate import pool, training_cases
from lcc._analysis.parallel import map_files, untracked
from lcc._analysis.score import score_session
from lcc._pass.rank import local_providers
from lcc._plugins.host import Host
from lcc._plugins.reporters import render
from lcc.plugin import digest_of
from lcc_providers_specialist._training import examples_of, fit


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
    examples = dict(zip(paths, map_files(host, examples_in, paths, untracked), strict=True))
    models = {group: out / f"without-{group}.onnx" for group in map(group_of, paths)}
    for left_out, model in (*models.items(), (None, out / "model.onnx")):
        seen = [each for path in paths if group_of(path) != left_out for each in examples[path]]
        model.write_bytes(fit(seen))
    (out / "model.sha256").write_text(f"{digest_of(model.read_bytes())}  model.onnx\n")
    print(f"{len(models)} groups, {len(seen):,} cuts, {sum(len(e.labels) for e in seen):,} rows")
    score = partial(score_held_out, models, [provider.name for provider in local_providers(host)])
    evaluation = pool(list(map_files(host, score, paths, untracked)))
    for reporter, name in (("markdown", "eval.md"), ("svg", "eval.svg")):
        (out / name).write_text(render(host, evaluation, reporter), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
