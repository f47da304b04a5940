"""The `jev` and `laya` providers: one client, with each service's address and limits."""

from __future__ import annotations

import os
from dataclasses import dataclass

from lcc.plugin import PluginInfo, Ranking, Request, hookimpl
from lcc_providers_jev._limits import Limits


@dataclass(frozen=True, kw_only=True)
class _Service:
    name: str
    info: PluginInfo
    """What it says about itself, before the environment is taken into account."""
    key_variable: str
    url_variable: str
    limits: Limits

    @hookimpl
    def lcc_describe_plugin(self) -> PluginInfo:
        endpoint = _read_variable(self.url_variable) or self.info.endpoint
        return self.info._replace(endpoint=endpoint, unavailable=self._key_problem())

    @hookimpl
    def lcc_rank_blocks(self, request: Request) -> Ranking | None:
        # `auto` has every provider describe itself, which should not cost these imports.
        from lcc_providers_jev._client import Client
        from lcc_providers_jev._excerpts import masked_excerpts, masked_goal
        from lcc_providers_jev._judging import Judging
        from lcc_providers_jev._questions import make_batches

        if request.connection is None:
            return None
        key = _read_variable(self.key_variable)
        goal = masked_goal(request, self.limits, key)
        excerpts = masked_excerpts(request, self.limits, key)
        batches = make_batches(goal, excerpts, self.limits)

        seconds = float(request.settings["deadline"])
        client = Client(request.connection, key, self.key_variable, seconds)
        judging = Judging(self.name, client, str(request.settings["model"]), goal)
        return judging.rank(batches, self.limits.parallel_requests)

    def _key_problem(self) -> str:
        """Return why the key cannot be used, or nothing if it can."""
        key = _read_variable(self.key_variable)
        if not key and self.info.remote:
            return f"it has no key; set {self.key_variable}"
        if not key.isascii() or not key.isprintable() or " " in key:
            return f"{self.key_variable} holds characters that no key has"
        return ""


def _read_variable(name: str) -> str:
    return os.environ.get(name, "").strip()


jev = _Service(
    name="jev",
    info=PluginInfo(
        api=1,
        summary="TypeSafe's Jev judges masked excerpts",
        remote=True,
        endpoint="https://api.typesafe.ai",
        settings={"model": "jev-latest", "deadline": 30.0},
        verdict="judgement",
        priority=30,
    ),
    key_variable="TYPESAFE_API_KEY",
    url_variable="TYPESAFE_BASE_URL",
    limits=Limits(
        questions=60,
        state_tokens=32_000,
        total_tokens=64_000,
        goal_characters=3000,
        excerpt_characters=800,
        parallel_requests=4,
    ),
)

laya = _Service(
    name="laya",
    info=PluginInfo(
        api=1,
        summary="Your own laya-serve judges masked excerpts",
        endpoint="http://127.0.0.1:8000",
        deprecated="its base models are near chance without fine-tuning; prefer the specialist",
        settings={"model": "jev-latest", "deadline": 100.0},
        verdict="judgement",
    ),
    key_variable="LAYA_API_KEY",
    url_variable="LAYA_BASE_URL",
    # Laya reads only the first 512 tokens of a state, so each excerpt needs a request of its own.
    limits=Limits(
        questions=1,
        state_tokens=512,
        total_tokens=512,
        goal_characters=300,
        excerpt_characters=600,
        parallel_requests=1,
    ),
)
