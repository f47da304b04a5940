"""Have every excerpt judged, a few batches at a time, and rank by the answers."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, wait

from lcc.plugin import NotSent, Proposal, Ranking
from lcc_providers_jev._client import Client, Failure, TooLarge
from lcc_providers_jev._questions import Excerpt, body_of


class Judging:
    def __init__(self, name: str, client: Client, model: str, goal: str) -> None:
        self._name, self._client, self._model, self._goal = name, client, model, goal
        self._chances: dict[Excerpt, float] = {}
        self._causes: set[str] = set()
        self._stopped = False

    def _judge(self, batch: list[Excerpt]) -> None:
        if self._stopped:
            return
        try:
            answers = self._client.ask(body_of(self._model, self._goal, batch))
        except NotSent:
            return
        except Failure as failure:
            if isinstance(failure, TooLarge) and (half := len(batch) // 2):
                self._judge(batch[:half])
                self._judge(batch[half:])
            else:
                self._causes.add(str(failure))
                self._stopped = self._stopped or failure.final
            return
        for number, excerpt in enumerate(batch):
            answer = answers.get(f"e{number}")
            chance = answer.get("noul") if isinstance(answer, dict) else None
            if chance is None:
                self._causes.add("an answer was missing")
            elif type(chance) not in (int, float) or not 0 <= chance <= 1:
                self._causes.add("an answer was out of range")
            else:
                self._chances[excerpt] = chance

    def rank(self, batches: Iterable[list[Excerpt]], at_once: int) -> Ranking:
        """By order alone: wording shifts the service's figures too much for a threshold."""
        pool = ThreadPoolExecutor(at_once)
        try:
            futures = [pool.submit(self._judge, batch) for batch in batches]
            # A server that drips its reply outlasts every timeout of a single read.
            finished, late = wait(futures, self._client.seconds_left + 0.5)
        finally:
            self._stopped = True
            pool.shutdown(wait=False, cancel_futures=True)
        for future in finished:
            future.result()
        causes = sorted(self._causes | ({"the request timed out"} if late else set()))
        judged = sorted(self._chances.copy().items(), key=lambda e: (e[1], e[0].block, e[0].lines))
        reason = self._name + " put the chance that it is still needed at {:.0%}"
        proposals = [Proposal(e.block, reason.format(chance), e.lines) for e, chance in judged]
        return Ranking(proposals, degraded=f"{self._name}: {'; '.join(causes)}" * bool(causes))
