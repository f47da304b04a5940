"""Score the specialist only on owners that it never saw, then train it on all.

    python benchmarks/cross_validate.py SESSIONS OUT [FOLDS]

A file's name up to its first hyphen is its owner's group. The groups are dealt out in turn to FOLDS
folds, or each has its own. For each fold, OUT gets a model trained on all the others, and `eval.md`
and `eval.svg` from scoring every local provider with those. `model.onnx` and `model.sha256` are
trained on all groups, to be shipped.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from lcc._analysis.inputs import file_as_session
from lcc._analysis.parallel import map_files, untracked
from lcc._analysis.pooling import pool
from lcc._analysis.score import score_session
from lcc._analysis.training import CaseMaker
from lcc._plugins.host import Host
from lcc._plugins.providers import local_providers
from lcc._plugins.reporters import render
from lcc.plugin import digest_of
from lcc_providers_specialist._training import examples_of, fit


def group_of(session):
    return session.path.name.split("-")[0]


def examples_in(sessions):
    """Return the examples from one replay of these sessions, which have the same owner."""
    maker = CaseMaker(Host.for_user({}))
    found = []
    for session in sessions:
        for case in maker.cases_of(session):
            examples = examples_of(case)
            if examples:
                found.append(examples)
    return found


def examples_without(groups, examples_by_group):
    kept = []
    for group, examples in examples_by_group.items():
        if group not in groups:
            kept.extend(examples)
    return kept


def score_held_out(models, names, host, session):
    held_out = host.with_options({"specialist_model": str(models[group_of(session)])})
    return score_session(names, held_out, session)


def main(folder, out, folds=None):
    sessions = [file_as_session(file) for file in sorted(Path(folder).rglob("*.jsonl"))]
    by_group = {}
    for session in sessions:
        by_group.setdefault(group_of(session), []).append(session)
    groups = sorted(by_group)
    with ProcessPoolExecutor() as workers:
        found = workers.map(examples_in, [by_group[group] for group in groups])
        examples = dict(zip(groups, found, strict=True))

    out = Path(out)
    out.mkdir(parents=True, exist_ok=True)
    fold_count = int(folds or len(groups))
    models = {}
    for number in range(fold_count):
        fold = groups[number::fold_count]
        path = out / f"without-{'-'.join(fold)}.onnx"
        path.write_bytes(fit(examples_without(fold, examples)))
        models.update(dict.fromkeys(fold, path))

    cases = examples_without((), examples)
    model = fit(cases)
    (out / "model.onnx").write_bytes(model)
    (out / "model.sha256").write_text(f"{digest_of(model)}  model.onnx\n")
    rows = sum(len(case.rows) for case in cases)
    print(f"{len(groups)} groups, {len(cases):,} cases, {rows:,} rows")

    host = Host.for_user({})
    names = [provider.name for provider in local_providers(host)]
    scores = map_files(host, partial(score_held_out, models, names), sessions, untracked)
    evaluation = pool(list(scores))
    (out / "eval.md").write_text(render(host, evaluation, "markdown"), "utf-8")
    (out / "eval.svg").write_text(render(host, evaluation, "svg"), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
