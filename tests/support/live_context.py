"""The live context of a session's records, as lcc reads it."""

import lcc
import sessions as s


def live(records):
    """The records' live context, as a pass that removes nothing writes it."""
    return s.sent(lcc.compact(s.as_lines(records), reduce=0).content)
