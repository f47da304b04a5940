"""Which provider `auto` picks, and when another may stand in for it."""

import pytest

import lcc
import sessions as s
from inline_plugins import plug, provider

MESSAGES = s.talk(2).messages


def fail(request):
    raise lcc.LccError("it is out of order")


def test_auto_takes_the_highest_priority_and_passes_over_a_local_failure(monkeypatch):
    provider(monkeypatch, "a", in_auto=True, priority=900)
    provider(monkeypatch, "b", in_auto=True, priority=901)
    provider(monkeypatch, "c", fail, in_auto=True, priority=902)
    report = lcc.compact(MESSAGES).report
    assert report.provider == "b"
    assert "used b, because it is out of order" in report.notices


def test_a_context_that_one_remote_provider_fails_on_goes_to_no_other(monkeypatch):
    provider(monkeypatch, "first", fail, in_auto=True, remote=True, priority=901)
    second = provider(monkeypatch, "second", in_auto=True, remote=True, priority=900)
    monkeypatch.setenv("LCC_AUTO_REMOTE", "1")
    with pytest.raises(lcc.LccError, match="out of order"):
        lcc.compact(MESSAGES)
    assert second == []


def test_a_mode_picks_its_provider_for_transcripts_only():
    assert lcc.compact(MESSAGES, rules_mode="lossless").report.provider == "rules"
    plain = lcc.compact(b"Some notes.\n").report.provider
    assert lcc.compact(b"Some notes.\n", rules_mode="lossless").report.provider == plain


def test_training_shows_nothing_to_a_remote_provider_that_the_user_did_not_name(cli, monkeypatch):
    trained = []

    def trainer(name, **info):
        hooks = {
            "lcc_rank_blocks": lambda: None,
            "lcc_train_model": lambda: trained.append(name) or b"model",
        }
        plug(monkeypatch, ["providers", "auto"], name, hooks, **info)

    trainer("far", remote=True, priority=902)
    provider(monkeypatch, "untrainable", in_auto=True, priority=901)
    trainer("near", priority=900)
    monkeypatch.setenv("LCC_AUTO_REMOTE", "1")
    cli("train", s.write(s.claude(MESSAGES)), "-o", "model")
    assert trained == ["near"]
