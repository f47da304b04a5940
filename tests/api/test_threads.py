import subprocess
import sys

import pytest

import sessions as s
from lcc.plugin import side_by_side

LATE_PASS = """
import pathlib, sys, threading, lcc

def work():
    threading.main_thread().join()
    report = lcc.compact(pathlib.Path(sys.argv[1]), output="small.jsonl").report
    print(report.provider, report.applied)

threading.Thread(target=work).start()
"""


def test_a_pass_works_in_a_thread_that_outlives_the_main_one():
    command = [sys.executable, "-c", LATE_PASS, s.SAMPLE]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["specialist", "True"], done.stderr


def test_an_error_beside_the_caller_is_raised_in_it():
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda: 1, lambda: 1 / 0)
    assert side_by_side(lambda: 1, lambda: 2, lambda: 3) == [1, 2, 3]
