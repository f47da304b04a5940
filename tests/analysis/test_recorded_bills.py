"""The model of the bill, against what real logs record."""

import lzma
import os
from pathlib import Path

import pytest

from lcc._analysis.verdict.bill import Bill
from lcc._analysis.verdict.course import recorded_course
from lcc._analysis.verdict.recording import record
from lcc._plugins.host import Host
from lcc._plugins.readers import read
from lcc.plugin import Source

pytestmark = pytest.mark.corpus

CORPUS = Path(os.environ.get("LCC_TEST_CORPUS", "none")).resolve()
LOGS = sorted(path for client in ("claude-code", "codex") for path in CORPUS.glob(f"{client}/*.xz"))
LAGGING = "the cache ends short of each earlier request, which tells in a short session"
MISSES = {
    "claude-code/g02-09": "one request leaves 14,000 tokens unwritten, so the next one writes them",
    "codex/g12-02": LAGGING,
    "codex/g12-06": LAGGING,
    "codex/g12-07": LAGGING,
}


def name_of(log):
    return f"{log.parent.name}/{log.name[:6]}"


@pytest.mark.parametrize("log", LOGS, ids=name_of)
def test_with_no_pass_the_model_gives_the_recorded_bill_within_two_percent(log):
    """The model has each request's size, and which earlier request the cache held.

    From those it works out what was read from the cache and what was written to it. This goes
    below the command, which would also replay every pass and try every provider.
    """
    host = Host()
    reading = read(host, Source(data=lzma.decompress(log.read_bytes())))
    recording = record(list(reading.history()), host.settings)
    bill = Bill(recording, host.settings)
    error = abs(bill.of_requests(recorded_course(recording)) / bill.recorded - 1)
    if name_of(log) in MISSES:
        assert 0.02 < error < 0.06
        pytest.xfail(MISSES[name_of(log)])
    assert error <= 0.02
