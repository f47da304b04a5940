"""Of a long, old shell output, the lines that report its failure are the last to go."""

import pytest

import lcc
import sessions as s

CAUSE = "error: the linker gave up"


@pytest.mark.parametrize("provider", ["specialist", "rules"])
@pytest.mark.parametrize("is_piped", [False, True])
def test_a_failure_outlasts_the_routine_lines_of_its_output(provider, is_piped):
    output = s.log("routine", 150) + f"{CAUSE}\n" * 14 + s.log("routine_too", 150)
    if is_piped:
        output += "BUILD FAILED\n"
    builder = s.talk(0).call("Bash", output, failed=not is_piped, command="make")
    builder.call("Bash", "no such file", failed=True, command="cat notes")
    for step in range(6):
        builder.call("Bash", s.log(f"later{step}"))
    messages = builder.chat().messages

    trimmed = 0
    for share in (0.3, 0.4, 0.5, 0.6, 0.7, 0.8):
        left = s.outputs(lcc.compact(messages, provider=provider, reduce=share).messages)[0]
        if "routine" in left:
            assert CAUSE in left
            trimmed += bool(s.ids_in(left))
    assert trimmed
