import os
import subprocess
import sys
import uuid

import platformdirs
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from lcc._cli import main

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

_USER_VARIABLES = (
    *("LCC_", "TYPESAFE_", "LAYA_", "AWS_", "XDG_", "TIKTOKEN_"),
    *("CLAUDE", "CODEX", "PI_", "OPENCODE"),
    *("ANTHROPIC_", "OPENAI_"),
)
_BACKENDS = ["files", "sqlite", pytest.param("s3", marks=pytest.mark.servers)]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has a home of its own, and works in an empty folder."""
    for name in list(os.environ):
        if name.startswith(_USER_VARIABLES) and not name.startswith("LCC_TEST_"):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    for path in (folder, tmp_path / "work"):
        path.mkdir()
    for name in ("HOME", "USERPROFILE", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.chdir(tmp_path / "work")
    return folder


@pytest.fixture
def stash(home):
    return platformdirs.user_data_path("lcc", False) / "stash"


@pytest.fixture
def config():
    """Writes the user's config.toml."""

    def write(text):
        path = platformdirs.user_config_path("lcc", False, ensure_exists=True) / "config.toml"
        path.write_bytes(text.encode())
        return path

    return write


@pytest.fixture
def cli():
    """Runs a command in this process, and checks its exit code. `said` is stderr, unwrapped."""

    def run(*arguments, stdin=None, code=0):
        words = list(map(str, arguments))
        result = CliRunner().invoke(main, words, stdin, catch_exceptions=False, prog_name="lcc")
        assert result.exit_code == code, result.stderr
        result.said = " ".join(result.stderr.split())
        return result

    return run


@pytest.fixture
def process():
    """Runs a command in a process of its own, for what depends on start-up or entry points."""

    def run(*arguments, stdin=b"", code=0, **options):
        command = [sys.executable, "-P", "-m", "lcc", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=120, **options)
        done.said = " ".join(done.stderr.decode().split())
        assert done.returncode == code, done.said
        assert "Traceback" not in done.said
        return done

    return run


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a third party's plugin as a distribution, for this process and its children."""
    site = tmp_path / "site"
    monkeypatch.setenv("PYTHONPATH", str(site))
    modules = []

    def add(group, name, source, distribution="lcc-extra", in_auto=False):
        module = f"{distribution}_{name}".replace("-", "_")
        record = site / f"{distribution.replace('-', '_')}-2.0.dist-info"
        record.mkdir(parents=True)
        (record / "METADATA").write_text(f"Name: {distribution}\nVersion: 2.0\n")
        entry_points = f"[lcc.{group}]\n{name} = {module}\n"
        if in_auto:
            entry_points += f"[lcc.auto]\n{name} = {module}\n"
        (record / "entry_points.txt").write_text(entry_points)
        (site / f"{module}.py").write_text(source, "utf-8")
        modules.append(module)
        monkeypatch.syspath_prepend(site)
        return site

    yield add
    for module in modules:
        sys.modules.pop(module, None)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    from seaweed import Seaweed

    with Seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture(params=_BACKENDS)
def location(request, home, tmp_path, monkeypatch):
    """Sets LCC_STASH to an empty stash of each backend in turn, and returns its location."""
    where = str(tmp_path / "stash")
    if request.param == "sqlite":
        where = f"sqlite:///{tmp_path.as_posix()}/stash.db"
    elif request.param == "s3":
        request.getfixturevalue("s3_server").configure(monkeypatch)
        where = f"s3://stash/{uuid.uuid4().hex}"
    monkeypatch.setenv("LCC_STASH", where)
    return where
