"""How much a pass removes, and whether that is worth it."""

import json
from pathlib import Path

import pytest

import lcc
import sessions as s


def test_a_pass_that_is_not_worth_it_writes_only_when_asked(cli, stash):
    source = s.write(s.claude(s.talk().messages))
    assert "Not worth it" in cli("compact", source, "--reduce", "0.1").said
    assert list(Path().iterdir()) == [source]
    assert not stash.exists()
    cli("compact", source, "--reduce", "0.1", "-o", "out.jsonl", "-r", "report.json")
    assert s.ids_in(Path("out.jsonl").read_bytes())
    assert json.loads(Path("report.json").read_bytes())["worth_it"] is False


def test_max_tokens_is_a_ceiling_and_an_unreachable_one_is_reported(cli):
    report = lcc.compact(s.talk(12).messages, max_tokens=2000).report
    assert 1200 < report.tokens_after <= 2000
    assert report.target_met
    result = cli("compact", "-", "--max-tokens", "10", stdin=json.dumps(s.talk().messages))
    assert "was not reached" in result.said
    assert all(map(s.is_stub, s.outputs(json.loads(result.stdout))))


def test_an_unreachable_share_spares_the_most_needed_but_stays_worth_it():
    builder = s.talk(20, 20).user(s.log("spoken", 450)).chat()
    report = lcc.compact(builder.messages, provider="rules").report
    everything = lcc.compact(builder.messages, provider="rules", reduce=0.9).report
    assert not report.target_met and report.worth_it
    assert everything.reduction - 0.07 < report.reduction < everything.reduction


@pytest.mark.parametrize("read_price", [0.1, 0.5])
def test_the_payback_follows_the_price_settings(monkeypatch, read_price):
    monkeypatch.setenv("LCC_CACHE_READ_PRICE", str(read_price))
    report = lcc.compact(s.talk().messages, provider="recency").report
    rewriting = report.tokens_after * (1.25 - read_price)
    each_request = (report.tokens_before - report.tokens_after) * read_price
    assert report.payback_requests == pytest.approx(rewriting / each_request + 0.5, abs=0.7)


def test_a_pass_that_cannot_be_worth_it_still_spares_the_most_needed():
    messages = s.talk(20, 20).user(s.log("spoken", 1600)).chat().messages
    report = lcc.compact(messages, provider="rules").report
    everything = lcc.compact(messages, provider="rules", reduce=0.9).report
    assert not everything.worth_it
    assert 0.75 * everything.reduction < report.reduction < everything.reduction
