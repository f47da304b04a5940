import gc

import pytest

import lcc
import sessions as s


@pytest.fixture
def collections():
    """The generation of each collection, with a collector that runs as often as Python's own."""
    seen = []

    def note(phase, info):
        if phase == "start":
            seen.append(info["generation"])

    thresholds = gc.get_threshold()
    gc.set_threshold(700, 10, 10)
    gc.callbacks.append(note)
    yield seen
    gc.callbacks.remove(note)
    gc.set_threshold(*thresholds)
    gc.enable()


def test_the_collector_rests_during_a_pass_and_runs_again_after_it(collections):
    messages = s.talk(60).messages
    lcc.compact(messages, provider="rules", dry_run=True)  # for its imports
    collections.clear()
    lcc.compact(messages, provider="rules")
    assert len(collections) <= 2
    assert gc.isenabled()


def test_the_collector_is_left_as_it_was_after_an_error(collections):
    for switch, is_on in ((gc.disable, False), (gc.enable, True)):
        switch()
        with pytest.raises(lcc.InputError):
            lcc.compact(b"[{")
        assert gc.isenabled() == is_on
