"""Find the values of names that mean a secret, in whatever syntax joins the two."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from lcc._core.masking.names import HINT, Secrecy, secrecy_of
from lcc._core.masking.scanning import GUTTER, QUOTE, REACH, Text, pattern
from lcc._core.spans import Span

_CLOSE = rf"{QUOTE}?[\])]{{0,2}}"
_TYPE = (
    r"(?:[ \t]?:[ \t]?[\w&'.<>\[\]|?, ]{1,40}?[ \t]| (?:\[\]byte|string|as string|text) |\[\d*\] ?"
    r"|:(?:str|string)| \{ get; (?:\w+; )?\} )"
)
_ASSIGNMENT = (
    rf"{_CLOSE}(?:{_TYPE}=(?= |{QUOTE})|[ \t.]{{0,60}}+"
    r"(?:=>|[!=]==?(?= |[\"'])|[:?+]=|\|\|=?|\?\?=?|<-|->(?= )|:-|:(?!:)|[=：]|%3[ad]))[ \t]*+"
)
_LABEL = rf"(?:name|key|type|id|variable|header){QUOTE}?[ :=>]{{1,4}}{QUOTE}?[\w/]*+$"
_VALUE_LABEL = rf"(?:value|default|content){QUOTE}?(?: *+(?:=>|[:=>]) *+| (?=\S))|<string>"
_NOT_A_VALUE = (
    r"(?i:null|nil|none|undefined|true|false|yes|no|str|string|bytes|int|number|bool|boolean|any"
    r"|required|optional|text|varchar|secretstr|uint8array|buffer|unknown|write|read)(?![^\s,;:)\]}|?`\[<(\"])"
)
_CODE = (
    r"(?:await|new|async|function|lambda|return|typeof|not|if|match) |[{\[(]\s|&(?:str|'|self|\[)"
    r"|[&*!$]?[A-Za-z_][\w$]*+(?:(?:\??\.|::|->)[A-Za-z_]\w*+)*+!?"
    r"(?:\((?:[\"'{)]|$|&|[a-z_.]++[,)(\[ =])|\[[\"'\d]|<[A-Z][a-z])"
    r"|[&$]?(?:self|this|process|os|req|request|config|settings|env|args|options|params|var|data)"
    r"(?:\??\.|->)[A-Za-z_]"
    r"|(?i:[a-z_.$]{0,40}(?:token|key|password|secret))(?:[,)]|;$| \})"
)


@dataclass
class _Name:
    start: int
    end: int
    spelling: str
    secrecy: Secrecy
    before: str
    """The lower-case text between the start of its line and it."""

    @property
    def opens_line(self) -> bool:
        return bool(pattern(rf"{GUTTER}[ \t#-]*+{QUOTE}?").fullmatch(self.before))


def find(text: Text) -> Iterator[Span]:
    position = 0
    # Inside a long value that was no secret, doubtful names would each read its rest again.
    doubtful_from = 0
    while True:
        hint = pattern(HINT).search(text.lower, position)
        if not hint:
            return
        name = _name_around(text, hint.start(), position)
        position = name.end
        if name.secrecy is Secrecy.NONE:
            continue
        if name.secrecy is Secrecy.POSSIBLE and name.start < doubtful_from:
            continue
        for start, end in _values(text, name):
            if text.is_placeholder((start, end)):
                continue
            if _fits(name, text.raw[start:end][:REACH]):
                position = max(position, end)
                yield start, end
            elif end - start > 10 * REACH:
                doubtful_from = end


def _name_around(text: Text, position: int, earliest: int) -> _Name:
    letters = pattern(r"[\w.-]*+")
    head = letters.match(text.cased[max(position - 80, earliest) : position][::-1])
    tail = letters.match(text.cased, position)
    assert head and tail
    start = position - head.end()
    spelling = text.cased[start : tail.end()].rstrip(".")
    end = start + len(spelling)
    before = text.before(start)
    # A label for people has spaces, as in "API key: ...".
    words = spelling[-80:]
    if words.lower() == "key" and before.endswith(" "):
        words = before[-20:-1].rpartition(" ")[2] + " key"
    return _Name(start, end, spelling, secrecy_of(words), before)


def _fits(name: _Name, value: str) -> bool:
    """Whether a value is one that this name would keep secret."""
    word = pattern(r"[._-]").split(name.spelling.lower())[-1]
    if name.spelling.lower() in ("pwd", "oldpwd"):
        return not pattern(r"[/~]|[A-Z]:\\").match(value)
    if name.secrecy is Secrecy.CERTAIN or name.before.endswith(("?", "&", "&amp;")):
        return True
    if word in ("pass", "token", "pin", "otp"):
        is_count = value.isdigit() and len(value) < 4
        is_test_result = name.spelling == "PASS" and (" " in value or value.startswith("Test"))
        return not is_count and not is_test_result and not value.startswith(("{", "."))
    if word in ("auth", "authorization", "cookie", "cookies", "jwt", "bearer", "salt"):
        is_sentence = pattern(r"(?:[A-Za-z,.]++ ){2}").match(value)
        return not is_sentence and not value.startswith(("{", "("))
    if name.spelling == "KEY":
        return True
    return bool(pattern(r"(?=\S*?\d[A-Za-z])(?=\S*?[A-Za-z]\d)[\w+/=!@#%-]{8,}+").match(value))


def _values(text: Text, name: _Name) -> Iterator[Span]:
    """Yield the value of a name, by the first syntax that fits."""
    assignment = pattern(_ASSIGNMENT).match(text.lower, name.end)
    if assignment:
        yield from _assigned(text, name, assignment.end())
        return
    span = _in_element(text, name) or _as_argument(text, name) or _in_pair(text, name)
    span = span or _after_space(text, name)
    if span:
        yield span


def _assigned(text: Text, name: _Name, start: int) -> Iterator[Span]:
    """Yield what follows `=`, `:` or their like."""
    opener = pattern(r"(?:([|>][+-]?\d?|<<[-~]?['\"]?\w++['\"]?)|[(\[{\\])? *+(?:(?<= )# .*+)?\r?$")
    empty = opener.match(text.cased, start)
    if empty:
        if empty[1]:
            yield _block(text, name, start)
        else:
            yield from _on_later_lines(text, name, start)
        return
    # Quotes that close the string around the name, as in input("Password: "), open no value.
    closing = pattern(rf"{QUOTE}(?:[),;]*+(?:\s|$)|\)\))").match(text.cased, start)
    if closing:
        return
    holds_secrets = name.secrecy is Secrecy.CERTAIN or "cookie" in name.spelling.lower()
    if holds_secrets and text.cased.startswith(("[", "{"), start):
        items = list(_items(text, start))
        if items:
            yield from items
            return
    # Wrappers of a literal: SecretStr("x"), []byte("x"), a YAML tag, a block that lost its lines.
    wrapper = pattern(
        rf"(?:new )?[\w.:\[\]]{{0,40}}\((?:default=)?(?={QUOTE})|(?:[!&]++\w++|[|>]-?) "
    )
    wrapped = wrapper.match(text.cased, start)
    if wrapped and not pattern("get|env|read|load|input|fetch|require").search(wrapped[0].lower()):
        start = wrapped.end()
    span = text.quoted(start) or _unquoted(text, name, start)
    if span:
        yield span


def _items(text: Text, start: int) -> Iterator[Span]:
    """Yield the strings of a list, or the string values of a mapping, on one line."""
    item = pattern(rf"[\[{{,] ?(?:{QUOTE}?[\w.-]{{1,40}}{QUOTE}? ?: ?)?(?={QUOTE})")
    while True:
        found = item.match(text.cased, start)
        span = text.quoted(found.end()) if found else None
        if not found or not span:
            return
        yield span
        start = span[1] + span[0] - found.end()


def _unquoted(text: Text, name: _Name, start: int) -> Span | None:
    """Return a bare value, unless it is code. It ends where its syntax ends it."""
    near = text.cased[start : start + REACH]
    is_tight = text.cased[start - 1] == "="
    if pattern(_NOT_A_VALUE).match(near) or near.startswith(("${", "$(", "{{")):
        return None
    if name.spelling.lower().endswith("authorization") and pattern(r"[A-Za-z]{3,9} \S").match(near):
        return None  # a scheme, after which the rule for headers finds the secret
    if not (is_tight and name.spelling.isupper()) and pattern(_CODE).match(near):
        return None
    if is_tight and name.before.endswith(("?", "&", "&amp;")):
        value = r"""[^\s&"'<>\\]*+"""
    elif is_tight and name.before.endswith(";"):
        value = r"""\{[^}\n]{0,200}\}|[^;"\n]*+"""
    elif is_tight:
        end = text.word(start)[1]
        # In a file a value may have spaces. In a command, the program follows it.
        rest = pattern(r"(?: \w++){1,9}(?=\r?\n)").match(text.cased, end)
        return start, rest.end() if rest and name.opens_line else end
    elif name.opens_line:
        value = r"(?:(?![ \t]#|\r| [\w-]{1,40}: ).)*+"
    elif name.secrecy is Secrecy.CERTAIN:
        value = r"""(?:(?![,;"'`)}|](?:[\s,]|$)|\r| [\w-]{1,40}[:=]| [-&|>]).)*+"""
    else:
        return text.word(start)
    found = pattern(value).match(text.cased, start)
    return found.span() if found else None


def _block(text: Text, name: _Name, start: int) -> Span:
    """Return the lines of a YAML block or of a here-document."""
    marker = pattern(r"<<\W*+(\w++)").match(text.cased, start)
    depth = _depth(text, name)
    lines = []
    for indent, (first, last) in text.lines_after(start):
        is_over = text.cased.startswith(marker[1], first) if marker else indent <= depth
        if is_over:
            break
        lines.append((first, last))
    return (lines[0][0], lines[-1][1]) if lines else (start, start)


def _on_later_lines(text: Text, name: _Name, start: int) -> Iterator[Span]:
    """Yield the values that are indented under a name, or the one word that answers a prompt."""
    is_certain = name.secrecy is Secrecy.CERTAIN
    is_statement = pattern(r"\b(?:if|elif|for|while|with|class|def|case|except)\b")
    if is_statement.search(name.before) and text.cased[name.end : start].endswith(":"):
        return
    depth = _depth(text, name)
    for number, (indent, (first, last)) in enumerate(islice(text.lines_after(start), 50)):
        line = text.cased[first : min(last, first + REACH)]
        if indent <= depth and not (indent == depth and line.startswith("- ")):
            if is_certain and number == 0 and pattern(r"[^\s:=`]{3,}+").fullmatch(line):
                yield first, last
            return
        entry = pattern(rf"(?:- )?(?:{QUOTE}?([\w.-]++){QUOTE}?(?::| =)(?: |$))?").match(line)
        assert entry
        if entry[1] and not (is_certain and _holds_secrets(name, entry[1])):
            return  # other keys are judged by their own names
        if pattern(rf"{_CODE}|{_NOT_A_VALUE}|//|#|[{{}}\])]|\w++\($").match(line, entry.end()):
            return
        yield text.quoted(first + entry.end()) or (first + entry.end(), last)


def _depth(text: Text, name: _Name) -> int:
    """Return the indent of a name's line. A list item's dash counts as indent."""
    margin = pattern(rf"{GUTTER}([ \t]*+(?:- )?)").match(name.before + "x")
    assert margin
    return len(margin[1])


def _holds_secrets(name: _Name, key: str) -> bool:
    return key.lower() in ("value", "default", "data") or name.spelling.lower().endswith("s")


def _in_element(text: Text, name: _Name) -> Span | None:
    """Return the content of `<password>` or of `<entry key="password">`."""
    is_tag = pattern(r"<(?:\w{1,20}:)?$").search(name.before[-22:])
    is_attribute = pattern(rf"(?:name|key)={QUOTE}$").search(name.before[-16:])
    if not is_tag and not is_attribute:
        return None
    attribute = pattern(r" value=").match(text.lower, name.end)
    if attribute:
        return text.word(attribute.end())
    content = r"[^<>\n]{0,200}+(?<!/)>\s*+(?:<!\[cdata\[((?:(?!\]\]>).)*+)|([^<]{0,5000}+)(</)?)"
    found = pattern(content).match(text.lower, name.end)
    if not found:
        return None
    if found[1]:
        return found.span(1)
    if not found[2]:
        return None
    if found[3]:
        return found.start(2), found.start(2) + len(found[2].rstrip())
    # With no end tag, it is either cut short or a placeholder in a usage line.
    return text.word(found.start(2)) if text.cased[found.start(2) - 1] == ">" else None


def _as_argument(text: Text, name: _Name) -> Span | None:
    """Return the value in `setPassword("x")`, `define("DB_PASS", "x")` or `"--token", "x"`."""
    if name.spelling.startswith("-") or pattern(rf"\( ?{QUOTE}$").search(name.before[-10:]):
        found = pattern(rf"{QUOTE},\s*+(?:default ?= ?)?").match(text.cased, name.end)
        span = text.quoted(found.end()) if found else None
        if span and not text.cased.startswith("-", span[0]):
            return span
    is_lookup = pattern("get|read|load|fetch|find|ask").match(name.spelling.rpartition(".")[2])
    if text.cased.startswith("(", name.end) and not is_lookup:
        return text.quoted(name.end + 1)
    return None


def _in_pair(text: Text, name: _Name) -> Span | None:
    """Return the value in a record that has one field for the name and another for the value."""
    if not pattern(_LABEL).search(name.before[-80:]):
        return None
    boundary = pattern(rf"\}}|/>|\n{GUTTER} *+- |(?<![/\w])(?:name|key){QUOTE}? ?[:=>]")
    ahead = text.lower[name.end : name.end + REACH]
    label = pattern(_VALUE_LABEL).search(ahead)
    is_input = "type=" in name.before[-8:]
    if label and (is_input or not boundary.search(ahead, 0, label.start())):
        start = name.end + label.end()
    else:
        offset = max(name.start - REACH, 0)
        behind = text.lower[offset : name.start]
        labels = list(pattern(_VALUE_LABEL).finditer(behind))
        if not labels or pattern(r"\}|/>|- name").search(behind, labels[-1].end()):
            return None
        start = offset + labels[-1].end()
    if text.cased[start - 1] == ">" and text.cased[start - 2] != "=":
        content = pattern(r"[^<\n]*+").match(text.cased, start)
        return content.span() if content else None
    if name.opens_line or "\n" in text.cased[name.end : start]:
        return next(_assigned(text, name, start), None)
    return text.word(start)


def _after_space(text: Text, name: _Name) -> Span | None:
    """Return the value after a flag, a directive, a table's cell or a word of a sentence."""
    gap = pattern(
        r"[`*]{0,2}[ \t]++(?:\\\r?\n\s*+|[|│] ++|(is:?|was|(?:set )?to|for \S++ is) )?"
    ).match(text.lower, name.end)
    if not gap:
        return None
    start = gap.end()
    near = text.cased[start : start + REACH]
    if pattern(rf"[-=<>|&(){{}}#/]|{_NOT_A_VALUE}").match(near):
        return None
    if pattern(r"(?i:for|from|and|or|with) ").match(near):
        return None
    is_setting = pattern(
        r"(?:\b(?:env|arg|set|setx|setenv|set -\w+)|(?:login|machine|-u|user|username) \S+) +$"
    )
    if pattern(r"--?\w").match(name.spelling) or is_setting.search(name.before[-80:]):
        return text.word(start)
    is_password = name.secrecy is Secrecy.CERTAIN or name.spelling.lower() in ("token", "pin")
    if not is_password or name.before.endswith("/"):
        return None
    if pattern(rf"{QUOTE}[^\s,;)]").match(near) and (gap[1] or not near.startswith("`")):
        return text.quoted(start)
    is_last = pattern(r"[^\s(]++(?:[ \t\r]*+$| ++[|│])").match(near)
    is_cell = pattern(r"[|│] ++[`*]*+$").search(name.before[-20:])
    if is_last and (name.opens_line or is_cell):
        return text.word(start)
    # In a sentence, only a word that no sentence would have counts.
    is_odd = pattern(r"(?=\S*?\d)(?![\d.]{1,9}[,>])[^\s(=]{4,}+(?!\S)").match(near)
    ends_sentence = gap[1] and gap[1].startswith("is") and pattern(r"\S++$").match(near)
    return text.word(start) if is_odd or ends_sentence else None
