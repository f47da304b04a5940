"""A long call does not block the short ones, and stops with its cancellation or the server."""

import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

import lcc
import sessions as s
from mcp_client import SERVER, server_in_a_thread

PATIENCE_SECONDS = 120
"""Only so that a failing test ends."""
MESSAGES = s.talk().messages
HELLO = {
    "protocolVersion": "2024-11-05",
    "capabilities": {},
    "clientInfo": {"name": "plain", "version": "1"},
}
LONG_CALLS = {
    "compact": {"text": s.log("a") + "\n" + s.log("b")},
    "compact_transcript": {"messages": MESSAGES},
    "inspect": {"text": json.dumps(MESSAGES)},
    "measure_session": {"path": "logs"},
}
PROVIDER = """
import os, signal, subprocess, sys, time
from pathlib import Path
from lcc.plugin import *

signal.signal(signal.SIGTERM, signal.SIG_DFL)

@hookimpl
def lcc_describe_plugin():
    return PluginInfo(api=1, summary="")

@hookimpl
def lcc_rank_blocks(request):
    {first}
    Path(f"ranking-{{os.getpid()}}").touch()
    {wait}
    return Ranking([Proposal(block.id, "old") for block in request.candidates])
"""
UNTIL_A_FILE_APPEARS = "while not Path('go').exists(): time.sleep(0.02)"
HOLDING_THE_GIL = "sum(range(10**12))"
STUBBORN = "import signal as s, time; s.signal(s.SIGTERM, s.SIG_IGN); print(); time.sleep(600)"
START_A_CHILD = (
    f"subprocess.Popen([sys.executable, '-uc', {STUBBORN!r}], stdout=subprocess.PIPE)"
    ".stdout.readline()"
)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def ranking_pids():
    return [int(path.name.removeprefix("ranking-")) for path in Path().glob("ranking-*")]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for_the_end_of(processes):
    wait_until(lambda: not any(map(is_alive, processes)))


class Server:
    """`lcc mcp`, spoken to line by line, so that a test decides when to wait."""

    def __init__(self, process):
        self.process = process
        self.send("initialize", HELLO, id=0)
        self.reply_to(0)
        self.send("notifications/initialized", {})
        # On Windows, the server itself is the child of a virtual environment's launcher.
        launched = psutil.Process(self.process.pid)
        self.own = [launched, *launched.children(recursive=True)]
        self.seen = [] if process.pid == os.getpid() else list(self.own)

    def send(self, method, params, **fields):
        message = {"jsonrpc": "2.0", "method": method, "params": params} | fields
        self.process.stdin.write(s.as_lines([message]))
        self.process.stdin.flush()

    def start(self, number, tool, **arguments):
        arguments = LONG_CALLS.get(tool, {}) | arguments
        self.send("tools/call", {"name": tool, "arguments": arguments}, id=number)

    def cancel(self, number):
        self.send("notifications/cancelled", {"requestId": number})

    def reply_to(self, number):
        """The result in the next line, which must answer this request."""
        reply = json.loads(self.process.stdout.readline())
        assert reply["id"] == number
        return reply["result"]

    def call(self, number, tool, **arguments):
        self.start(number, tool, **arguments)
        return self.text_of(number)

    def text_of(self, number):
        result = self.reply_to(number)
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def busy_processes(self):
        """Wait until the provider runs, and return all the processes that the server started."""
        wait_until(ranking_pids)
        started = set(self.own[0].children(recursive=True)) - set(self.own)
        self.seen += started
        assert set(ranking_pids()) & {process.pid for process in started}
        return started

    def close(self):
        for process in self.seen:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def server_in_a_process():
    return subprocess.Popen(SERVER, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@pytest.fixture
def serve(install, monkeypatch):
    """Starts a server whose provider runs the statement `first`, and then `wait`."""
    stack = ExitStack()

    def start(first="pass", wait=UNTIL_A_FILE_APPEARS, launch=server_in_a_process):
        install("providers", "slow", PROVIDER.format(first=first, wait=wait))
        monkeypatch.setenv("LCC_PROVIDER", "slow")
        Path("logs").mkdir()
        for name in ("one", "two"):
            shutil.copy(s.SAMPLE, f"logs/{name}.jsonl")
        server = Server(stack.enter_context(launch()))
        stack.callback(server.close)
        return server

    with stack:
        yield start


def test_recall_answers_during_a_long_call_which_then_finishes(serve):
    blob = s.ids_in(lcc.compact(MESSAGES, provider="recency").content)[0]
    server = serve(launch=server_in_a_thread)
    server.start(1, "compact_transcript")
    server.busy_processes()
    assert "step0_0" in server.call(2, "recall", id=blob)
    Path("go").touch()
    assert s.ids_in(server.text_of(1))


@pytest.mark.slow  # the stubborn child gets a second before it is killed
@pytest.mark.parametrize("tool", LONG_CALLS)
def test_a_cancelled_call_stops_with_all_its_processes_and_the_next_one_works(serve, tool):
    server = serve(first=START_A_CHILD)
    server.start(1, tool)
    busy = server.busy_processes()
    server.cancel(1)
    wait_for_the_end_of(busy)
    Path("go").touch()
    reply = json.loads(server.call(2, "compact_transcript"))
    assert reply["report"]["pass"] == 1
    assert lcc.restore(reply["messages"]).messages == MESSAGES


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["compact_transcript", "measure_session"])
@pytest.mark.parametrize("ending", ["stdin closes", "killed"])
def test_nothing_outlives_the_server_even_in_native_code(serve, tool, ending):
    server = serve(first=START_A_CHILD, wait=HOLDING_THE_GIL)
    server.start(1, tool)
    busy = server.busy_processes()
    if ending == "killed":
        server.own[-1].kill()
    else:
        server.process.stdin.close()
        assert server.process.wait(PATIENCE_SECONDS) == 0
    wait_for_the_end_of(busy)


def test_cancelling_a_call_that_waits_for_its_turn_spares_the_one_that_runs(serve):
    server = serve(launch=server_in_a_thread)
    server.start(1, "compact_transcript")
    server.busy_processes()
    server.start(2, "inspect")
    server.cancel(2)
    server.send("ping", {}, id=3)
    server.reply_to(3)
    Path("go").touch()
    assert s.ids_in(server.text_of(1))
    assert len(ranking_pids()) == 1


def test_the_worker_starts_on_demand_stays_warm_and_exits_in_good_order(serve):
    server = serve(first="import atexit; atexit.register(Path('tidied').touch)", wait="pass")
    assert not any("lcc._mcp" in " ".join(process.cmdline()) for process in server.own)
    server.call(1, "compact_transcript")
    server.start(2, "compact", reduce=7)
    assert server.reply_to(2)["isError"]
    server.call(3, "inspect")
    assert len(ranking_pids()) == 1
    idle = server.busy_processes()
    server.process.stdin.close()
    wait_for_the_end_of(idle)
    assert Path("tidied").exists()


def test_a_worker_that_dies_costs_at_most_the_call_that_it_ran(serve):
    server = serve(wait="if not Path('go').exists(): os._exit(1)", launch=server_in_a_thread)
    server.start(1, "compact_transcript")
    assert "the worker process ended" in server.reply_to(1)["content"][0]["text"]
    Path(f"ranking-{ranking_pids()[0]}").unlink()
    Path("go").touch()
    server.call(2, "compact_transcript")

    idle = psutil.Process(ranking_pids()[0])
    idle.kill()
    wait_until(lambda: not is_alive(idle) and (not idle.is_running() or idle.num_threads() == 1))
    assert s.ids_in(server.call(3, "compact_transcript"))


def test_a_plugin_can_neither_print_into_the_protocol_nor_read_from_it(serve):
    server = serve(first="print('one'); os.write(1, b'two'); assert not os.read(0, 1)", wait="pass")
    reply = json.loads(server.call(1, "compact_transcript"))
    assert reply["report"]["provider"] == "slow"


def test_no_process_imports_from_the_working_folder(serve):
    for module in ("lcc", "pickle", "signal", "multiprocessing"):
        Path(f"{module}.py").write_text("open('imported', 'w')")
    server = serve(wait="pass")
    server.call(1, "measure_session")
    assert not os.path.exists("imported")


def test_a_pass_has_the_settings_and_the_notices_of_the_servers_start(serve, config):
    config("preserve_recnt = 2")
    server = serve(wait="pass", launch=server_in_a_thread)
    config("keep_tool = ['*']")
    reply = server.call(1, "compact_transcript")
    assert s.ids_in(reply)
    assert "preserve_recnt" in reply
