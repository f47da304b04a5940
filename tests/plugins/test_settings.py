"""Settings, token counts and start-up."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import lcc
import sessions as s


def target(**options):
    return lcc.compact(s.talk().messages, dry_run=True, **options).report.target


def test_a_flag_beats_a_variable_which_beats_the_file(config, monkeypatch):
    config("\ufeff# saved on Windows\r\nreduce = 0.3\r\n")
    assert target() == "30% fewer tokens"
    monkeypatch.setenv("LCC_REDUCE", "0.4")
    assert target() == "40% fewer tokens"
    monkeypatch.setenv("LCC_MAX_TOKENS", "900")
    assert target() == "at most 900 tokens"
    assert target(reduce=0.6) == "60% fewer tokens"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("redcue = 0.3", "redcue: there is no such setting"),
        ('reduce = "half"', "reduce: Input should be a valid number"),
        ("reduce = 50", "give a share"),
        ("reduce = ", "line 1"),
        ("[plugins.rules]\nmood = 1", "mood: there is no such setting"),
        ('rules_mode = "lossy"', "is one of: lossless, recoverable, stashed"),
    ],
)
def test_a_bad_config_names_the_cause(cli, config, text, cause):
    config('provider = "rules"\n' + text if "line 1" not in cause else text + "\n")
    assert cause in cli("compact", "-", stdin=json.dumps(s.talk().messages), code=2).said


def test_the_stash_can_be_moved(config, monkeypatch):
    path = config('stash_dir = "beside"')
    assert lcc.compact(s.talk().messages).report.stash == str(path.with_name("beside"))
    config('stash = "sqlite:///beside.db"')
    lcc.compact(s.talk().messages)
    assert path.with_name("beside.db").exists()
    config("")
    monkeypatch.setenv("LCC_STASH_DIR", "moved")
    assert lcc.compact(s.talk().messages).report.stash == str(Path("moved").resolve())


def test_without_the_vocabulary_counts_are_approximate_and_say_why(cli):
    given = json.dumps(s.talk().messages)
    assert "approximate: the vocabulary is not cached" in cli("compact", "-", stdin=given).said
    assert (
        "lcc tokenizer fetch"
        in cli("compact", "-", "--require-exact-tokens", stdin=given, code=3).said
    )


def test_a_wrong_vocabulary_is_refused(cli):
    Path("words").write_text("aGk= 0\n")
    assert "SHA-256 differs" in cli("tokenizer", "fetch", "--from", "words", code=2).said


IMPORTED = """
import atexit, sys
from lcc._cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main(sys.argv[1:])
"""
HEAVY = {"numpy", "onnxruntime", "httpx", "pydantic", "mcp", "boto3", "jinja2", "tiktoken"}


def test_heavy_libraries_are_imported_only_where_they_are_needed():
    def imported(*words, stdin=b""):
        command = [sys.executable, "-c", IMPORTED, *map(str, words)]
        done = subprocess.run(command, input=stdin, capture_output=True, check=True)
        return HEAVY.intersection(done.stderr.decode().split())

    assert not imported("compact", s.SAMPLE, "--provider", "rules", "-o", "small.jsonl")
    assert not imported("recall", s.ids_in(Path("small.jsonl").read_bytes())[0])
    assert imported("hook", "compact", stdin=s.hook_event(s.talk().messages)) == {
        "numpy",
        "onnxruntime",
    }


def test_shell_completion_offers_commands_and_choices(process, monkeypatch):
    monkeypatch.setenv("_LCC_COMPLETE", "bash_complete")
    for words, offered in (
        ("lcc mea", "measure-session"),
        ("lcc compact --rules-mode lo", "lossless"),
    ):
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(words.count(" ")))
        assert process().stdout.decode().split() == [f"plain,{offered}"]


@pytest.mark.parametrize("off", ["false", "0", "No", 0])
def test_pythons_options_are_validated_like_any_other_source(off):
    messages = s.talk(0).call("Write", "ok", content=s.log("body")).chat().messages
    assert lcc.compact(messages, inputs=off, reduce="1", dry_run=off).messages == messages


@pytest.mark.parametrize(
    "option",
    [{"inputs": "maybe"}, {"reduce": True}, {"max_tokens": 1.5}, {"provider": 3}, {"mode": "x"}],
    ids=str,
)
def test_a_bad_option_in_python_is_named(option):
    with pytest.raises(lcc.InputError, match=next(iter(option))):
        lcc.compact(s.talk().messages, **option)


def test_names_are_taken_in_any_letter_case(config):
    config('provider = "RULES"\nrules_mode = " Lossless"')
    report = lcc.compact(s.talk().messages).report
    assert (report.provider, report.mode) == ("rules", "lossless")
    assert lcc.compact(s.talk().messages, provider="BM25").report.provider == "bm25"
