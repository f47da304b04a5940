import json
import time
import uuid

import lcc_notebook
import pytest

from lcc.testing import ClientContract


class TestNotebook(ClientContract):
    name = "notebook"

    @pytest.fixture(autouse=True)
    def own_database(self, tmp_path, monkeypatch):
        monkeypatch.setattr(lcc_notebook, "database_path", lambda: tmp_path / "notebook.db")

    def add_session(self, project, messages):
        session_id = uuid.uuid4().hex
        lcc_notebook.run("INSERT INTO sessions VALUES (?, ?, NULL)", session_id, str(project))
        content = json.dumps(messages).encode()
        lcc_notebook.run("INSERT INTO contexts VALUES (?, ?, ?)", session_id, time.time(), content)
        return session_id
