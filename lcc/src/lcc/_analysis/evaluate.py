"""Evaluate providers on sessions, and train a provider's model on them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from lcc._analysis.parallel import Tracker, map_files
from lcc._analysis.pooling import pool
from lcc._analysis.score import score_session
from lcc._analysis.training import CaseMaker
from lcc._core.errors import InputError
from lcc._core.proposals import Case
from lcc._core.reports.evaluation import Evaluation
from lcc._core.source import Session
from lcc._plugins.providers import check_consent, local_providers, provider_to_train

if TYPE_CHECKING:
    from lcc._plugins.host import Host


def evaluate(
    host: Host, sessions: Sequence[Session], names: Sequence[str], tracker: Tracker
) -> Evaluation:
    """Score the named providers on these sessions, or with no names, every local provider."""
    if "auto" in names:
        raise InputError("auto may stand for a remote provider; name one from `lcc plugins`")
    providers = [host.plugins.load("provider", name) for name in names] or local_providers(host)
    chosen = []
    for provider in providers:
        if "transcript" in provider.info.suits and provider.name not in chosen:
            chosen.append(provider.name)
    if not chosen:
        raise InputError("there is no provider for transcripts to evaluate")
    results = map_files(host, partial(score_session, chosen), sessions, tracker)
    return pool(list(results))


def train(host: Host, sessions: Sequence[Session], tracker: Tracker) -> bytes:
    """Return the model that the chosen provider trains on these sessions."""

    def cases(done: Callable[[], None]) -> Iterator[Case]:
        maker = CaseMaker(host)
        for session in sessions:
            yield from maker.cases_of(session)
            done()

    provider = provider_to_train(host)
    check_consent(host, provider)
    with tracker(len(sessions)) as done:
        model: bytes | None = provider.call("lcc_train_model", cases=cases(done))
    if model is None:
        raise InputError(f"the provider '{provider.name}' has no model to train")
    return model
