"""A restore of a session in which only some of the folded messages still have their place."""

from pathlib import Path

import pytest

import lcc
import sessions as s
import stored

FOLDS = {"provider": "recency", "reduce": 1, "fold": "calls"}


def test_calls_keep_their_order_when_pi_has_summarised_the_first_of_them():
    path = stored.StoredPi(s.talk(5).messages).reference
    whole = stored.contents_of(path)
    lcc.compact(path, **FOLDS, output="small.jsonl")
    records = s.records_in(Path("small.jsonl"))
    # It keeps the entries from the second call on, which are empty since the pass.
    summary = {"summary": "So far.", "firstKeptEntryId": "00000003"}
    compaction = stored.pi_entry("summary", records[-1]["id"], "compaction", **summary)
    lcc.restore(s.write([*records, compaction]), output="whole.jsonl")
    assert stored.contents_of(Path("whole.jsonl"))[1:] == whole[1:]


def test_calls_keep_their_order_when_a_part_that_lcc_does_not_know_stayed_among_them():
    history = stored.StoredOpenCode1(s.talk(5).messages).history
    history[3]["parts"].append({"type": "of-a-later-version", "id": "prt_new"})
    path = s.write([{"info": {"id": "ses_one"}, "messages": history}])
    small = lcc.compact(path, **FOLDS)
    assert small.report.calls_folded == 4
    assert stored.contents_of(lcc.restore(small.path).path) == stored.contents_of(path)


def test_a_folded_message_whose_role_was_changed_is_named():
    path = stored.StoredPi(s.talk(5).messages).reference
    lcc.compact(path, **FOLDS)
    records = s.records_in(path)
    records[2]["message"]["role"] = "other"
    with pytest.raises(lcc.InputError, match="message 00000001 was changed"):
        lcc.restore(s.as_lines(records))


def test_a_last_entry_with_no_id_is_named():
    entries = stored.pi_entries(s.talk(5).messages)
    del entries[-1]["id"]
    with pytest.raises(lcc.InputError, match=r"last entry .* has no id"):
        lcc.compact(s.as_lines([stored.pi_header(), *entries]), **FOLDS)


@pytest.mark.parametrize("line", [stored.StoredOpenCode1, stored.StoredOpenCode2])
@pytest.mark.parametrize("damage", ["no id", "an empty prompt"])
def test_an_export_with_a_message_that_cannot_be_named_is_folded_and_restored(line, damage):
    history = line(s.talk(5).messages).history
    if damage == "no id":
        for message in history[2:4]:
            del message.get("info", message)["id"]
    else:
        history[0] |= {"parts": []} if line.line == 1 else {"text": ""}
    path = s.write([{"info": {"id": "ses_one"}, "messages": history}])
    small = lcc.compact(path, **FOLDS)
    assert small.report.calls_folded
    assert stored.contents_of(lcc.restore(small.path).path) == stored.contents_of(path)


def test_a_note_in_a_message_with_no_id_is_restored():
    history = stored.StoredOpenCode1(s.talk(5).messages).history
    path = s.write([{"info": {"id": "ses_one"}, "messages": history}])
    (small,) = s.records_in(lcc.compact(path, **FOLDS).path)
    assert "[lcc stashed" in str(small["messages"][1])
    del small["messages"][1]["info"]["id"]
    assert stored.contents_of(lcc.restore(s.write([small])).path) == stored.contents_of(path)


def test_a_folded_message_whose_entry_is_no_message_any_more_is_made_again():
    path = stored.StoredPi(s.talk(5).messages).reference
    whole = stored.contents_of(path)
    lcc.compact(path, **FOLDS)
    records = s.records_in(path)
    records[2]["type"] = "label"
    assert stored.contents_of(lcc.restore(s.write(records)).path) == whole


def test_a_file_with_no_media_type_stays_with_its_prompt():
    history = stored.StoredOpenCode2(s.talk(5).messages).history
    history[0]["files"] = [{"name": "notes"}]
    path = s.write([{"info": {"id": "ses_one"}, "messages": history}])
    (small,) = s.records_in(lcc.compact(path, **FOLDS).path)
    assert small["messages"][0]["files"] == [{"name": "notes"}]
