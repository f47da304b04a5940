"""Secrets are masked by kind, in any text and in every form of a report."""

import base64
import json
import random
from pathlib import Path

import pytest

import lcc.plugin
import sessions as s
from secret_forms import FORMS

ORDINARY = [
    "git show 35361c3a9d0e4b7f8a1c2d3e4f5a6b7c8d9e0f1a -- src/auth/token.py",
    "cat /srv/app/.cache/9f2c41d07be3a4685c71f6e677d0c1b2/UserProfileCard.test.tsx",
    "ls /tmp/build-JzL8RR/11111111-2222-4333-8444-555555555555",
    "mkdir -p out && ssh -p 2222 -i ~/.ssh/deploy-key me@host",
    "docker run -u 1000 -p 8080:80 app",
    "mysql -u root -h db -p",
    'curl -H "Authorization: Bearer $TOKEN" http://localhost:3000/a@b',
    "grep -rn password src/ | head",
    "lcc compact --max-tokens 15000",
    "PWD=/srv/app",
    "ls Swagger/ReDoc/OpenAPI",
    "password_file: /run/secrets/db",
    "def login(user: str, password: str) -> Token:",
    "token = lexer.next()",
    "if not token:\n    return None",
    '{"input_tokens": 1200, "key": "name"}',
    "--- PASS: TestLogin (0.01s)",
    "\x1b[32mok\x1b[0m",
]


@pytest.mark.parametrize("form", FORMS)
def test_even_a_weak_secret_is_masked_and_lines_keep_their_numbers(form):
    for secret in ("jjwombat", "zq7", "Zq!9-zq"):
        text = f"first\n{form.replace('§', secret)}"
        masked = lcc.plugin.mask_secrets(text)
        assert secret[:2] not in masked and secret[-3:] not in masked
        assert masked.startswith("first\n") and masked.count("\n") == text.count("\n")


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_commands_and_code_stay_readable(text):
    assert lcc.plugin.mask_secrets(text) == text


def test_only_the_secret_leaves_a_command():
    masked = lcc.plugin.mask_secrets("PGPASSWORD=abc psql -h db && curl -u me:abc host/a")
    assert masked == "PGPASSWORD=[masked] psql -h db && curl -u me:[masked] host/a"


def test_random_tokens_are_masked_whole_whatever_divides_them():
    source = random.Random(0)
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        for _ in range(100):
            token = encode(source.randbytes(30)).decode()
            assert lcc.plugin.mask_secrets(f"got {token} back") == "got [masked] back"


@pytest.mark.parametrize("unit", ["key=a,", "pwd=/", "mysql ", "://a:", "key: <<A\n", 'key: "'])
def test_a_secret_is_found_after_much_text_that_resembles_one(unit):
    assert "swordfish" not in lcc.plugin.mask_secrets(unit * 5000 + "\nDB_PASS=swordfish")


COMMANDS = [
    "mysql -pswordfish inventory",
    # The target is cut at 200 characters, before the "@" and the closing quote.
    "echo " + "a" * 165 + " postgres://app:swordfish-and-more@db/app",
    "echo " + "b" * 165 + " --password 'a swordfish and more'",
]


def session_with_secrets():
    builder = s.talk(0)
    for number, command in enumerate(COMMANDS):
        builder.call("Bash", s.log(f"step{number}"), command=command)
    return s.write(s.claude(builder.chat().messages))


def shown(cli, *report):
    """What `explain` gives in each of its forms."""
    forms = [(), ("--json",), ("--markdown",), ("--reporter", "svg"), ("--html", "page.html")]
    texts = [cli("explain", *report, "--only", "all", *form).stdout for form in forms]
    return [*texts, Path("page.html").read_text("utf-8")]


def test_reports_mask_commands(cli, home):
    said = cli("compact", session_with_secrets(), *s.ALL, "-r", "report.json").said
    saved = [path.read_text("utf-8") for path in home.rglob("reports/*.json")]
    assert saved
    for text in (said, Path("report.json").read_text("utf-8"), *saved, *shown(cli)):
        assert "swordf" not in text
    assert "mysql -p[masked] inventory" in saved[0]


def test_a_report_that_was_saved_in_clear_is_masked_when_shown(cli):
    cli("compact", session_with_secrets(), *s.ALL, "-r", "report.json")
    report = json.loads(Path("report.json").read_bytes())
    for decision in report["decisions"]:
        decision["target"] = COMMANDS[0]
    Path("report.json").write_text(json.dumps(report))
    texts = shown(cli, "report.json")
    assert "inventory" in texts[1]
    assert not any("swordfish" in text for text in texts)
