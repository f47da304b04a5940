"""Find the secrets that common programs take by a short flag or by position."""

from __future__ import annotations

from collections.abc import Iterator

from lcc._core.masking.scanning import Text, pattern
from lcc._core.spans import Span
from lcc._core.text import encode

_GAP = r"""(?:[ =]|["'], ?)\s*+(?:\\\r?\n\s*+)?"""
_WORD = r"[^\s-]\S*+ ++"
_USER = r"""\\?["']?[^\s:%"']{0,80}"""

# Programs, and what comes just before the secret among their arguments.
_PROGRAMS = {
    "mysql mysqldump mysqladmin mysqlimport mysqlsh mysqlcheck mariadb mariadb-dump": (
        r"-p(?=[^\s,])"
    ),
    "7z 7za 7zz rar unrar": r"-h?p(?=\S)",
    "useradd usermod twine": rf"-p{_GAP}",
    "snmpwalk snmpget snmpset": rf"-[cAX]{_GAP}",
    "sshpass": r"(?<=sshpass )-p ?",
    "mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh login": rf"-p{_GAP}",
    "sqlcmd bcp isql osql tsql zip unzip ipmitool mosquitto_pub mosquitto_sub": rf"-P(?:{_GAP})?",
    "redis-cli valkey-cli": rf"(?:-a|(?i:auth)){_GAP}",
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd security": rf"-w{_GAP}",
    "curl http https xh wget ab lftp": (
        rf"(?:-[a-zA-Z]{{0,5}}[uUaA]|--(?:proxy-)?user|--auth)(?:{_GAP})?{_USER}[:,](?!//)"
        rf"|-b{_GAP}(?=\S{{1,80}}=)"
    ),
    "smbclient rpcclient": rf"(?:-U|--user)(?:{_GAP})?{_USER}%",
    "openssl": rf"-[kK]{_GAP}|passwd (?:-\w++ )*+",
    "ssh-keygen": rf"-[NP]{_GAP}",
    "htpasswd": rf"-\w{{0,5}}n\w{{0,5}} {_WORD}|-\w{{0,5}}b\w{{0,5}} {_WORD}{_WORD}",
    "sqlplus expdp impdp rman": r"\w{1,40}/",
    "rabbitmqctl": rf"(?:add_user|change_password) {_WORD}",
    "vault": r"login (?=[^\s=-]++(?:\s|$))",
    "gh": rf"secret set \S++ (?:-b|--body){_GAP}",
    "kubectl oc": r"--from-literal[= ]\S{1,99}?=",
    "net": rf"(?<=net )user {_WORD}",
    "mc": rf"alias set {_WORD}{_WORD}{_WORD}",
    "convertto-securestring": r"(?<=[sS]tring )(?:-String )?(?!-)",
}
_BEFORE_SECRET = {name: lead for names, lead in _PROGRAMS.items() for name in names.split()}
_WORD_BYTES = bytes(byte if bytes([byte]).isalnum() or byte in b"_-" else 32 for byte in range(256))
_ARGUMENTS = r"""(?:"[^"\n]*+"|'[^'\n]*+'|\\\r?\n|[^\n;|&]|[;|&](?=\w))*+"""

# Whatever the program, -p just after a user is a password, unless it is a port.
_USER_THEN_PASSWORD = r""" -u \S{1,99}+ -p (?![\d.:]++(?:\s|$)|-)("[^"\n]*+"?|'[^'\n]*+'?|\S++)"""
_READS_SECRET = (
    r"(?:-stdin|--with-token|sudo -s|chpasswd|passwd|--passphrase-fd|secret (?:set|put|create))"
)
_FED = (
    r"(?:echo|printf) (?:-\w |['\"]%s\S{0,3} +)?"
    rf"(?=[^|\n]{{1,200}}+\|[^|\n]{{0,200}}{_READS_SECRET})"
    rf"|{_READS_SECRET}[^|<\n]{{0,200}}+<<< ?"
)


def find(text: Text) -> Iterator[Span]:
    words = encode(text.lower).translate(_WORD_BYTES).decode().split()
    if not _BEFORE_SECRET.keys().isdisjoint(words):
        yield from _arguments(text)
    if " -u " in text.lower:
        for found in pattern(_USER_THEN_PASSWORD).finditer(text.lower):
            if not text.is_placeholder(found.span(1)):
                yield found.span(1)
    is_fed = "|" in text.lower or "<<<" in text.lower
    if is_fed and pattern(_READS_SECRET).search(text.lower):
        done = 0
        for found in pattern(_FED).finditer(text.lower):
            if found.end() < done:
                continue
            span = text.word(found.end())
            done = span[1]
            if not text.is_placeholder(span):
                yield span


def _arguments(text: Text) -> Iterator[Span]:
    # For each kind of program, how far its arguments were read, so that none is read twice.
    read: dict[str, int] = {}
    for program in pattern(r"""([\w-]++)(?:\.exe)?[ "']?""").finditer(text.lower):
        lead = _BEFORE_SECRET.get(program[1])
        position = program.end() - 1
        if not lead or position < read.get(lead, 0) or text.lower[position] not in " \"'":
            continue
        arguments = pattern(_ARGUMENTS).match(text.cased, position)
        assert arguments
        while True:
            found = pattern(rf"""(?<=[\s"'])(?:{lead})""").search(
                text.cased, position, arguments.end()
            )
            if not found:
                break
            span = _rest_of_argument(text, found.start(), found.end())
            position = max(span[1], found.end() + 1)
            if not text.is_placeholder(span):
                yield span
        read[lead] = max(position, arguments.end())


def _rest_of_argument(text: Text, flag: int, start: int) -> Span:
    """Return the secret at `start`. Its quotes may have opened earlier, as in `-u "me:a b"`."""
    opened = pattern(r"""[ =]["'][^\s"']*+$""").search(text.cased, flag, start)
    if opened:
        quoted = text.quoted(opened.start() + 1)
        if quoted:
            return start, quoted[1]
    return text.word(start)
