"""Which texts are ranked as logs, line by line."""

import textwrap

import pytest

import lcc

THINGS = [f"{a} {b}" for a in ("red", "old", "wet", "new") for b in ("hat", "van", "box", "key")]


def each(template):
    return "".join(template.format(n=n, thing=thing) for n, thing in enumerate(THINGS * 4))


SENTENCE = (
    "The {thing} stood by the gate all winter, and nobody in the village asked whose it was. "
)
NO_LOGS = {
    "Python": each("class Step{n}(ValueError):\n    code = {n}\n    kind = KINDS[{n}]\n\n\n"),
    "C": each("/* Error: step {n} */\nint step_{n}(int *x) {{\n  return x[{n}];\n}}\n"),
    "JavaScript": each("const step{n} = (x) => {{\n  throw new Error(x[{n}])\n}}\n"),
    "wrapped prose": textwrap.fill(each(SENTENCE), 72),
    "a changelog": each("\n## 1.{n}.0\n- Error: `get_{n}()` on a {thing} (#1{n})\n- Add `x_{n}`\n"),
}
SPECS = each("  The {thing}\n    is put back on the shelf once the customer has left\n\n")
LOGS = {
    "sentences as test names": SPECS + "  1 failing\n\n     AssertionError: no shelf\n",
    "some sentences": each("Looking for the {thing} on the mirror that is nearest\nDone.\n"),
    "only an exit": each("step {n}/64: pack_{n}.tar\n\n") + "pack exited with code 3\n",
    "no failure": each("10:00:07 served /items/{n} in {n} ms\n\n"),
    "statements": each("2026-03-01 10:00:07 LOG: statement: SELECT {n};\n"),
    "numbered steps": each("#{n} [build] COPY part_{n} /srv\n"),
}


@pytest.mark.parametrize("kind", NO_LOGS)
def test_with_no_goal_code_and_prose_lose_nothing(kind):
    assert "only repeats" in " ".join(lcc.compact(NO_LOGS[kind].encode()).report.notices)


@pytest.mark.parametrize("kind", LOGS)
def test_a_log_without_colours_needs_no_goal(kind):
    report = lcc.compact(LOGS[kind].encode()).report
    assert report.target_met and not report.notices
