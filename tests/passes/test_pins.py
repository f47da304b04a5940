"""What stays for its file or its content: pins, plans, `--keep-path`, and what the goal names."""

import pytest

import lcc
import sessions as s
from conversations import source
from lcc.testing import TranscriptBuilder

ALL = {"provider": "recency", "reduce": 1, "fold": "calls"}


def reading(*paths):
    builder = TranscriptBuilder().user("Begin.")
    for number, path in enumerate(paths):
        builder.call("Read", source(f"file{number}"), file_path=path)
    return builder


def whole_files(builder, count, **options):
    text = lcc.compact(builder.chat().messages, **ALL | options).text
    return [n for n in range(count) if f"file{n}_0 " in text and f"file{n}_29 " in text]


@pytest.mark.parametrize(
    ("glob", "kept"),
    [("docs/*.md", [0]), ("docs", [0]), ("*.py", [1, 2]), ("[id].py", [2]), ("pec.md", [])],
)
def test_keep_path_protects_files_by_their_paths_end_or_folder(glob, kept):
    builder = reading("/app/docs/spec.md", "/app/src/zones.py", "C:\\app\\[id].py", "/app/last")
    assert whole_files(builder, 4, keep_path=[glob]) == kept


def test_only_the_current_version_of_a_protected_file_stays():
    builder = reading("/app/spec.md", "/app/spec.md")
    builder.call("Edit", "Done.", file_path="/app/spec.md", old_string="a", new_string="changed")
    builder.call("Read", source("part", 3), file_path="/app/spec.md")
    builder.call("Edit", "Done.", file_path="/app/other.md", old_string="a", new_string="b")
    small = lcc.compact(builder.chat().messages, keep_path=["spec.md"], **ALL).text
    assert "file0_5" not in small
    for kept in ("file1_29", '"changed"', "part_2"):
        assert kept in small


@pytest.mark.parametrize(
    "path", ["/home/a/.claude/plans/quiet-fox.md", "/app/PLAN.md", "/app/migration-plan.md"]
)
def test_a_plan_file_stays_by_default(path):
    assert whole_files(reading(path, "/app/explan.md", "/app/plan.py"), 3) == [0]


def test_a_plan_that_has_shrunk_keeps_only_its_last_version():
    builder = reading("/app/PLAN.md")
    for number in range(3):
        builder.call("Write", "Done.", file_path="/app/PLAN.md", content=source(f"v{number}", 8))
    small = lcc.compact(builder.chat().messages, **ALL).text
    assert [name for name in ("file0_5", "v0_5", "v1_5", "v2_5") if name in small] == ["v2_5"]


def test_what_lcc_pins_by_itself_cannot_fill_a_window(caplog):
    builder = reading("/app/PLAN.md")
    for number in range(20):
        edit = {"old_string": "TODO", "new_string": source(f"step{number}")}
        builder.call("Edit", "Done.", file_path="/app/PLAN.md", **edit)
        builder.call("recall", source(f"lines{number}"), id="a4685c71f6e6", lines=str(number))
    for _ in range(11):
        builder.call("Bash", "ok", command="true")
    sent = str(lcc.Window(10_000, provider="recency").fit(builder.chat().messages))
    assert "more than the window holds" not in caplog.text
    for kept in ("file0_29", "step19_29", "lines19_29"):
        assert kept in sent


def test_a_plan_that_a_newer_one_has_long_replaced_can_leave():
    builder = reading("/app/plans/old.md", "/app/plans/new.md")
    assert whole_files(builder, 2) == [0, 1]
    for _ in range(50):
        builder.call("Bash", "ok", command="true")
    assert whole_files(builder, 2) == [1]


@pytest.mark.parametrize(
    ("goal", "kept"),
    [
        ("keep the output of f0.txt", [0]),
        ("Please preserve f1.txt and src/f2.txt.", [1, 2]),
        ("keep f0.txt, but drop f1.txt", [0]),
        ("don't keep f0.txt", []),
        ("why does f0.txt fail", []),
        ("keep what pytest said", [3]),
        ("keep `make all`", [4]),
    ],
)
def test_a_goal_can_ask_to_keep_a_file_or_a_commands_output(goal, kept):
    builder = TranscriptBuilder().user("Begin.").call("Bash", source("file0"), command="cat f0.txt")
    builder.call("Bash", source("file1"), command="sort f1.txt | uniq")
    builder.call("Read", source("file2"), file_path="/app/src/f2.txt")
    builder.call("Bash", source("file3"), command="pytest -q")
    builder.call("Bash", source("file4"), command="make all")
    assert whole_files(builder, 5, goal=goal) == kept


def recalling(builder, blob_id, name):
    builder.call("mcp__lcc__recall", source(name), id=blob_id)
    for _ in range(11):  # after which a recall is no longer fresh
        builder.call("Bash", "ok", command="true")
    return builder


def test_what_the_agent_recalls_a_second_time_stays_even_if_the_first_has_folded():
    builder = recalling(TranscriptBuilder().user("Begin."), "a4685c71f6e6", "file0")
    recalling(builder, "77d0c1b2e9aa", "file1")
    builder.messages = lcc.compact(builder.chat().messages, **ALL).messages
    assert whole_files(builder, 2) == []
    builder.chat(20)
    assert whole_files(recalling(builder, "a4685c71f6e6", "file0"), 2) == [0]


@pytest.fixture
def session(home):
    builder = reading("/app/spec.md", "/app/PLAN.md", "/app/zones.py", "/app/last.py").chat()
    return s.write(s.claude(builder.messages), home / f".claude/projects/p/{s.SESSION}.jsonl")


def kept_in(session):
    small = lcc.compact(session.read_bytes(), **ALL).text
    return [n for n in range(3) if f"file{n}_29 " in small]


def test_pins_by_path_and_by_id_hold_for_one_session_until_unpinned(cli, session):
    blob_id = lcc.search("file2_29", session)[0].id
    said = cli("pin", "./spec.md", blob_id, "--session", session).said
    assert said.count("1 call in the context will stay") == 2
    assert cli("pin", "--session", session).stdout == f"spec.md\n{blob_id}\n"
    assert kept_in(session) == [0, 1, 2]
    other = session.read_bytes().replace(s.SESSION.encode(), b"another")
    assert "file0_29" not in lcc.compact(other, **ALL).text

    cli("unpin", "spec.md", "PLAN.md", "--session", session)
    assert kept_in(session) == [2]


def test_pin_says_when_it_names_nothing(cli, session, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", s.SESSION)
    assert "not in the context now" in cli("pin", "later.md").said
    assert "neither this session nor the stash" in cli("pin", "a4685c71f6e6", code=2).said
    assert cli("pin").stdout == "later.md\n"


@pytest.mark.parametrize("damaged", ['{"pinned": "spec.md", "unpinned": []}', '{"pinned": ["sp'])
def test_a_damaged_file_of_pins_is_named_and_never_overwritten(cli, session, home, damaged):
    cli("pin", "spec.md", "--session", session)
    (file,) = home.rglob("pins/*.json")
    file.write_text(damaged)
    assert f"{file} cannot be read" in cli("compact", session, "-o", "small.jsonl").said
    for command in ("pin", "unpin"):
        assert f"{file} cannot be read" in cli(command, "a.md", "--session", session, code=1).said
    assert file.read_text() == damaged
