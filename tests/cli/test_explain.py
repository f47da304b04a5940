"""`lcc explain`, and the reports that are kept for it."""

import json
import time
from pathlib import Path

import lcc
import sessions as s


def test_explain_lists_every_removal_and_filters(cli):
    assert "no report yet" in cli("explain", code=2).said
    cli("compact", s.SAMPLE, "-o", "small.jsonl", "-r", "report.json")
    ids = s.ids_in(Path("small.jsonl").read_bytes())
    listed = cli("explain").stdout
    assert all(blob in listed for blob in ids)
    assert "Bash output: pytest -v" in listed and "protected:" not in listed
    assert "protected: the newest error" in cli("explain", "--only", "protected").stdout
    assert (
        len(json.loads(cli("explain", "report.json", "--limit", "2", "--json").stdout)["decisions"])
        == 2
    )
    assert {d["id"] for d in json.loads(cli("explain", ids[0], "--json").stdout)["decisions"]} == {
        ids[0]
    }
    assert "as a JSON report" in cli("explain", s.SAMPLE, code=2).said


def test_old_reports_are_cleared(cli, home, monkeypatch):
    monkeypatch.setenv("LCC_KEEP_REPORTS", "3")
    lcc.compact(s.talk().messages)
    (first,) = home.rglob("reports/*.json")
    first.rename(first.with_stem(str(time.time_ns() - 40 * 86_400 * 10**9)))
    for expected in (1, 2, 3, 3):
        lcc.compact(s.talk().messages)
        assert len(list(first.parent.iterdir())) == expected
