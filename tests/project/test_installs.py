"""lcc installed as users install it, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sessions as s

pytestmark = pytest.mark.installs

INSTALLER_ENVIRONMENT = dict(os.environ)
"""With the real home, whose caches and index settings the installers need."""
PROVIDERS = ("rules", "specialist", "jev")
FRAMEWORKS = {
    "langchain": "langchain",
    "openai-agents": "openai-agents",
    "pydantic-ai": "pydantic-ai-slim",
}
"""By its extra, each one's distribution."""


def installer(*command):
    done = subprocess.run(
        list(map(str, command)), env=INSTALLER_ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def run(*command, code=0, stdin=None):
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True)
    assert done.returncode == code, done.stdout[-2000:] + done.stderr
    return done


def environment(*requirements):
    installer("uv", "venv", "--python", sys.executable, "env")
    installer("uv", "pip", "install", "--python", "env", *requirements)
    return Path("env/bin").resolve()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in installer(
        "git", "-C", s.ROOT, "ls-files", "-co", "--exclude-standard"
    ).splitlines():
        if (s.ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(s.ROOT / name, folder / name)
    installer("git", "-C", folder, "init")
    commit_all(folder)
    return folder


def commit_all(folder):
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    installer("git", "-C", folder, "add", ".")
    installer("git", "-C", folder, *author, "commit", "-m", "Snapshot")


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    installer("uv", "build", "--wheel", "--all-packages", "--project", repository, "-o", folder)
    return lambda name: next(folder.glob(f"lcc_{name}-*.whl"))


def assert_does_the_main_job(program, provider):
    assert (
        f"({provider}"
        in run(program, "compact", s.SAMPLE, "-o", "small.jsonl", "-r", "map.html").stderr
    )
    assert run(program, "recall", s.ids_in(Path("small.jsonl").read_bytes())[0]).stdout
    run(program, "restore", "small.jsonl", "-o", "whole.jsonl")
    assert s.outputs_in_file(Path("whole.jsonl")) == s.outputs_in_file(s.SAMPLE)


def test_pip_installs_from_a_git_url(repository):
    installer(sys.executable, "-m", "venv", "env")
    installer("env/bin/pip", "install", f"git+{repository.as_uri()}")
    assert_does_the_main_job("env/bin/lcc", "specialist")
    frozen = installer("env/bin/pip", "freeze")
    assert not any(f"{name}==" in frozen for name in FRAMEWORKS.values())
    run("env/bin/lcc", "setup", "codex")
    said = run("env/bin/lcc", "compact", s.SAMPLE, "--provider", "jev", code=2).stderr
    assert "its extra 'jev'" in said


def test_uv_installs_a_tool_from_a_git_url_with_an_extra(repository, monkeypatch):
    monkeypatch.setitem(INSTALLER_ENVIRONMENT, "UV_TOOL_DIR", os.path.abspath("tools"))
    monkeypatch.setitem(INSTALLER_ENVIRONMENT, "UV_TOOL_BIN_DIR", os.path.abspath("bin"))
    installer(
        "uv",
        "tool",
        "install",
        "--python",
        sys.executable,
        f"lcc-bundle[jev] @ git+{repository.as_uri()}",
    )
    assert_does_the_main_job("bin/lcc", "specialist")
    assert "lcc-providers-jev" in run("bin/lcc", "plugins").stdout


@pytest.mark.parametrize("tool", ["uv", "pip"])
def test_the_install_command_upgrades_after_a_pull(repository, monkeypatch, tool):
    clone = Path("clone").resolve()
    installer("git", "clone", repository, clone)
    if tool == "uv":
        monkeypatch.setitem(INSTALLER_ENVIRONMENT, "UV_TOOL_DIR", os.path.abspath("tools"))
        monkeypatch.setitem(INSTALLER_ENVIRONMENT, "UV_TOOL_BIN_DIR", os.path.abspath("bin"))
        install = ("uv", "tool", "install", "--python", sys.executable, clone)
        python = "tools/lcc-bundle/bin/python"
    else:
        python = environment("pip") / "python"
        install = (python, "-m", "pip", "install", "--no-compile", clone)
    installer(*install)

    packages = ["lcc", "lcc_transcripts", "lcc_loops"]
    packages += ["lcc_providers_rules", "lcc_providers_specialist"]
    for package in packages:
        (clone / package / "src" / package / "pulled.py").write_text("")
    commit_all(clone)
    installer(*install)
    (clone / "lcc/src/lcc/pulled.py").write_text("is_edited = True", "utf-8")  # and not committed
    installer(*install)
    clone.rename("elsewhere")  # which an editable install would not survive
    run(python, "-c", "from lcc.pulled import is_edited")
    run(python, "-c", "; ".join(f"import {package}.pulled" for package in packages))


@pytest.mark.parametrize("subset", range(2 ** len(PROVIDERS)))
def test_each_subset_of_providers_works_from_wheels(wheel, subset):
    chosen = [name for place, name in enumerate(PROVIDERS) if subset >> place & 1]
    scripts = environment(
        wheel("host"), wheel("transcripts"), *(wheel(f"providers_{n}") for n in chosen)
    )
    program, frozen = scripts / "lcc", installer("uv", "pip", "freeze", "--python", "env")
    for library, provider in (
        ("onnxruntime", "specialist"),
        ("numpy", "specialist"),
        ("httpx", "jev"),
    ):
        assert (f"{library}==" in frozen) == (provider in chosen)
    assert "FAILED" not in run(program, "plugins").stdout
    assert list(
        scripts.parent.glob("lib/*/*/lcc_transcripts/claude/plugin/.claude-plugin/plugin.json")
    )
    if local := next((name for name in ("specialist", "rules") if name in chosen), None):
        assert_does_the_main_job(program, local)
    else:
        assert (
            "no provider that `auto` may pick" in run(program, "compact", s.SAMPLE, code=2).stderr
        )
    said = run(program, "compact", s.SAMPLE, "--provider", "jev", code=2).stderr
    assert ("set TYPESAFE_API_KEY" if "jev" in chosen else "no provider named 'jev'") in said
    assert "extra 's3'" in run(program, "stash", "ls", "--stash", "s3://bucket", code=2).stderr
    assert "extra 'mcp'" in run(program, "mcp", code=1).stderr
    if "jev" not in chosen:
        trial = ("trial", s.SAMPLE, "--api", "openai", "--url", "http://127.0.0.1", "--model", "m")
        assert "extra 'trial'" in run(program, *trial, code=1).stderr


@pytest.mark.parametrize("extra", FRAMEWORKS)
def test_each_frameworks_extra_brings_that_one_alone(repository, extra):
    python = environment(f"lcc-bundle[{extra}] @ {repository.as_uri()}") / "python"
    frozen = installer("uv", "pip", "freeze", "--python", "env")
    assert [each for each in FRAMEWORKS if f"\n{FRAMEWORKS[each]}==" in frozen] == [extra]
    run(python, "-c", f"import lcc_loops.{extra.replace('-', '_')}")


def test_the_tutorials_ranker_installs_passes_the_contract_and_is_evaluated(wheel, repository):
    example = repository / "docs" / "example-ranker"
    scripts = environment(wheel("host"), wheel("transcripts"), example, "pytest")
    shutil.copy(example / "test_dense.py", ".")
    run(scripts / "pytest", "test_dense.py")
    assert (
        "(dense,"
        in run(scripts / "lcc", "compact", s.SAMPLE, "--provider", "dense", "--dry-run").stderr
    )
    found = run(scripts / "lcc", "eval", s.write(s.claude(s.talk(40).messages)), "--json").stdout
    assert [score["provider"] for score in json.loads(found)["providers"]] == ["dense"]


ORIGINAL_PASSES = """
import json, sys
from lcc.relevance import transcript as theirs
messages = json.load(sys.stdin)
for _ in range(2):
    request = theirs.TranscriptCompactionRequest(
        payload=messages, question="finish", provider="rules", rules_mode="stashed"
    )
    messages = theirs.messages_to_payload(theirs.compact_transcript(request).messages)
json.dump(messages, sys.stdout)
"""


def test_a_stash_of_the_original_is_recalled_also_where_it_stashed_its_own_stubs(
    cli, home, monkeypatch
):
    monkeypatch.setenv("LCC_DISABLE_NETWORK", "1")
    builder = s.talk(0)
    for step in range(40):
        builder.call("Read", s.log(f"file{step}", 900), file_path=f"/app/{step}.py")
    python = environment("local-context-compiler==1.2.0") / "python"
    theirs = run(python, "-c", ORIGINAL_PASSES, stdin=json.dumps(s.rows(builder.messages))).stdout
    assert any(s.ids_in(blob.read_bytes()) for blob in (home / ".cache/lcc/stash").iterdir())
    assert cli("recall", s.ids_in(theirs)[0]).stdout == s.log("file0", 900)
    restored = json.loads(cli("restore", "-", stdin=theirs).stdout)
    assert [r["text"] for m in restored for r in m.get("toolResults", ())] == s.outputs(
        builder.messages
    )
