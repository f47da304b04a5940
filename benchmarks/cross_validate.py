"""Score the specialist only on owners that it never saw, then train it on all.

    python benchmarks/cross_validate.py SESSIONS OUT

A file's name up to its first hyphen is its owner's group. For each group, OUT gets a model trained
on all the others, and `eval.md` and `eval.svg` from scoring every local provider with those.
`model.onnx` and `model.sha256` are trained on all groups, to be shipped.
"""

import sys
from functools import partial
from pathlib import Path

from lcc._analysis.evaluate import training_cases
from lcc._analysis.inputs import file_as_session
from lcc._analysis.parallel import map_files, untracked
from lcc._analysis.pooling import pool
from lcc._analysis.score import score_session
from lcc._plugins.host import Host
from lcc._plugins.providers import local_providers
from lcc._plugins.reporters import render
from lcc.plugin import digest_of
from lcc_providers_specialist._training import examples_of, fit


def group_of(session):
    return session.path.name.split("-")[0]


def examples_in(host, session):
    found = []
    for case in training_cases(host, session):
        examples = examples_of(case)
        if examples:
            found.append(examples)
    return found


def examples_without(group, examples_by_session):
    """Return the examples of all files but those of one group, which may be `None`."""
    kept = []
    for session, examples in examples_by_session.items():
        if group_of(session) != group:
            kept.extend(examples)
    return kept


def score_held_out(models, names, host, session):
    held_out = host.with_options({"specialist_model": str(models[group_of(session)])})
    return score_session(names, held_out, session)


def main(folder, out):
    host = Host.for_user({})
    sessions = [file_as_session(file) for file in sorted(Path(folder).rglob("*.jsonl"))]
    out = Path(out)
    out.mkdir(parents=True, exist_ok=True)
    examples = dict(zip(sessions, map_files(host, examples_in, sessions, untracked), strict=True))

    models = {}
    for group in dict.fromkeys(map(group_of, sessions)):
        models[group] = out / f"without-{group}.onnx"
        models[group].write_bytes(fit(examples_without(group, examples)))

    cuts = examples_without(None, examples)
    model = fit(cuts)
    (out / "model.onnx").write_bytes(model)
    (out / "model.sha256").write_text(f"{digest_of(model)}  model.onnx\n")
    rows = sum(len(cut.labels) for cut in cuts)
    print(f"{len(models)} groups, {len(cuts):,} cuts, {rows:,} rows")

    names = [provider.name for provider in local_providers(host)]
    scores = map_files(host, partial(score_held_out, models, names), sessions, untracked)
    evaluation = pool(list(scores))
    (out / "eval.md").write_text(render(host, evaluation, "markdown"), "utf-8")
    (out / "eval.svg").write_text(render(host, evaluation, "svg"), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
