"""Our own clients keep the contract that a third party's must keep."""

import json
import re
import uuid
from pathlib import Path

import pytest

import sessions as s
import stored
from lcc.testing import ClientContract, ReaderContract


class TestClaude(ClientContract):
    name = "claude"

    def add_session(self, project, messages):
        session_id = str(uuid.uuid4())
        stamps = {"sessionId": session_id, "cwd": str(project)}
        folder = Path.home() / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project))
        s.write([record | stamps for record in s.claude(messages)], folder / f"{session_id}.jsonl")
        return session_id


class TestCodex(ClientContract):
    name = "codex"

    def add_session(self, project, messages):
        thread = str(uuid.uuid4())
        name = f".codex/sessions/2026/11/03/rollout-2026-11-03T10-00-00-{thread}.jsonl"
        s.write(s.codex(messages, thread, cwd=str(project)), Path.home() / name)
        return thread


class TestPi(ClientContract):
    name = "pi"

    def add_session(self, project, messages):
        return stored.StoredPi(messages, str(uuid.uuid4()), project).id


class TestReaderOfPi(ReaderContract):
    name = "pi"
    sample = s.as_lines([stored.pi_header(project="/srv"), *stored.pi_entries(s.talk().messages)])


class TestOpenCode1(ClientContract):
    name = "opencode"
    stored_class = stored.StoredOpenCode1

    def add_session(self, project, messages):
        return self.stored_class(messages, uuid.uuid4().hex, project).id


class TestOpenCode2(TestOpenCode1):
    stored_class = stored.StoredOpenCode2


class TestReaderOfOpenCode(ReaderContract):
    name = "opencode"

    @pytest.fixture(autouse=True, params=[stored.StoredOpenCode1, stored.StoredOpenCode2])
    def _export(self, request, home):
        session = request.param(s.talk().messages)
        self.sample = json.dumps({"info": {"id": session.id}, "messages": session.history}).encode()
