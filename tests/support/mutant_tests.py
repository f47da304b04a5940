"""A pytest plugin for mutmut. It tries the likeliest tests first, and limits a mutant's time.

Hundreds of tests call the same function, most of them along the same lines. So it notes each
test's lines while mutmut collects its statistics, and then tries every different way in turn.
"""

import json
import os
import sys
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

import pytest

_KILLS = Path("kills.tsv").resolve()
"""A line for each mutant that was killed, with the test that did it."""
_LINES = Path("lines").resolve()
"""A file for each function, with the lines of it that each test runs."""
_HANG_SECONDS = 8
_TIMED_OUT = 24
"""The exit code that mutmut counts as a timeout."""
_lines_run = defaultdict(dict)
_started = 0.0


def _mutant():
    name = os.environ.get("MUTANT_UNDER_TEST", "")
    return name if "__mutmut_" in name else ""


def _seconds():
    return float(os.environ["LCC_TEST_MUTANT_SECONDS"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if os.environ.get("MUTANT_UNDER_TEST") != "stats":
        return (yield)

    def trace_call(frame, event, argument):
        name = frame.f_code.co_name
        if not name.endswith("__mutmut_orig"):
            return None
        function = f"{frame.f_globals['__name__']}.{name.removesuffix('__mutmut_orig')}"
        lines = _lines_run[function].setdefault(item.nodeid, set())

        def trace_line(frame, event, argument):
            lines.add(frame.f_lineno)
            return trace_line

        return trace_line

    sys.settrace(trace_call)
    threading.settrace(trace_call)
    try:
        return (yield)
    finally:
        sys.settrace(None)
        threading.settrace(None)


def _ways_through(function):
    """By test, the lines of this function that it runs."""
    path = _LINES / f"{function}.json"
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def pytest_sessionfinish():
    _LINES.mkdir(exist_ok=True)
    for function, lines_by_test in _lines_run.items():
        ways = _ways_through(function)
        for test, lines in lines_by_test.items():
            ways[test] = str(sorted(lines))
        (_LINES / f"{function}.json").write_text(json.dumps(ways), "utf-8")
    _lines_run.clear()


def _killers(prefix):
    """How many mutants whose names start like this each test has killed."""
    killers = Counter()
    lines = _KILLS.read_text("utf-8").splitlines() if _KILLS.exists() else []
    for line in lines:
        if line.startswith(prefix):
            killers[line.partition("\t")[2]] += 1
    return killers


def _likeliest_first(items, mutant):
    function = mutant.partition("__mutmut_")[0]
    killed_it = _killers(f"{mutant}\t")
    in_function = _killers(f"{function}__mutmut_")
    in_module = _killers(function.rpartition(".")[0] + ".")
    ways = _ways_through(function)
    tests_by_way = Counter(ways.values())
    turns = Counter()
    places = {}
    for item in sorted(items, key=lambda item: -in_module[item.nodeid]):
        test = item.nodeid
        way = ways.get(test)
        turns[way] += 1
        places[item] = (-killed_it[test], -in_function[test], turns[way], tests_by_way[way])
    return sorted(items, key=places.get)


def pytest_collection_modifyitems(items):
    global _started
    # Another process would import the source, and not the mutant.
    items[:] = [item for item in items if "process" not in item.fixturenames]
    if _mutant():
        items[:] = _likeliest_first(items, _mutant())
        _started = time.process_time()
        # mutmut's own limit is a multiple of the time of all the tests, which do not all run.
        watchdog = threading.Timer(_seconds() + _HANG_SECONDS, os._exit, [_TIMED_OUT])
        watchdog.daemon = True
        watchdog.start()


def pytest_runtest_setup():
    if _mutant() and time.process_time() - _started > _seconds():
        pytest.exit("the mutant has survived its time", returncode=0)


def pytest_runtest_logreport(report):
    if _mutant() and report.failed:
        with _KILLS.open("a", encoding="utf-8") as file:
            file.write(f"{_mutant()}\t{report.nodeid}\n")
