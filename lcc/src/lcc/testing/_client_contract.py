"""What the host relies on in a client plugin, as tests that pytest collects from a subclass."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from lcc._core.clients import Finding
from lcc._core.source import Session
from lcc._core.stubs import find_stubs
from lcc._pass.compact import compact
from lcc._pass.restore import restore
from lcc._pass.services import HostServices
from lcc._plugins import clients
from lcc._plugins.host import Host
from lcc._plugins.readers import read
from lcc._plugins.settings import Settings
from lcc._stash.store import Store
from lcc.testing._builder import TranscriptBuilder


def _conversation() -> list[dict[str, Any]]:
    builder = TranscriptBuilder().user("Find out why the import job stalls.")
    for step in range(4):
        lines = [f"job_{step}_{number} finished batch {number * 7919}\n" for number in range(80)]
        builder.call("Bash", "".join(lines), command=f"cat {step}.log")
    return builder.chat().messages


class ClientContract:
    """Keep the tests away from the user's real sessions, as with a fixture that moves `HOME`."""

    name: str

    def add_session(self, project: Path, messages: list[dict[str, Any]]) -> str:
        """Store a session of this project as the client would, and return its id.

        `messages` is an Anthropic message array, with one block in each message.
        """
        raise NotImplementedError

    def _host(self, folder: Path) -> Host:
        return Host(Settings(data_dir=str(folder / "lcc-data")))

    def _add(self, folder: Path, project: str) -> Session:
        (folder / project).mkdir()
        session_id = self.add_session((folder / project).resolve(), _conversation())
        session = clients.find_session(self._host(folder), Session(self.name, session_id))
        assert session, "the client does not list a session by its id"
        assert (session.client, session.id) == (self.name, session_id)
        return session

    def _ids(self, folder: Path, project: Path | None = None) -> list[str]:
        sessions = clients.list_sessions(self._host(folder), project, strict=True)
        return sorted(session.id for session in sessions if session.client == self.name)

    def _outputs(self, host: Host, session: Session) -> list[str]:
        blocks = read(host, clients.open_session(host, session)).transcript.blocks
        return [block.text for block in blocks if block.kind == "output"]

    def test_it_lists_the_sessions_of_one_project_and_of_all(self, tmp_path: Path) -> None:
        first = self._add(tmp_path, "first")
        second = self._add(tmp_path, "second")
        assert self._ids(tmp_path, (tmp_path / "first").resolve()) == [first.id]
        assert self._ids(tmp_path, (tmp_path / "third").resolve()) == []
        assert {first.id, second.id} <= set(self._ids(tmp_path))

    def test_an_unknown_id_names_no_session(self, tmp_path: Path) -> None:
        self._add(tmp_path, "project")
        assert not clients.find_session(self._host(tmp_path), Session(self.name, "no-such-id"))

    def test_a_session_keeps_its_id_through_a_pass_and_a_restore(self, tmp_path: Path) -> None:
        host = self._host(tmp_path)
        session = self._add(tmp_path, "project")
        before = self._outputs(host, session)
        report = compact(host, clients.open_session(host, session), "test").report
        assert report.applied and report.checkpoint
        assert any(map(find_stubs, self._outputs(host, session)))
        restore(Store(host), clients.open_session(host, session), "test")
        assert self._outputs(host, session) == before
        assert self._ids(tmp_path, (tmp_path / "project").resolve()) == [session.id]

    def test_its_checks_are_findings(self, tmp_path: Path) -> None:
        host = self._host(tmp_path)
        client = clients.load_client(host, self.name)
        findings = clients.ask(host, client, "lcc_check_client", services=HostServices(host))
        for finding in findings or ():
            assert isinstance(finding, Finding)
            assert finding.subject and finding.text

    def test_it_passes_over_another_clients_hook(self, tmp_path: Path) -> None:
        host = self._host(tmp_path)
        client = clients.load_client(host, self.name)
        services = HostServices(host)
        assert client.call("lcc_answer_hook", services=services, event="?", data=b"{}") is None
