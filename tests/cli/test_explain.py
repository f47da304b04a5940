"""`lcc explain`, and the reports that are kept for it."""

import json
import re
import time
from pathlib import Path

import conversations as c
import lcc
import sessions as s
from lcc.plugin import overview_of


def test_explain_lists_every_removal_and_filters(cli):
    assert "no report yet" in cli("explain", code=2).said
    cli("compact", s.SAMPLE, "-o", "small.jsonl", "-r", "report.json")
    ids = s.ids_in(Path("small.jsonl").read_bytes())
    listed = cli("explain", "--only", "left").stdout
    assert all(blob in listed for blob in ids)
    assert "Bash output: pytest -v" in listed and "protected:" not in listed
    assert "protected: the newest error" in cli("explain", "--only", "protected").stdout
    assert (
        len(json.loads(cli("explain", "report.json", "--limit", "2", "--json").stdout)["decisions"])
        == 2
    )
    chosen = json.loads(cli("explain", ids[0], "--json").stdout)["decisions"]
    assert {decision["note"] or decision["id"] for decision in chosen} == {ids[0]}
    assert "as a JSON report" in cli("explain", s.SAMPLE, code=2).said


def figures_under(heading, overview):
    """The total in a heading of the overview, and the figure of each row below it."""
    (section,) = [part for part in overview.split("\n\n") if part.startswith(heading)]
    figures = []
    for line in section.splitlines():
        figures.append(int(re.search(r"\d[\d,]*", line)[0].replace(",", "")))
    return figures[0], figures[1:]


def test_a_pass_of_hundreds_of_decisions_is_explained_on_one_screen(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    report = lcc.compact(
        c.conversation(c.work(100)), provider="recency", fold="calls", reduce=0.8
    ).report
    assert len(report.decisions) > 200
    shown = cli("explain").stdout
    assert len(shown.splitlines()) <= 24
    assert f"{report.calls_folded} calls, folded" in shown
    assert "messages always stay" in shown
    assert "--only left" in shown

    left, left_rows = figures_under("What left", shown)
    stayed, stayed_rows = figures_under("What stayed", shown)
    assert (sum(left_rows), sum(stayed_rows)) == (left, stayed)
    assert left + stayed == report.tokens_before
    assert f"for {report.tokens_after - stayed:,} in stubs and notes" in shown


def test_the_overview_names_the_largest_removal_first_and_keeps_the_end_of_its_path():
    path = "/deep" * 30 + "/large.py"
    messages = s.talk().call("Read", s.log("large") * 5, file_path=path).chat().messages
    report = lcc.compact(messages, provider="recency", reduce=1).report
    first = overview_of(report).split("The largest that left\n")[1].splitlines()[0]
    assert first.endswith("/large.py")
    assert lcc.recall(first.split()[1]) == s.log("large").encode() * 5


def test_the_overview_fits_and_is_safe_whatever_went_wrong():
    report = lcc.compact(
        c.conversation(c.work(30)), fold="calls", max_tokens=1, dry_run=True
    ).report
    report.notices = ("two\nlines \x1b[2J" + " long" * 50,) * 10
    for number, decision in enumerate(report.decisions):
        decision.reason = f"reason {number}" * 20
        decision.action = ("kept", "trimmed", "removed", "folded", "kept")[number % 5]
    lines = overview_of(report, width=60, more="Ask me.").split("\n")
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 60
    assert "not applied" in lines[1]
    assert "was not reached" in lines[2]
    assert "two lines \\x1b[2J" in lines[3]
    assert lines[-1] == "Ask me."


def test_the_forms_for_files_list_every_removal_by_default(cli):
    report = lcc.compact(s.talk(12).messages, provider="recency", reduce=1).report
    ids = [decision.id for decision in report.decisions if decision.action != "kept"]
    assert len(ids) > 5
    cli("explain", "--html", "map.html")
    texts = [cli("explain", form).stdout for form in ("--json", "--markdown")]
    for text in [*texts, Path("map.html").read_text("utf-8")]:
        assert all(blob in text for blob in ids)


def test_old_reports_are_cleared(cli, home, monkeypatch):
    monkeypatch.setenv("LCC_KEEP_REPORTS", "3")
    lcc.compact(s.talk().messages)
    (first,) = home.rglob("reports/*.json")
    first.rename(first.with_stem(str(time.time_ns() - 40 * 86_400 * 10**9)))
    for expected in (1, 2, 3, 3):
        lcc.compact(s.talk().messages)
        assert len(list(first.parent.iterdir())) == expected
