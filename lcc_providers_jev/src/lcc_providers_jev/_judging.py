"""Have every excerpt judged, a few batches at a time, and rank by the answers."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, wait

from lcc.plugin import NotSent, Proposal, Ranking
from lcc_providers_jev._client import BatchFailure, BatchTooLarge, Client, ServiceFailure
from lcc_providers_jev._excerpts import Excerpt
from lcc_providers_jev._questions import question_name, request_body

_GRACE_SECONDS = 0.5
"""How long after the deadline a request may still report its own failure."""


class Judging:
    """The questions of one ranking. Several threads add their answers and failures to it."""

    def __init__(self, provider_name: str, client: Client, model: str, goal: str) -> None:
        self._provider_name = provider_name
        self._client = client
        self._model = model
        self._goal = goal
        self._chances: dict[Excerpt, float] = {}
        self._failure_causes: set[str] = set()
        self._stopped = False

    def rank(self, batches: Iterable[list[Excerpt]], parallel_requests: int) -> Ranking:
        """Propose every run that was judged, the least needed first, and say why others were not.

        There is no threshold, because a question's wording shifts the service's figures too much.
        """
        self._judge_all(batches, parallel_requests)

        # A late thread may still add to these, so work on copies.
        chances = self._chances.copy()
        causes = sorted(self._failure_causes.copy())

        proposals = []
        for excerpt in sorted(chances, key=lambda each: (chances[each], each.block, each.lines)):
            chance = chances[excerpt]
            reason = f"{self._provider_name} put the chance that it is still needed at {chance:.0%}"
            proposals.append(Proposal(excerpt.block, reason, excerpt.lines))
        if causes:
            return Ranking(proposals, degraded=f"{self._provider_name}: {'; '.join(causes)}")
        return Ranking(proposals)

    def _judge_all(self, batches: Iterable[list[Excerpt]], parallel_requests: int) -> None:
        """Judge the batches in threads, and return when all are done or the deadline has passed."""
        pool = ThreadPoolExecutor(parallel_requests)
        try:
            futures = [pool.submit(self._judge, batch) for batch in batches]
            # A server that sends its reply very slowly never reaches the timeout of one read.
            finished, late = wait(futures, self._client.seconds_left + _GRACE_SECONDS)
        finally:
            self._stopped = True
            pool.shutdown(wait=False, cancel_futures=True)
        for future in finished:
            future.result()  # raises what its thread raised
        if late:
            self._failure_causes.add("the request timed out")

    def _judge(self, batch: list[Excerpt]) -> None:
        """Ask about one batch, and record the answers or why there are none."""
        if self._stopped:
            return
        try:
            answers = self._client.ask(request_body(self._model, self._goal, batch))
        except NotSent:
            pass  # it is a dry run, which the host reports
        except BatchFailure as failure:
            if isinstance(failure, BatchTooLarge) and len(batch) > 1:
                half = len(batch) // 2
                self._judge(batch[:half])
                self._judge(batch[half:])
            else:
                self._failure_causes.add(str(failure))
        except ServiceFailure as failure:
            self._failure_causes.add(str(failure))
            self._stopped = True
        else:
            for number, excerpt in enumerate(batch):
                self._record_answer(excerpt, answers.get(question_name(number)))

    def _record_answer(self, excerpt: Excerpt, answer: object) -> None:
        if not isinstance(answer, dict) or answer.get("noul") is None:
            self._failure_causes.add("an answer was missing")
            return
        chance = answer["noul"]
        is_number = type(chance) in (int, float)  # `isinstance` would accept true and false
        if is_number and 0 <= chance <= 1:
            self._chances[excerpt] = chance
        else:
            self._failure_causes.add("an answer was out of range")
