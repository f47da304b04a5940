import os
import time

import lcc
import sessions as s


def test_gc_deletes_what_a_killed_pass_was_writing_but_not_what_a_running_one_is(cli, stash):
    lcc.compact(s.talk(1).messages, provider="recency")
    for name, age in ((".tmp-killed", 2 * 86_400), (".tmp-running", 60)):
        stash.joinpath(name).write_text("part of an output")
        os.utime(stash / name, (time.time() - age,) * 2)
    cli("stash", "gc", "--apply", "--untracked-older-than", "0")
    assert os.listdir(stash) == [".tmp-running"]
