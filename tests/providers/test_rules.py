"""The three modes of `rules`."""

from pathlib import Path

import lcc
import sessions as s


def gone(builder, **options):
    small = lcc.compact(builder.chat().messages, provider="rules", **{"reduce": 1} | options)
    return ["lcc recall" in text for text in s.outputs(small.messages)]


def numbered(text):
    return "".join(f"{n:6}\t{line}\n" for n, line in enumerate(text.splitlines(), 1))


def test_lossless_takes_only_what_a_later_output_holds():
    builder = s.talk(0)
    for text in (s.log("a"), s.log("b", 20), s.log("c")[3:], s.log("a"), s.log("b"), s.log("c")):
        builder.call("Bash", text)
    assert gone(builder, rules_mode="lossless") == [True, True, False, False, False, False]


def test_lossless_ignores_codex_headers_but_not_failure():
    builder = s.talk(0)
    for chunk, failed in (("a", True), ("b", False), ("c", False), ("d", True)):
        header = f"Chunk ID: {chunk}\nWall time: 0.1 seconds\nOutput:\n"
        builder.call("Bash", header + s.log("other" if chunk == "d" else "same"), failed=failed)
    assert gone(builder, rules_mode="lossless") == [False, True, False, False]


def test_a_duplicate_leads_to_the_content_after_its_twin_has_left():
    builder = s.talk(0).call("Bash", s.log("a")).call("Bash", s.log("a")).chat()
    first = lcc.compact(builder.messages, rules_mode="lossless")
    second = lcc.compact(first.content, provider="rules", reduce=1)
    assert list(map(lcc.recall, s.ids_in(second.content))) == [s.log("a").encode()] * 2


def test_recoverable_takes_reads_that_the_disk_still_matches():
    builder = s.talk(0)
    for name, on_disk in (("same", s.log("same")), ("changed", s.log("new")), ("missing", None)):
        if on_disk:
            Path(name).write_text(on_disk)
        builder.call("Read", numbered(s.log(name)), file_path=str(Path(name).resolve()))
    builder.call(
        "Bash", s.log("same", 30), command=f"head -n 30 {Path('same').resolve().as_posix()}"
    )
    assert gone(builder, rules_mode="recoverable") == [True, False, False, True]


def test_stashed_takes_superseded_reads_then_files_left_alone():
    def builder():
        talk = s.talk(0).call("Read", s.log("edited"), file_path="/edited.py")
        talk.call("Read", s.log("alone"), file_path="/alone.py").chat(20)
        talk.call("Read", s.log("stale"), file_path="/twice.py")
        talk.call("Read", s.log("fresh"), file_path="/twice.py")
        return talk.call("Edit", "ok", file_path="/edited.py")

    assert gone(builder(), reduce=0.15) == [False, False, True, False, False]
    assert gone(builder(), reduce=0.35) == [False, True, True, False, False]


def test_an_unchanged_notice_does_not_supersede_the_read_that_it_points_to():
    builder = s.talk(1).call("Read", s.log("file"), file_path="/a.py")
    builder.call("Read", "File unchanged since last read.", file_path="/a.py")
    assert gone(builder, reduce=0.2) == [True, False, False]
