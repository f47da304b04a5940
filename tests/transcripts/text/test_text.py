"""Plain text, Markdown and logs."""

import json

import pytest

import lcc
import sessions as s

FILLER = {
    "en": "Paragraph {n} is about gardens, soil, rain and the slow growth of hedges in spring. ",
    "ru": "Абзац {n} рассказывает про сады, почву, дожди и медленный рост живых изгородей весной. ",
    "zh": "第{n}段讲的是花园、土壤、雨水以及春天树篱缓慢生长的情况，还有各种花草。",
}
FACTS = {
    "en": ("When do the certificates expire?", "The certificate expires on the ninth of March."),
    "ru": ("Когда истекают сертификаты?", "Срок сертификата истекает девятого марта."),
    "zh": ("证书什么时候过期", "服务器证书将在三月九日过期。"),
}


def prose(language, *special, count=20):
    paragraphs = [FILLER[language].format(n=n) * 3 for n in range(count)]
    return "\n\n".join([*paragraphs[:2], *special, *paragraphs[2:]]) + "\n"


@pytest.mark.parametrize("language", FILLER)
def test_text_is_ranked_against_the_goal_in_any_language(language):
    goal, fact = FACTS[language]
    result = lcc.compact(prose(language, fact * 4).encode(), goal=goal, reduce=0.8)
    assert result.report.provider == "mechanical"
    assert result.report.reduction > 0.7
    assert fact in result.text


def test_with_no_goal_only_repeats_go(cli):
    text = prose("en", count=4)
    result = cli("compact", "-", stdin=text + "\n" + text)
    assert "only repeats are removed" in result.said
    assert result.stdout.startswith(text)
    assert len(s.ids_in(result.stdout)) == 1


def test_a_log_without_blank_lines_is_divided_and_a_traceback_is_not():
    frames = "".join(f'  File "app/step_{n}.py", line {n}, in run\n    go()\n' for n in range(40))
    trace = f"Traceback (most recent call last):\n{frames}TimeoutError: upstream stalled\n"
    small = lcc.compact((s.log("a", 99) + trace + s.log("b", 99)).encode(), goal="TimeoutError")
    assert trace in small.text
    assert small.report.worth_it


@pytest.mark.parametrize("seed", range(6))
def test_code_and_tables_stay_or_go_whole(seed, monkeypatch):
    monkeypatch.setenv("LCC_RANDOM_SEED", str(seed))
    code = f"````python\n{s.log('code')}\n```\n\n{s.log('more')}````"
    table = "a | b\n--|--\n" + "".join(f"cell {n} | value {n * 31}\n" for n in range(99))
    small = lcc.compact(prose("en", code, table).encode(), provider="random").text
    for whole, marks in ((code, ("code_0", "more_39")), (table, ("cell 0", "cell 98"))):
        assert whole in small or not any(mark in small for mark in marks)


def test_at_most_eight_blocks_that_kept_ones_refer_to_come_back():
    notes = [f"[^n{n}]: " + FILLER["en"].format(n=100 + n) * 3 for n in range(12)]
    fact = "Certificates expire." + "".join(f"[^n{n}]" for n in range(12))
    small = lcc.compact(prose("en", fact, *notes).encode(), goal="certificates", reduce=1).text
    assert sum(note in small for note in notes) == 8


def test_keep_regex_protects_a_passage_and_not_the_whole_text():
    text = prose("en", "Certificates expire.").encode()
    small = lcc.compact(text, goal="certificates", reduce=1, keep_regex=["Paragraph 7 "]).text
    assert "Paragraph 7 " in small and "Paragraph 8 " not in small


def test_a_windows_file_comes_back_byte_for_byte_also_after_growing(cli):
    data = b"\xef\xbb\xbf" + prose("ru", FACTS["ru"][1]).replace("\n", "\r\n").encode()
    small = cli("compact", "-", "-q", FACTS["ru"][0], stdin=data).stdout_bytes
    assert len(small) < 0.6 * len(data)
    assert cli("restore", "-", stdin=small).stdout_bytes == data
    assert cli("restore", "-", stdin=small + b"more\r\n").stdout_bytes == data + b"more\r\n"


def test_mode_forces_the_reading(cli):
    lines = s.as_lines({"level": "info", "row": n % 3} for n in range(200))
    assert s.ids_in(cli("compact", "-", "--mode", "blocks", stdin=lines).stdout)
    assert "no reader" in cli("compact", "-", "--mode", "tool-calls", stdin="notes", code=2).said


def test_prose_that_quotes_a_record_is_text():
    record = json.dumps(s.claude(s.talk().messages)[0])
    assert lcc.compact(f"# Format\n\n```\n{record}\n```\n".encode()).report.format == "text"


def test_edits_to_a_compacted_text_survive_a_second_pass_and_restore(stash):
    text = prose("en", "Certificates expire.")
    small = lcc.compact(text.encode(), goal="certificates", reduce=0.3).text
    edited = "# A new title\n\n" + small.replace("Paragraph 19", "Part 19", 1)
    smaller = lcc.compact(edited.encode(), goal="certificates")
    assert not any(s.ids_in(blob.read_bytes()) for blob in stash.iterdir())
    expected = "# A new title\n\n" + text.replace("Paragraph 19", "Part 19", 1)
    assert lcc.restore(edited.encode()).text == lcc.restore(smaller.content).text == expected


def test_a_text_that_quotes_a_real_stub_keeps_it():
    small = lcc.compact(prose("en", "Certificates expire.").encode(), goal="certificates").text
    quoting = prose("ru", next(line for line in small.split("\n") if s.ids_in(line))).encode()
    assert (
        lcc.restore(lcc.compact(quoting, provider="recency", reduce=0.1).content).content == quoting
    )


def test_in_a_log_an_error_outlasts_routine_lines_though_it_lacks_the_goals_words():
    routine = [f"INFO compiling unit_{n}.o\n" for n in range(600)]
    error = "ld: undefined reference to `crc32'\n"
    log = "".join(["Configuring link options\n", *routine[:99], error, *routine[99:]])
    assert error in lcc.compact(log.encode(), goal="why the link step fails", reduce=0.8).text


@pytest.mark.parametrize("between", [b"", b"\n"])
def test_a_text_that_left_whole_comes_back_after_growing(between):
    early, late = s.log("early").encode(), between + s.log("late").encode()
    grown = lcc.compact(early, provider="recency", reduce=1).content + late
    again = lcc.compact(grown, provider="recency")
    assert lcc.restore(grown).content == lcc.restore(again.content).content == early + late
