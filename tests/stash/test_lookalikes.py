"""In a conversation, text that only looks like a stub is never taken for one, nor the reverse."""

import pytest

import lcc
import sessions as s
from inline_plugins import provider
from lcc._core.stubs import write_stub
from lcc.plugin import Proposal, Ranking
from sessions import EVERYTHING
from stash_state import ledger_in

TEXT = s.log("row", 100)
MESSAGES = s.talk(0).call("Bash", TEXT).chat().messages


def stub(where="", size="1.0 KB"):
    return f"[removed: 20 lines, {size} · lcc recall 0123456789ab{where}]"


LOOKALIKES = {
    "a whole stub above other lines": f"{stub()}\nmore\n",
    "a run beyond the end": f"first\n{stub(' --lines 3-22')}\n",
    "a run at another line": f"first\n{stub(' --lines 1-20')}\n",
    "a run with text after it": f"{stub(' --lines 1-20')} and so on\n",
    "a run smaller than its stub": f"{stub(' --lines 1-20', '20 B')}\n",
}


@pytest.mark.parametrize("shape", LOOKALIKES)
def test_an_output_that_no_pass_could_have_written_needs_no_blob(shape):
    messages = s.talk(0).call("Bash", LOOKALIKES[shape]).chat().messages
    assert lcc.restore(messages).messages == messages


@pytest.fixture
def small(monkeypatch):
    """`MESSAGES` with three runs of the output gone."""

    def rank(request):
        runs = [(11, 30), (41, 60), (71, 90)]
        return Ranking([Proposal(request.candidates[0].id, "why", run) for run in runs])

    provider(monkeypatch, "runs", rank)
    return lcc.compact(MESSAGES, provider="runs", reduce=1).messages


def with_output(text):
    return s.talk(0).call("Bash", text).chat().messages


def test_an_output_that_was_changed_since_its_pass_is_not_replaced_by_its_blob(small):
    edited = with_output(s.outputs(small)[0].replace("row_99 ", "changed "))
    result = lcc.restore(edited)
    assert result.messages == edited
    assert "seem to be quoted" in result.report.notices[-1]


def test_an_output_with_several_stubs_is_restored_with_no_ledger(small, home):
    ledger_in(home).unlink()
    assert lcc.restore(small).messages == MESSAGES


def test_a_stub_whose_blob_is_gone_is_missed_and_an_invented_one_only_named(small, stash):
    builder = s.TranscriptBuilder()
    builder.messages = small
    builder.call("Bash", stub())
    result = lcc.restore(builder.messages)
    assert s.outputs(result.messages) == [TEXT, stub()]
    assert "no pass on this machine made them: 0123456789ab" in result.report.notices[-1]
    next(stash.iterdir()).unlink()
    with pytest.raises(lcc.RecallError) as raised:
        lcc.restore(builder.messages)
    assert raised.value.result.report.missing == (s.ids_in(small)[0],)


@pytest.mark.parametrize("others", [0, 1], ids=["stashed there first", "with another of theirs"])
def test_another_machines_stub_is_restored_though_this_one_stashed_it_for_another_call(
    monkeypatch, others
):
    monkeypatch.setenv("LCC_STASH", "shared")
    theirs = s.talk(others).call("Bash", TEXT).chat().messages
    mine = s.talk(0).chat().call("Bash", TEXT).chat().messages
    passes = [("theirs", theirs), ("mine", mine)]
    results = {}
    for machine, messages in passes[::-1] if others else passes:
        monkeypatch.setenv("LCC_DATA_DIR", machine)
        results[machine] = lcc.compact(messages, **EVERYTHING).content
    monkeypatch.setenv("LCC_DATA_DIR", "mine")
    assert lcc.restore(results["theirs"]).messages == theirs


def test_a_stubbed_input_is_restored_with_no_ledger(home):
    messages = s.talk(0).call("Write", "ok", content=TEXT).chat().messages
    small = lcc.compact(messages, inputs=True, **EVERYTHING).content
    ledger_in(home).unlink()
    assert lcc.restore(small).messages == messages


def test_a_message_that_is_a_real_stub_stays_as_it_is(home):
    (real,) = s.outputs(lcc.compact(MESSAGES, **EVERYTHING).messages)
    ledger_in(home).unlink()
    messages = s.TranscriptBuilder().user(real).assistant(real).messages
    assert lcc.restore(messages).messages == messages


@pytest.mark.parametrize(
    ("size", "spelled"),
    [
        (1023, "1023 B"),
        (1024, "1.0 KB"),
        (1024**2 - 1, "1024.0 KB"),
        (1024**2, "1.0 MB"),
        (50 * 1024**2, "50.0 MB"),
    ],
)
def test_the_spelling_of_a_stub_never_changes_since_restore_compares_it(size, spelled):
    assert write_stub("x" * size, "0" * 64).startswith(f"[removed: 1 line, {spelled} · ")
