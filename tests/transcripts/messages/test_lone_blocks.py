"""A message whose content is one block that stands in no list."""

import pytest

import lcc
import sessions as s

THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}


@pytest.mark.parametrize("place", ["result", "thinking"])
def test_it_is_compacted_and_restored(place):
    messages = s.talk(2).messages
    if place == "result":
        (messages[2]["content"],) = messages[2]["content"]
    else:
        messages.insert(5, {"role": "assistant", "content": THINKING})
    small = lcc.compact(messages, **s.EVERYTHING, model="claude-opus-5-5").messages
    assert len(s.ids_in(small)) == 2
    assert lcc.restore(small).messages == messages
