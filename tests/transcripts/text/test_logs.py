"""Logs: what stays of them, a ceiling that holds, and files as people save them."""

import random
import re
from pathlib import Path

import pytest

import lcc
import sessions as s

WHY = "why did the build fail"
CAUSE = "main.c:(.text+0xa): undefined reference to `crc32'"
RED = "\x1b[31m"
PLAIN = "\x1b[0m"


def building(count, start=0):
    return [f"[{n}/900] Building CXX object src/unit_{n}.o" for n in range(start, start + count)]


def build_log(*special):
    lines = [*building(300), "FAILED: app", CAUSE, *special, *building(400, 300), "build stopped."]
    return "\n".join(lines) + "\n"


def shrunk(data, goal=WHY, max_tokens=400, **options):
    """Makes a pass, and checks that it met its ceiling and can be undone."""
    data = data.encode() if isinstance(data, str) else data
    result = lcc.compact(data, goal=goal, max_tokens=max_tokens, **options)
    assert result.report.target_met and result.report.tokens_after <= max_tokens
    assert lcc.restore(result.content).content == data
    return result


@pytest.mark.parametrize("goal", [WHY, "", "quokka"])
def test_a_failure_outlasts_lines_that_have_the_goals_words(goal):
    assert f"FAILED: app\n{CAUSE}\n" in shrunk(build_log(), goal).text


def test_a_log_needs_neither_goal_nor_ceiling():
    result = lcc.compact(build_log().encode())
    assert result.report.target_met and CAUSE in result.text


def test_a_goal_steers_away_from_the_failure():
    log = "\n".join([*building(200, 1000), "Using zlib 1.3.1", *building(200, 2000), build_log()])
    assert "zlib" not in shrunk(log, max_tokens=200).text
    assert "Using zlib 1.3.1" in shrunk(log, "which zlib is in use?", max_tokens=200).text


def test_a_goal_chooses_among_failures():
    lines = building(60)
    for name in ("upload", "export", "search", "mailer", "billing", "themes"):
        lines += [f"error: the {name} step is out of {name[::-1]}", *building(60)]
    log = "\n".join(lines)
    assert "upload" not in shrunk(log, max_tokens=200).text
    assert "upload" in shrunk(log, "why did the upload fail", max_tokens=200).text


def test_colours_hide_no_failure():
    lines = [f"test_a.py::test_error_page[{n}] \x1b[32mPASSED{PLAIN}" for n in range(600)]
    for n in (70, 300, 450):
        lines[n] = f"test_a.py::test_price_{n} \x1b[1mFAILED{PLAIN}"
    assert shrunk("\n".join(lines), max_tokens=600).text.count("FAILED") == 3


@pytest.mark.parametrize(
    "harmless",
    [
        "cc -Werror -c src/error.c",
        "Suite finished with 0 errors, failures: 0",
        "  ✓ reports an error: the file is missing",
        'request done {"error": null}',
    ],
)
def test_a_word_of_failure_alone_is_no_failure(harmless):
    log = "\n".join([*building(200, 1000), harmless, *building(200, 2000), build_log()])
    assert harmless not in shrunk(log, max_tokens=600).text


@pytest.mark.parametrize("shape", ["\n", " ", "\\n"])
def test_a_rare_failure_outlasts_a_routine_one(shape):
    draw = random.Random(1)
    lines = []
    for n in range(1500):
        user = draw.choice(("ana", "bo", "cy", "dee", "eli", "fay"))
        lines.append(f"10:00:{n % 60:02} INFO served /items/{n} in {n % 97} ms")
        if n % 25 == 0:
            lines.append(f"10:00:{n % 60:02} ERROR mail to {user} timed out")
    lines.insert(400, "10:00:07 FATAL no space left on device")
    assert "no space left" in shrunk(shape.join(lines), "").text


@pytest.mark.parametrize(
    "tag",
    ["", "[info] ", "web-1  | ", "10:00:07 [build] ", "[  12.345678] ", "job\tstep\t10:00:07Z "],
)
def test_a_tag_before_each_line_hides_no_traceback(tag):
    frames = [f"    in {name}" for name in "abcdefghijklmnopqrstuvwxyz"]
    passed = "✓ reports an error: the file is missing"
    lines = [*building(99), passed, *building(99), "error boom", *frames, *building(400)]
    small = shrunk("".join(f"{tag}{line}\n" for line in lines), max_tokens=800).text
    assert all(f"{frame}\n" in small for frame in frames) and passed not in small


def test_what_precedes_a_bad_exit_outlasts_the_clean_up():
    cause = "Line 12 is longer than the style allows"
    lines = [*building(200), cause, "lint exited with code 2"]
    lines += [f"Uploading cache part {n} of the workspace" for n in range(200)]
    assert cause in shrunk("\n".join(lines), max_tokens=200).text


def test_json_lines_with_a_level_are_a_log():
    records = [{"level": "info", "msg": f"job {n} done", "error": None} for n in range(400)]
    records[100] = {"level": "error", "msg": "card declined"}
    assert "card declined" in shrunk(s.as_lines(records)).text
    with pytest.raises(lcc.InputError, match="no reader"):
        lcc.compact(s.as_lines([{"level": 1, "role": "robot", "said": "hi"}]))


SHAPES = {
    "an underline": lambda log: f"    x = f(y)\n        ~~~~^^^\n  ~~~~~\n{log}",
    "a table": lambda log: f"+----+----+\n| a  | b  |\n+----+----+\n{log}",
    "all indented": lambda log: re.sub("(?m)^", "    ", log),
    "CR": lambda log: log.replace("\n", "\r"),
    "CR, and one LF": lambda log: log.replace("\n", "\r") + "\n",
    "one line": lambda log: log.replace("\n", " "),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_shape_makes_a_log_one_block(shape):
    log = SHAPES[shape](build_log())
    assert "undefined reference" in shrunk(log).text
    by_runs = lcc.compact(log.encode(), provider="recency", reduce=0.1)
    assert 0.09 < by_runs.report.reduction < 0.15


def test_a_block_larger_than_the_room_is_split_by_the_goal():
    rows = "".join(f"| town {n} | {n * 31} |\n" for n in range(500))
    table = f"| Town | People |\n| --- | --- |\n{rows}| Ulverby | 77 |\n{rows}"
    page = f"# Towns\n\nAll of them.\n\n## Sizes\n\n{table}\n## Sources\n\nA census.\n"
    assert "| Ulverby | 77 |" in shrunk(page, "How large is Ulverby?").text


@pytest.mark.parametrize("provider", ["mechanical", "recency", "random"])
@pytest.mark.parametrize("ceiling", [40, 150, 900])
def test_a_ceiling_holds_for_one_line_with_no_spaces(provider, ceiling):
    line = random.Random(0).randbytes(20_000).hex()
    assert shrunk(line, provider=provider, max_tokens=ceiling).report.tokens_after > ceiling / 4


def test_a_stub_within_a_line_says_how_to_recall_it(cli):
    line = build_log().replace("\n", " ")
    small = shrunk(line).text

    def recalled(found):
        return cli("recall", found[1], "--lines", found[2]).stdout

    assert re.sub(r"\[removed: [^]]+ recall (\w+) --lines ([\d:-]+)\]", recalled, small) == line
    quoting = f"It says {re.findall(r'.removed.*?]', small)[-1]} here.\n"
    assert lcc.restore(quoting.encode(), mode="blocks").text == quoting


@pytest.mark.parametrize("shape", ["CR", "one line", "a table"])
def test_a_second_pass_and_an_edit_restore(stash, shape):
    log = SHAPES[shape](build_log())
    smaller = lcc.compact(shrunk(log, max_tokens=1500).content, max_tokens=300)
    assert smaller.report.target_met and len(list(stash.iterdir())) == 1
    assert lcc.restore(smaller.content + b"more").text == log + "more"


def test_stubs_with_a_few_characters_between_them_restore():
    line = build_log().replace("\n", " ")
    blob = s.ids_in(shrunk(line).text)[0]
    stubs = f"[removed: 1 line, 100 B · lcc recall {blob} --lines 1-1:100]{line[100:103]}"
    stubs += f"[removed: 1 line, 100 B · lcc recall {blob} --lines 1:104-1:203]"
    assert lcc.restore(stubs.encode()).text == line[:203]


def test_texts_that_lack_a_last_line_end_restore_when_joined():
    lines = [build_log(name).replace("\n", " ") for name in ("one", "two")]
    assert lcc.restore(b"".join(shrunk(line).content for line in lines)).text == "".join(lines)
    quoting = f"It says {re.findall(r'.removed.*?]', shrunk(lines[0]).text)[0]} here.\n"
    assert lcc.restore(quoting.encode(), mode="blocks").text == quoting


def test_an_estimate_just_under_the_ceiling_is_not_trusted():
    data = build_log().encode()
    before = lcc.compact(data, dry_run=True).report
    assert before.token_count_method == "approximate"
    small = shrunk(data, max_tokens=before.tokens_before + 1)
    assert small.report.tokens_after < 0.93 * before.tokens_before
    assert lcc.compact(small.content, max_tokens=before.tokens_before + 1).content == small.content


def test_keep_regex_protects_a_line_of_a_log_and_not_its_neighbours():
    small = shrunk(build_log(), max_tokens=450, keep_regex=[r"unit_\d00\.o"]).text
    assert all(f"unit_{n}00.o" in small for n in range(1, 7)) and CAUSE in small


ACCENTED = "error: le fichier café.h est introuvable"
SAVED = {
    "Latin-1": lambda log: log.encode("latin-1"),
    "one stray byte": lambda log: b"\xe9 \xed\xb3\xa9\n" + log.encode(),
    "PowerShell": lambda log: b"\xff\xfe" + log.replace("\n", "\r\n").encode("utf-16le"),
    "UTF-16 BE": lambda log: b"\xfe\xff" + log.encode("utf-16be"),
    "BOM and CRLF": lambda log: log.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": lambda log: log.replace("\n", "\r").encode(),
    "NULs": lambda log: b"\0" * 5000 + log.encode().replace(b"unit_7.o", b"\0"),
    "colours": lambda log: log.replace("error:", f"{RED}error:{PLAIN}").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_log_as_people_save_it_works_as_a_clean_one(cli, form):
    data = SAVED[form](build_log(ACCENTED).replace("unit_40.o", "crème.o"))
    Path("build.log").write_bytes(data)
    cli("compact", "build.log", "--max-tokens", 400, "-o", "short.log")
    piped = cli("compact", "-", "--max-tokens", 400, stdin=data).stdout_bytes
    assert piped == Path("short.log").read_bytes()
    assert cli("restore", "-", stdin=piped).stdout_bytes == data
    cli("restore", "short.log", "-o", "whole.log")
    assert Path("whole.log").read_bytes() == data

    small = shrunk(data).text
    assert CAUSE in small and "le fichier café.h" in small and "crème" not in small
    assert "crème" in shrunk(data, "Crème").text
    blob, number, line = cli("search", "crème", "--session", "short.log").stdout.split(":")
    assert line == " [40/900] Building CXX object src/crème.o\n"
    assert lcc.recall(blob, lines=number).strip().startswith(b"[40/900] Building")
    assert lcc.recall(blob, grep="crème").startswith(f"{number}:[40/900]".encode())


def test_the_line_of_a_stray_byte_is_named_with_any_line_end():
    data = build_log(ACCENTED).replace("\n", "\r").encode("latin-1")
    assert "from line 303 on" in shrunk(data).report.notices[0]


def test_damaged_utf_16_is_refused_also_if_it_is_forced():
    data = ("\x01a" * 900 + build_log()).encode("utf-16") + b"\xe9"
    with pytest.raises(lcc.InputError, match="damaged UTF-16"):
        lcc.compact(data, mode="blocks")


def test_stray_bytes_are_named_and_recalled_as_they_were():
    data = build_log(ACCENTED).encode("latin-1")
    result = shrunk(data)
    assert "not UTF-8, from line 303 on" in result.report.notices[0]
    assert lcc.recall(s.ids_in(result.text)[0]) == data


@pytest.mark.parametrize("encoding", ["utf-16le", "utf-16be", "utf-32"])
def test_an_encoding_that_cannot_be_told_is_refused(encoding):
    with pytest.raises(lcc.InputError, match="Save it as UTF-8"):
        lcc.compact(build_log().encode(encoding))


@pytest.mark.parametrize("form", ["Latin-1", "PowerShell"])
def test_upkeep_sees_the_stubs_and_the_original_in_any_encoding(cli, stash, form):
    Path("build.log").write_bytes(SAVED[form](build_log(ACCENTED)))
    cli("compact", "build.log", "--max-tokens", 400, "-o", "short.log")
    (blob,) = stash.iterdir()
    cli("stash", "gc", blob.name, "--apply")
    blob.unlink()
    cli("stash", "repair")
    assert blob.exists()


def test_a_very_long_log_is_screened_and_counted_by_a_sample():
    lines = building(100_000)
    lines.insert(30_000, CAUSE)
    lines.insert(60_000, "Using zlib 1.3.1")
    result = shrunk("\n".join(lines), "zlib", max_tokens=1000)
    assert CAUSE in result.text and "Using zlib" in result.text
    small = lcc.compact("\n".join(lines[::100]).encode(), dry_run=True).report
    assert result.report.tokens_before == pytest.approx(100 * small.tokens_before, rel=0.02)
