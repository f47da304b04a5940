"""What search finds, and what it says that it could not search."""

import json
import shutil

import pytest

import conversations as c
import lcc
import sessions as s
from stash_state import stashed


def test_search_says_what_it_could_not_search(cli, stash):
    small = stashed(s.log("apple"), s.log("pear"))
    lost = s.ids_in(small)[0]
    next(stash.glob(f"{lost}*")).unlink()
    for query in ("apple_3", "pear_3"):
        said = cli("search", query).said
        assert f"1 of the stashed blocks could not be searched ({lost})" in said
        assert "No match" not in said
    with pytest.raises(lcc.RecallError, match="incomplete"):
        lcc.search("apple", small)


def test_the_model_hears_what_could_not_be_searched(cli, stash):
    cli("hook", "compact", stdin=s.hook_event(s.talk().messages))
    shutil.rmtree(stash)
    call = {"session": s.SESSION, "tool": "search", "arguments": {"query": "wrote"}}
    assert "could not be searched" in cli("hook", "call", stdin=json.dumps(call)).stdout


def test_search_puts_exact_matches_first_and_ranks_by_words(cli):
    lines = "the pool was not exhausted\nconnection refused\nConnection pool exhausted\n"
    (blob,) = s.ids_in(stashed(s.log("a", 3) + lines + s.log("b")))
    assert cli("search", "connection pool").stdout == f"{blob}:6: Connection pool exhausted\n"
    found = cli("search", "exhausted", "connections").stdout.splitlines()
    assert (found[0], len(found)) == (f"{blob}:6: Connection pool exhausted", 3)
    assert "No match" in cli("search", "p.*l$").said


@pytest.mark.parametrize(
    ("line", "query"),
    [
        ("Превышено время ожидания соединения", "соединение ожидание"),
        ("数据库连接超时，请稍后重试", "超时 数据库"),
        ("Le cafe\u0301 ferme\u0301 re\u0301ouvre", "café réouvre"),
        ("Δεν βρέθηκε το αρχείο", "ΑΡΧΕΊΟ"),
        ("x" * 5000 + " needle_42 " + "y" * 5000, "needle_42"),
    ],
    ids=["ru", "zh", "nfd", "el", "long line"],
)
def test_search_works_in_any_script(line, query):
    (hit,) = lcc.search(query, stashed(s.log("a") + line))
    assert hit.line == 41
    assert line[len(line) // 2 - 3 :][:6] in hit.text and len(hit.text) < 250


def history():
    builder = s.TranscriptBuilder().user("Make the zones work.")
    builder.call(
        "Read",
        "1\tdef zoneForCountry(code):\n2\t    return None\n" + s.log("a"),
        file_path="/app/src/zones.py",
    )
    failure = "\x1b[31mFAILED\x1b[0m test_zones.py::test_france - \x1b[1mKeyError\x1b[0m\n"
    builder.call("Bash", s.log("b") + failure, failed=True, command="pytest -q tests/")
    builder.assistant("The lookup table is missing, as I suspected.")
    builder.call(
        "Edit", "Done.", file_path="/app/src/zones.py", old_string="None", new_string="ZONES[code]"
    )
    builder.call("Bash", s.log("c") + "12 tests passed\n", command="pytest -q tests/")
    builder.call("Grep", "src/rates.py:3: retry_limit = 7\n" + s.log("d"), pattern=r"retry_\w+")
    return builder.chat().messages


@pytest.fixture
def session(home, monkeypatch):
    records = s.claude(history())
    for minute, record in enumerate(records):
        record["timestamp"] = f"2026-03-01T10:{minute:02}:00Z"
    path = s.write(records, home / f".claude/projects/p/{s.SESSION}.jsonl")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", s.SESSION)
    return path


@pytest.fixture(params=["untouched", "stubs", "folded"])
def any_session(request, session):
    if request.param != "untouched":
        lcc.compact(session, fold="calls" if request.param == "folded" else "none", **s.EVERYTHING)
    return session


@pytest.mark.parametrize(
    ("query", "target"),
    [
        ("pytest -q tests/", "pytest -q tests/"),
        ("zones.py", "/app/src/zones.py"),
        (r"retry_\w+", r"retry_\w+"),
        ("zone for country", "/app/src/zones.py"),
        ("retryLimit", r"retry_\w+"),
        ("where are retries limited", r"retry_\w+"),
        ("FAILED test_zones.py", "pytest -q tests/"),
        ("neForCoun", "/app/src/zones.py"),
    ],
)
def test_a_call_is_found_by_its_command_file_pattern_or_words(any_session, query, target):
    hit = lcc.search(query, any_session)[0]
    assert hit.origin.target == target
    assert "\x1b" not in hit.text
    assert lcc.recall(hit.id)


def test_a_call_is_found_by_what_was_said_about_it(any_session):
    hits = lcc.search("suspected missing lookup table", any_session, failed=True)
    assert hits[0].origin.target == "pytest -q tests/"
    assert not lcc.search("unrelated remark", any_session, failed=True)


def test_headings_tell_one_run_from_another_and_say_that_a_file_changed(cli, any_session):
    newer, older = [line for line in cli("search", "pytest").stdout.splitlines() if "##" in line][
        :2
    ]
    assert "2 calls ago" in newer
    assert "failed" not in newer and "again" not in newer
    assert "Bash `pytest -q tests/` (failed, " in older
    assert "4 calls ago, run again later" in older
    origin = lcc.search("zoneForCountry", any_session)[0].origin
    assert (origin.time, origin.changed_later) == ("2026-03-01T10:01:00Z", True)


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--failed"], "b"),
        (["--tool", "gr*"], "d"),
        (["--tool", "shell"], "bc"),
        (["--path", "src/zones"], "a"),
        (["--path", "*.md"], ""),
    ],
)
def test_filters(cli, session, flags, names):
    found = cli("search", "_7 wrote", *flags).stdout
    assert "".join(name for name in "abcd" if f" {name}_7 wrote" in found) == names


def test_a_filter_needs_no_query(cli, session):
    assert "KeyError" in cli("search", "--failed").stdout
    assert "give a query" in cli("search", code=2).said


def append(path, records):
    with path.open("ab") as file:
        file.write(s.as_lines(records))


def test_what_the_clients_summary_replaced_is_found_and_recalled_with_no_pass(cli, session):
    assert "assistant message" not in cli("search", "as I suspected").stdout
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}
    summary = s.claude_record("sum", "b", "user", "We fixed zones.", isCompactSummary=True)
    append(session, [boundary | {"sessionId": s.SESSION}, summary])
    assert "assistant message" in cli("search", "as I suspected").stdout
    found = cli("search", "KeyError").stdout
    assert "still in the context" not in found
    assert cli("recall", found[:12]).stdout.startswith("b_0 wrote")


@pytest.mark.parametrize("client", [s.claude, s.codex])
def test_a_long_session_that_grows_is_searched_to_its_end(tmp_path, client):
    builder = s.talk(60, lines=200)
    count = len(client(builder.call("Bash", None, command="./slow").messages))
    builder.messages.pop()
    builder.call("Bash", s.log("late"), command="./slow").chat()
    records = client(builder.messages)
    path = s.write(records[:count], tmp_path / "session.jsonl")
    assert not any(hit.exact for hit in lcc.search("late_3 wrote", path))
    append(path, records[count:])
    assert lcc.search("late_3 wrote", path)[0].origin.target == "./slow"
    assert lcc.search("step0_3 wrote", path)[0].origin.calls_ago == 61


def test_another_conversation_under_the_same_name_shows_nothing_of_the_first(tmp_path):
    path = s.write(s.claude(history()), tmp_path / "session.jsonl")
    assert lcc.search("KeyError", path)
    s.write(s.claude(s.talk(40).messages), path)
    assert not lcc.search("KeyError", path)


def test_earlier_answers_of_search_are_not_found_again(cli, session):
    answer = cli("search", "KeyError").stdout
    later = s.TranscriptBuilder().call("mcp__lcc__search", answer, query="KeyError").chat()
    append(session, s.claude(later.messages, s.records_in(session.read_bytes())[-1]["uuid"], "v"))
    assert cli("search", "KeyError").stdout.count("##") == 1


def test_a_damaged_index_is_built_anew_and_gc_removes_it(cli, session, stash):
    found = cli("search", "KeyError").stdout
    (index,) = (stash.parent / "search").iterdir()
    index.write_bytes(b"damaged" * 1000)
    assert cli("search", "KeyError").stdout == found
    cli("stash", "gc", "--apply", found[:12])
    assert not index.exists()


def test_recall_of_a_path_gives_the_last_version_with_later_edits(cli, any_session):
    recalled = cli("recall", "src/zones.py")
    assert recalled.stdout == "def zoneForCountry(code):\n    return ZONES[code]\n"
    assert "with 1 later edit applied" in recalled.said
    assert lcc.recall("zones.py", lines="2", source=any_session) == b"    return ZONES[code]\n"
    assert "no call of this session read or wrote" in cli("recall", "ones.py", code=2).said


def test_recall_of_a_path_names_the_edits_that_it_cannot_apply_and_refuses_to_guess(cli):
    builder = s.talk(0).call("Write", "Done.", file_path="/a/x.py", content="old\n")
    builder.call("Write", "Done.", file_path="/a/x.py", content="one\ntwo\n")
    builder.call("Write", "No.", failed=True, file_path="/a/x.py", content="refused\n")
    builder.call("Read", "File unchanged since last read.", file_path="/a/x.py")
    builder.call("apply_patch", "Done.", input="*** Update File: /a/x.py\n-2\n+three\n")
    builder.call("Read", "other", file_path="/b/x.py")
    path = s.write(s.claude(builder.messages))
    assert "could be /b/x.py, /a/x.py" in cli("recall", "x.py", "--session", path, code=2).said
    recalled = cli("recall", "a/x.py", "--session", path)
    assert recalled.stdout == "one\ntwo\n"
    patch_id = recalled.said.split("It lacks 1 later edit; recall ")[1][:12]
    assert b"+three" in lcc.recall(patch_id)


@pytest.mark.parametrize(
    "command", ["head -1 /a/x.py", "cat /a/x.py | head -1", "sed -n 1p /a/x.py"]
)
def test_recall_of_a_path_takes_no_part_of_a_file_for_the_whole(command):
    builder = s.talk(0).call("Write", "Done.", file_path="/a/x.py", content="one\ntwo\n")
    builder.call("Bash", "one\n", command=command)
    builder.call("view", "2\ttwo\n", path="/a/x.py", view_range=[2, 2])
    assert lcc.recall("x.py", source=s.write(s.claude(builder.messages))) == b"one\ntwo\n"


def test_recall_of_a_path_keeps_a_first_column_of_numbers():
    builder = s.talk(0).call("Bash", "7\tseven\n8\teigth\n", command="cat /a/x.tsv")
    builder.call("Edit", "Done.", file_path="/a/x.tsv", old_string="gth", new_string="ght")
    path = s.write(s.claude(builder.messages))
    assert lcc.recall("x.tsv", source=path) == b"7\tseven\n8\teight\n"


def writing(content, path="/a/x.py", call_id="call_0"):
    use = c.Use(call_id, "Write", {"file_path": path, "content": content}, "Done.")
    return c.anthropic(c.Step(uses=[use]))


def test_recall_of_a_path_where_the_model_uses_one_id_for_every_call():
    window = lcc.Window(20_000)
    messages = [c.OPENING]
    for content in ("one", "two", "one"):
        messages += writing(content)
        window.fit(messages)
        assert window.call("recall", {"id": "x.py"}).endswith(f"\n{content}")


def test_what_folded_on_an_abandoned_branch_is_not_the_last_version():
    window = lcc.Window(8000, provider="recency")
    window.fit([c.OPENING, *writing("abandoned", call_id="a"), *c.messages_of(c.work(20))])
    window.fit([c.OPENING, *writing("current", call_id="b")])
    assert window.call("recall", {"id": "x.py"}).endswith("\ncurrent")
    assert "abandoned" in window.call("search", {"query": "abandoned"})


def test_recall_of_a_path_names_a_later_change_under_another_spelling():
    window = lcc.Window(20_000)
    window.fit([c.OPENING, *writing("one", "x.py", "a"), *writing("two", "/a/x.py", "b")])
    assert "changed /a/x.py, which may be the same file" in window.call("recall", {"id": "x.py"})


def test_a_long_write_that_was_waiting_at_one_search_is_known_at_the_next(tmp_path):
    builder = s.talk(60, lines=200).call("Write", "Done.", file_path="/a/x.py", content="old")
    builder.call("Write", "Done.", file_path="/a/x.py", content="new\n" * 40_000)
    records = s.claude(builder.chat().messages)
    count = next(place for place, record in enumerate(records) if "new\\nnew" in str(record)) + 1
    path = s.write(records[:count], tmp_path / "session.jsonl")
    assert lcc.recall("x.py", source=path) == b"old"
    append(path, records[count:])
    assert lcc.recall("x.py", source=path, lines="1") == b"new\n"


def test_a_lone_surrogate_in_the_models_arguments_gets_an_answer_that_can_be_sent():
    window = lcc.Window(20_000)
    window.fit([c.OPENING, *writing("one")])
    for name in ("tool", "path"):
        assert "No match" in window.call("search", {"query": "one", name: "\ud800"})
    assert window.call("recall", {"id": "\ud800"}).encode().startswith(b"Error: ")


def test_grep_gives_context_and_windows_in_a_huge_line(cli):
    huge = "x" * 5000 + " needle " + "y" * 5000 + " needle " + "z" * 5000
    (blob,) = s.ids_in(stashed(s.log("a", 9) + huge))
    lines = cli("recall", blob, "--grep", "^a_[126] ", "-C", "1").stdout.splitlines()
    assert [line[:3] for line in lines] == ["1-a", "2:a", "3:a", "4-a", "--", "6-a", "7:a", "8-a"]
    window = cli("recall", blob, "--grep", "needle").stdout
    assert window.startswith("10:…xxx")
    assert window.count("x needle y") == window.count("y needle z") == 1
    assert len(window) < 900
    loop = lcc.Window(9000)
    loop.fit([{"role": "user", "content": f"Read it with lcc recall {blob}"}])
    assert "\n3-a_2" in loop.call("recall", {"id": blob, "grep": "^a_4 "}).join("\n\n")


def test_an_id_with_a_wrong_digit_gets_a_suggestion(cli):
    (blob,) = s.ids_in(stashed(s.log("a")))
    wrong = blob[:5] + ("0" if blob[5] != "0" else "1") + blob[6:]
    assert f"Did you mean {blob}?" in cli("recall", wrong, code=2).said
    assert "Did you mean" not in cli("recall", "a4685c71f6e6", code=2).said


def test_recall_of_a_path_follows_patches():
    added = "*** Add File: lib/x.py\n+one\n+\n+two\n*** Add File: y.py\n+other\n*** End Patch"
    updated = "*** Update File: lib/x.py\n@@ top\n one\n+half\n@@\n-two\n+three\n*** End Patch"
    builder = s.talk(0).call("apply_patch", "Done.", input=added)
    session = s.as_lines(s.codex(builder.call("apply_patch", "Done.", input=updated).messages))
    assert lcc.recall("x.py", source=session) == b"one\nhalf\n\nthree\n"
    assert lcc.recall("y.py", source=session) == b"other\n"
