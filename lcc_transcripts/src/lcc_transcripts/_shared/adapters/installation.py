"""Install an adapter as one file, remove it, and check it for `lcc doctor`."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lcc import InputError, LccError
from lcc.plugin import Finding, Status, digest_of, write_whole
from lcc_transcripts._shared.programs import find_program, run_program
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_str

if TYPE_CHECKING:
    from lcc.plugin import Services

_HEADER = "// Written by `lcc setup`, which overwrites any change.\n"
_SHARED_SOURCE = Path(__file__).with_name("adapter.mjs")
_IMPORT_OF_SHARED = re.compile(r'^import \{[^}]*\} from "[./]*_shared/adapters/adapter.mjs";', re.M)
_SETUP_LINE = re.compile(r"^const SETUP = (.*);$", re.M)
_TIMEOUT_SECONDS = 60
_LONGEST_TIMEOUT = 3600


@dataclass(frozen=True)
class Installation:
    name: str
    """That of the client plugin, and of the client's program."""
    title: str
    kind: str
    """The client's word for an adapter."""
    source: Path
    target: Path
    oldest_version: tuple[int, ...]
    after_removal: str
    """What becomes of the sessions that have had a pass."""

    def set_up(self, services: Services, options: Sequence[str], remove: bool) -> Iterator[str]:
        """Install or remove the adapter, and yield a sentence for each change."""
        if remove:
            if self._installed_text() is not None:
                self.target.unlink()
                yield f"Removed {self.target}. {self.after_removal}"
            return
        timeout = self._timeout_in(options)
        version = self._check_version()
        services.check_options()
        text = self._text(services, services.executable(), timeout)
        if text == self._installed_text():
            return
        self.target.parent.mkdir(parents=True, exist_ok=True)
        write_whole(self.target, text.encode())
        yield f"Installed lcc's {self.kind} for {self.title} as {self.target}."
        if version:
            yield f"From its next start, {self.title} makes room with no summary."
        else:
            yield f"`{self.name}` is not on PATH, so its version was not checked."

    def follow_upgrade(self, services: Services) -> None:
        """Write the adapter anew if it runs this `lcc`, and is from another version of it."""
        with suppress(LccError, OSError):  # `lcc doctor` says what is wrong
            setup = _setup_in(self._installed_text() or "")
            if not setup or setup.get("edition") == self._edition(services):
                return
            command = services.executable()
            if setup.get("command") == command:
                text = self._text(services, command, self._timeout_in(()))
                write_whole(self.target, text.encode())

    def check(self, services: Services) -> list[Finding]:
        try:
            version = self._check_version()
        except LccError as error:
            # An old version is no fault of lcc's unless lcc is set up for it.
            status = Status.FIX if self.target.exists() else Status.NOTE
            return [Finding(status, self.title, str(error))]
        if version:
            program = Finding(Status.OK, self.title, version)
        else:
            program = Finding(Status.NOTE, self.title, "not on PATH")
        if not (version or self.target.exists()):
            return [program]
        status, text = self._check_adapter(services)
        return [program, Finding(status, f"Its {self.kind}", text)]

    def _check_adapter(self, services: Services) -> tuple[Status, str]:
        remedy = f"`lcc setup {self.name}`"
        text = self._installed_text()
        if text is None:
            return Status.NOTE, f"not installed; {remedy} keeps the summary away"
        setup = _setup_in(text)
        command = as_str(setup.get("command"))
        if command and not shutil.which(command):
            return Status.FIX, f"it runs `{command}`, which cannot be found; run {remedy}"
        if text != self._text(services, command, as_count(setup.get("timeout"))):
            return Status.FIX, f"it was changed, or is from another version of lcc; run {remedy}"
        return Status.OK, f"installed, and runs {command}"

    def _check_version(self) -> str:
        """Return the client's version, or nothing if it is not on PATH. Raises if it is too old."""
        if not find_program(self.name):
            return ""
        printed = run_program(self.name, "--version")
        found = re.search(r"(\d+)\.(\d+)\.(\d+)", printed)
        if not found:
            raise LccError(f"`{self.name} --version` gave no version")
        version = tuple(map(int, found.groups()))
        if version < self.oldest_version and any(version):  # a build from source is 0.0.0
            oldest = ".".join(map(str, self.oldest_version))
            raise LccError(f"{self.title} {found[0]} is older than {oldest}; update it")
        return found[0]

    def _installed_text(self) -> str | None:
        """Return the adapter as it is installed. Raises if the file is someone else's."""
        try:
            text = self.target.read_text("utf-8", errors="replace")  # git may have given it CRLF
        except FileNotFoundError:
            return None
        if not text.startswith(_HEADER):
            raise LccError(f"{self.target} was not written by lcc; move it away first")
        return text

    def _timeout_in(self, options: Sequence[str]) -> int:
        """Return the timeout that the options give, or else the one that is installed."""
        timeout = as_count(_setup_in(self._installed_text() or "").get("timeout"))
        for option in options:
            key, _, value = option.partition("=")
            if key != "timeout":
                raise InputError(
                    f"the only option is timeout=SECONDS, and not {key}; "
                    "lcc's own settings go in its config.toml"
                )
            if not (value.isdecimal() and 0 < float(value) <= _LONGEST_TIMEOUT):
                raise InputError(f"timeout is {value!r}; give 1 to {_LONGEST_TIMEOUT} seconds")
            timeout = int(value)
        return timeout or _TIMEOUT_SECONDS

    def _text(self, services: Services, command: str, timeout: int) -> str:
        """Return the adapter with the shared module in it, since the clients load single files."""
        setup = {
            "client": self.name,
            "title": self.title,
            "command": command,
            "timeout": timeout,
            "file": str(self.target),
            "edition": self._edition(services),
            # With these at hand, the client need not wait for lcc as it starts.
            "tools": _tools(services),
        }
        shared = re.sub(r"(?m)^export ", "", _SHARED_SOURCE.read_text("utf-8"))
        shared = _SETUP_LINE.sub(lambda _: f"const SETUP = {json.dumps(setup)};", shared)
        return _HEADER + _IMPORT_OF_SHARED.sub(lambda _: shared, self.source.read_text("utf-8"))

    def _edition(self, services: Services) -> str:
        """Return a digest of what the adapter is made from. A version's number may not change."""
        sources = [path.read_text("utf-8") for path in (_SHARED_SOURCE, self.source)]
        return digest_of(json.dumps([sources, _tools(services)]).encode())[:12]


def _tools(services: Services) -> list[Record]:
    return [tool._asdict() for tool in services.start_session()]


def _setup_in(text: str) -> Record:
    found = _SETUP_LINE.search(text)
    try:
        return as_dict(json.loads(found[1])) if found else {}
    except ValueError:
        return {}
