"""lcc as a process: what it imports, and how it ends."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import sessions as s
from stash_state import stashed


@pytest.mark.skipif(os.name != "posix", reason="POSIX pipes and signals")
def test_a_closed_pipe_and_ctrl_c_end_cleanly():
    import signal

    (blob,) = s.ids_in(stashed(s.log("big", 50_000)))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "lcc", "recall", blob], **pipes) as reader:
        reader.stdout.read(10)
        reader.stdout.close()
        assert reader.stderr.read() == b""
    with subprocess.Popen([sys.executable, "-m", "lcc", "compact", "-"], **pipes) as waiting:
        waiting.stdin.write(json.dumps(s.talk(9, 999).messages).encode())  # returns once it reads
        waiting.send_signal(signal.SIGINT)
        out, said = waiting.communicate()
    assert (out, said.strip(), waiting.returncode) == (b"", b"Aborted!", 1)


@pytest.mark.parametrize("command", ["measure-session", "eval"])
def test_no_child_process_imports_from_the_working_folder(command):
    for name in ("signal", "pickle", "multiprocessing", "click", "lcc"):
        Path(f"{name}.py").write_text(f"open('{name}.ran', 'w').close()")
    for name in "ab":
        s.write(s.claude(s.talk(40, 5).messages), f"logs/{name}.jsonl")
    program = Path(sysconfig.get_path("scripts"), "lcc")
    done = subprocess.run([program, command, "logs", "--json"], capture_output=True)
    assert not list(Path().glob("*.ran"))
    assert json.loads(done.stdout)["sessions"] == 2
