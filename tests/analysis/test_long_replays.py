"""A long session's three replays run in worker processes."""

import json
import os
import runpy
from concurrent import futures

import sessions as s

Log = runpy.run_path(str(s.ROOT / "docs" / "long_session.py"))["Log"]


def test_workers_give_the_verdict_that_one_process_does(cli, monkeypatch):
    log = Log(window=200_000, system_prompt=10_000)
    log.prompt("Run them all.")
    for number in range(50):
        log.call("Bash", s.log(f"step{number}", 900), command=f"./run {number}")
    log.answer("Done.")
    path = log.write("long.jsonl")
    pools = []

    class Pool(futures.ProcessPoolExecutor):
        def __init__(self, workers, *rest):
            pools.append(workers)
            super().__init__(workers, *rest)

    def verdict_on(cores):
        monkeypatch.setattr(os, "cpu_count", lambda: cores)
        return json.loads(cli("measure-session", path, "--json").stdout)["verdict"]

    monkeypatch.setenv("LCC_PROVIDER", "recency")
    monkeypatch.setattr(futures, "ProcessPoolExecutor", Pool)
    alone = verdict_on(cores=1)
    assert alone["replayed"]["passes"] and not pools
    assert verdict_on(cores=2) == alone
    assert pools == [3]
