"""The `jev` and `laya` providers: one client, with each service's address and limits."""

from __future__ import annotations

import os
from dataclasses import dataclass

from lcc.plugin import PluginInfo, Ranking, Request, hookimpl
from lcc_providers_jev._questions import Limits, batches, excerpts_of, goal_of


@dataclass(frozen=True)
class _Service:
    name: str
    info: PluginInfo
    variable_prefix: str
    limits: Limits

    def _variable(self, suffix: str) -> str:
        return os.environ.get(f"{self.variable_prefix}_{suffix}", "").strip()

    @hookimpl
    def lcc_describe_plugin(self) -> PluginInfo:
        key, unavailable = self._variable("API_KEY"), ""
        if not key and self.info.remote:
            unavailable = f"it has no key; set {self.variable_prefix}_API_KEY"
        elif not (key.isascii() and key.isprintable()) or " " in key:
            unavailable = f"{self.variable_prefix}_API_KEY holds characters that no key has"
        endpoint = self._variable("BASE_URL") or self.info.endpoint
        return self.info._replace(endpoint=endpoint, unavailable=unavailable)

    @hookimpl
    def lcc_rank_blocks(self, request: Request) -> Ranking | None:
        from lcc_providers_jev._client import Client
        from lcc_providers_jev._judging import Judging

        if not request.connection:
            return None
        key, settings = self._variable("API_KEY"), request.settings
        goal = goal_of(request, self.limits, key)
        asked = list(batches(goal, list(excerpts_of(request, self.limits, key)), self.limits))
        variable = f"{self.variable_prefix}_API_KEY"
        client = Client(request.connection, key, variable, float(settings["deadline"]))
        judging = Judging(self.name, client, str(settings["model"]), goal)
        return judging.rank(asked, self.limits.at_once)


jev = _Service(
    "jev",
    PluginInfo(
        api=1,
        summary="TypeSafe's Jev judges masked excerpts",
        remote=True,
        endpoint="https://api.typesafe.ai",
        settings={"model": "jev-latest", "deadline": 30.0},
        verdict="judgement",
    ),
    "TYPESAFE",
    Limits(60, 32_000, 64_000, goal_characters=3000, excerpt_characters=800, at_once=4),
)
# Laya reads only the first 512 tokens of a state, so each excerpt needs a request of its own.
laya = _Service(
    "laya",
    PluginInfo(
        api=1,
        summary="Your own laya-serve judges masked excerpts",
        endpoint="http://127.0.0.1:8000",
        deprecated="its base models are near chance without fine-tuning; prefer the specialist",
        settings={"model": "jev-latest", "deadline": 100.0},
        verdict="judgement",
    ),
    "LAYA",
    Limits(1, 512, 512, goal_characters=300, excerpt_characters=600, at_once=1),
)
