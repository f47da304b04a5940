"""A window that has been given no messages yet keeps to its own conversation too."""

import lcc
import sessions as s


def left_under(session):
    """Returns the id of an output that left a window with this session's name."""
    window = lcc.Window(8_000, session=session, provider="rules")
    window.fit(s.talk(outputs=20).messages)
    return next(each.id for each in window.report.decisions if each.kind == "output" and each.id)


def test_it_refuses_the_id_of_another_conversation():
    blob_id = left_under("theirs")
    for window in (lcc.Window(8_000), lcc.Window(8_000, session="ours")):
        assert "not an id of this conversation" in window.call("recall", {"id": blob_id})


def test_it_recalls_what_left_under_its_session():
    blob_id = left_under("ours")
    answer = lcc.Window(8_000, session="ours").call("recall", {"id": blob_id})
    assert lcc.recall(blob_id, lines="1").decode().strip() in answer
