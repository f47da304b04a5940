"""What the terminal reporter prints is safe and fits the screen."""

import pytest

import lcc
import sessions as s


@pytest.mark.parametrize("form", [[], ["--only", "left"], ["--markdown"], ["--json"]], ids=str)
def test_escape_codes_in_a_session_never_reach_the_terminal(cli, form):
    command = "echo \x1b]0;owned\x07 \x9b2J \u202e | <b>"
    lcc.compact(s.talk(0).call("Bash", s.log("a"), command=command).chat().messages)
    shown = cli("explain", *form).stdout
    assert "owned" in shown
    assert not set(shown) & set("\x1b\x07\x9b\u202e")


@pytest.mark.parametrize(
    "command",
    [["explain"], ["explain", "--only", "all"], ["measure-session", s.SAMPLE, "--input-map"]],
    ids=str,
)
def test_output_fits_80_columns(cli, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    lcc.compact(s.SAMPLE, output="small.jsonl")
    assert max(map(len, cli(*command).stdout.splitlines())) <= 80
