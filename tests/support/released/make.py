"""Write what a released lcc stores, for `test_upgrade.py`. Run it with that release's Python:

cd tests/support && PYTHONPATH=. RELEASE/.venv/bin/python released/make.py released/0.1.0
"""

import json
import os
import shutil
import sys
from pathlib import Path

import lcc
import sessions as s

HOME = Path("/srv/user")
"""The ledger holds full paths. The test puts its own home in place of this one."""


def conversation(name):
    builder = s.TranscriptBuilder().user(f"Check the {name} import.").thinking(f"Doubt {name}.")
    builder.call("Bash", s.log(f"{name}short", 12), command="./first")
    builder.call("screenshot", [s.IMAGE])
    builder.call("Bash", s.log(f"{name}long", 90), command="./second")
    return builder.chat().messages


def text(name):
    return "".join(s.log(f"{name}{number}", 8) + "\n" for number in range(6))


def store(backend, stash):
    claude = s.write(s.claude(conversation(f"{backend}claude")))
    codex = s.write(s.codex(conversation(f"{backend}codex")))
    array = json.dumps(conversation(f"{backend}array")).encode()
    options = {"stash": stash, "provider": "rules", "reduce": 0.7}
    lcc.compact(claude, output=f"{backend}-claude.jsonl", **options)
    lcc.compact(codex, output=f"{backend}-codex.jsonl", **options)
    lcc.compact(
        text(f"{backend}text").encode(), output=f"{backend}.txt", stash=stash, provider="recency"
    )
    lcc.compact(array, output=f"{backend}-array.json", **options)
    for source in (claude, codex):
        source.unlink()  # or a recall could rebuild its blobs from it


def main():
    target = Path(sys.argv[1]).resolve()
    (HOME / "work").mkdir(parents=True)
    os.environ["HOME"] = str(HOME)
    os.chdir(HOME / "work")
    store("sqlite", "sqlite:///~/stash.db")
    store("files", None)
    shutil.move(HOME, target)


if __name__ == "__main__":
    main()
