"""Small plain texts, for the tests of their stubs."""

import lcc
import sessions as s


def paragraphs(name):
    """Five paragraphs, which start at lines 1, 14, 27, 40 and 53."""
    return "\n".join(s.log(f"{name}{number}", 12) for number in range(5))


def restored(text):
    return lcc.restore(text.encode(), mode="blocks").text


def stub_in(text):
    return next(filter(s.ids_in, text.splitlines()))
