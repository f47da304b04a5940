"""What the host relies on in each kind of plugin, as tests that pytest collects from a subclass."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from lcc._analysis.explain import explain
from lcc._core.contracts import Stash
from lcc._core.errors import InputError
from lcc._core.jsontext import to_json
from lcc._core.model import Block, Content, Copy
from lcc._core.reports.passes import PassReport
from lcc._core.result import Result
from lcc._core.source import Source
from lcc._core.stubs import digest_of
from lcc._pass import compact as run
from lcc._pass.check import read_back
from lcc._pass.restore import restore
from lcc._plugins.host import Host
from lcc._plugins.readers import Reading, read_with
from lcc._plugins.reporters import render
from lcc._plugins.settings import Settings
from lcc._stash.store import Store
from lcc.testing._builder import TranscriptBuilder

_HOSTILE = "<script>alert(1)</script> \x1b[2J"


def _host(folder: Path, *named: str, **settings: Any) -> Host:
    places: dict[str, Any] = {"data_dir": str(folder / "data"), "stash_dir": str(folder / "stash")}
    return Host(Settings(**places | settings)).with_named(named)


def _conversation() -> TranscriptBuilder:
    """Return a conversation with long logs, hostile commands, and a duplicate of odd characters."""
    builder = TranscriptBuilder().user("Find out why the import job stalls.")
    for step in range(6):
        log = ""
        for number in range(80):
            log += f"job_{step}_{number} finished batch {number * 7919} in {number} ms\n"
        if step % 2:
            log += log
        builder.call("Bash", log, command=f"cat {step}.log # {_HOSTILE}")
    odd_characters = "ошибка 错误 \ud83d \u2028 \x0c\r\n" * 60
    builder.call("Bash", odd_characters, command="locale")
    builder.call("Bash", odd_characters, command="locale")
    return builder.chat()


def _compact(host: Host, data: bytes) -> Result[PassReport]:
    return run.compact(host, Source(data=data), "test", goal="import job")


def _contents(blocks: Iterable[Block]) -> list[Content]:
    return [block.content for block in blocks]


class ProviderContract:
    """A remote provider is named by these tests, so point it at a server of your own."""

    name: str

    def _run(self, folder: Path, builder: TranscriptBuilder) -> Result[PassReport]:
        host = _host(folder, self.name, provider=self.name)
        return _compact(host, to_json(builder.messages).encode())

    def test_it_removes_something_and_all_of_it_comes_back(self, tmp_path: Path) -> None:
        result = self._run(tmp_path, _conversation())
        assert result.report.provider == self.name
        assert not result.report.degraded, result.report.degradation_reason
        assert result.report.tokens_after < result.report.tokens_before
        restored = restore(Store(_host(tmp_path)), Source(data=result.content), "test")
        assert restored.messages == _conversation().messages

    def test_it_copes_with_no_candidates(self, tmp_path: Path) -> None:
        builder = TranscriptBuilder().user("Hello.")
        assert self._run(tmp_path, builder).messages == builder.messages

    def test_a_local_one_gives_the_same_stubs_twice(self, tmp_path: Path) -> None:
        first = self._run(tmp_path, _conversation())
        second = self._run(tmp_path, _conversation())
        assert first.report.network or first.content == second.content


class ReaderContract:
    name: str
    sample: bytes
    """An input of your format, with an output of a few hundred characters that may leave."""

    def _read(self, folder: Path, data: bytes) -> Reading | None:
        host = _host(folder)
        reader = host.plugins.load("reader", self.name)
        return read_with(host, reader, Source(data=data), forced=False)

    def test_it_passes_over_other_formats(self, tmp_path: Path) -> None:
        assert self._read(tmp_path, b'{"no reader": "knows this"}\n{"or": "this"}\n') is None

    def test_it_writes_edits_back_and_keeps_the_original(self, tmp_path: Path) -> None:
        reading = self._read(tmp_path, self.sample)
        assert reading, "the reader does not recognise its sample"
        blocks = reading.transcript.blocks
        editable = [block for block in blocks if block.kind in ("output", "text")]
        longest = max(editable, key=lambda block: len(block.text))

        # The edited copy comes first, to show that rendering it changes nothing in the document.
        edited = read_back(reading, reading.render({longest.id: "· ошибка"}, Copy())).blocks
        unedited = read_back(reading, reading.render({}, Copy())).blocks

        expected = _contents(blocks)
        assert _contents(unedited) == expected
        expected[longest.id] = "· ошибка"
        assert _contents(edited) == expected

    def test_a_cut_input_is_read_passed_over_or_refused_clearly(self, tmp_path: Path) -> None:
        for eighths in range(1, 8):
            try:
                reading = self._read(tmp_path, self.sample[: len(self.sample) * eighths // 8])
            except InputError as error:
                assert str(error)
            else:
                assert reading is None or reading.transcript.blocks


class StashContract:
    def open(self, folder: Path) -> Stash:
        """Open your stash. The same `folder` must give the same one, and a new one an empty one."""
        location = self.location(folder)
        scheme, separator, _ = location.partition("://")
        plugin = _host(folder).plugins.load("stash", scheme if separator else "files")
        stash: Stash = plugin.call(
            "lcc_open_stash", location=location, settings=plugin.info.settings
        )
        return stash

    def location(self, folder: Path) -> str:
        """Override this for an installed plugin, or else `open`."""
        raise NotImplementedError

    def _filled(self, folder: Path) -> tuple[Stash, dict[str, bytes]]:
        """Store three blobs, and return the stash, opened anew, and the blobs."""
        contents = (b"\x00\xff\r\n", "ошибка".encode(), bytes(range(256)) * 5000)
        blobs = {digest_of(data): data for data in contents}
        self.open(folder).put(blobs)
        return self.open(folder), blobs

    def test_an_empty_stash_has_nothing(self, tmp_path: Path) -> None:
        stash = self.open(tmp_path)
        assert not stash.get(["0" * 64])
        assert not list(stash.match(["0" * 12]))
        assert not list(stash.entries())

    def test_blobs_come_back_exactly_after_reopening(self, tmp_path: Path) -> None:
        stash, blobs = self._filled(tmp_path)
        assert dict(stash.get([*blobs, "0" * 64])) == blobs

    def test_prefixes_find_every_match(self, tmp_path: Path) -> None:
        stash, blobs = self._filled(tmp_path)
        first, second, _ = blobs
        twin = first[:12] + "0" * 52
        stash.put({twin: b"x"})
        assert set(stash.match([first[:12], second, "f" * 20])) == {first, twin, second}

    def test_putting_again_heals_a_damaged_blob(self, tmp_path: Path) -> None:
        stash, blobs = self._filled(tmp_path)
        stash.put({digest: data[::-1] for digest, data in blobs.items()})
        stash.put(blobs)
        assert dict(stash.get(blobs)) == blobs

    def test_entries_give_sizes_and_times(self, tmp_path: Path) -> None:
        stash, blobs = self._filled(tmp_path)
        entries = list(stash.entries())
        assert {entry.digest for entry in entries} == set(blobs)
        for entry in entries:
            assert entry.size == len(blobs[entry.digest])
            assert abs(entry.stored_at - time.time()) < 3600

    def test_delete_takes_only_what_is_named(self, tmp_path: Path) -> None:
        stash, blobs = self._filled(tmp_path)
        first, *others = blobs
        stash.delete([first, "0" * 64])
        assert set(stash.get(blobs)) == set(others)


class ReporterContract:
    name: str

    def _rendered(self, folder: Path) -> list[str]:
        """Render a pass, its explanation, and a pass with a hostile notice."""
        report = _compact(_host(folder), to_json(_conversation().messages).encode()).report
        with_notice = replace(report, decisions=(), notices=(_HOSTILE,))
        texts = []
        for shown in (report, explain(report, "all"), with_notice):
            texts.append(render(_host(folder), shown, self.name))
        return texts

    def test_it_renders_a_pass_as_text_that_encodes(self, tmp_path: Path) -> None:
        for text in self._rendered(tmp_path):
            assert text.encode()

    def test_session_text_stays_text(self, tmp_path: Path) -> None:
        for text in self._rendered(tmp_path):
            assert "\x1b[2J" not in text
            is_markup = text.lstrip().startswith(("<", "#"))
            if is_markup:
                assert "<script>alert" not in text
