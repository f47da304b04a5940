"""Tell which lines of a log report a failure.

The words are those that compilers, test runners, shells and servers have in common.
"""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from lcc._core.text import without_colours
from lcc._core.text_files import without_stray_bytes

_REPORT = 1.0
"""A line that says outright that something failed."""
_COMPLAINT = 0.45
"""A line with a word that failures use, and other lines too."""
_PLACE_IN_CODE = 0.3
_RED = 0.7
_OF_A_WARNING = 0.3
_JUDGED_CHARACTERS = 400

# A word does not count within a path, a flag or a name, as in `src/error.c` or `-Werror`.
_BEFORE = r"(?<![\w/\\.@$-])"
_AFTER = r"(?![\w/\\@-]|\.\w)"
_REPORTS = rf"""
    {_BEFORE} (?:
        (?: ERRORS? | ERR | FAIL(?:ED|URES?|S)? | FATAL | PANIC | CRITICAL | SEVERE ) {_AFTER}
      | (?i: error | fatal | failure | failed | panic | exception | ошибка | fehler | erreur )
        (?: \ ?:(?!:) | [\]!] | \[\w+\] | \ [A-Z]+\d )
      | (?i: (?:level|severity) \W+ (?: error | fatal | critical ) )
      | [1-9]\d* \ (?:\w+\ )? (?i: errors? | failures? | failed | failing | problems? ) {_AFTER}
      | Traceback | Caused\ by | panicked | not\ ok | undefined\ reference | Segmentation\ fault
      | (?i: assertion\ failed | (?:unhandled|uncaught)\ \w | out\ of\ memory | core\ dumped )
    )
  | \w (?: Error | Exception | Failure ) (?: :(?!:) | \) | \s*$ )
  | ^\W* (?i: error | failed | failures? | fatal | exception ) {_AFTER}
  | ^E\ \ | [✗✘✖✕❌] | 错误 | 失败 | エラー
  | (?: HTTP/[\d.]+" | status"?[:=] ) \ ?5\d\d\b
"""
_COMPLAINTS = rf"""
    {_BEFORE} (?:
        error(?:s|ed)? | fail(?:s|ed|ing|ures?)? | fatal | exception | crash(?:ed)? | abort\w*
      | can(?:not|'t|\ not) | could(?:\ not|n't) | unable\ to | (?:does|did)(?:\ not|n't)
      | not\ (?:found|defined|supported|allowed|installed|available) | no\ such | no\ \w+\ found
      | undefined | unknown | unresolved | unrecogni[sz]ed | missing | invalid | illegal | broken
      | denied | refused | rejected | killed | terminated | timed\ out | exceeded | stalled
      | mismatch | conflicts? | incompatible | violations? | (?:un)?expected | actual | assert\w*
      | ошибк\w+ | не\ удалось | échec | fehlgeschlagen
    ) {_AFTER}
"""
_NO_FAILURES = r"""
    \b (?: 0 | no | zero | without ) \ (?:\w+\ )? (?: errors? | fail\w* | problems? ) \b
  | \b (?: err\w* | fail\w* | exception ) "? \ ?[:=]\ *
    (?: 0\b | null | none | nil | false | "" | \[\] )
"""
TIME = r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?"
"""The time with which an entry may start."""
_TAG = r"\[(?:[A-Za-z][^\[\]]{0,30}| *\d+\.\d+)\]|[A-Za-z][\w.-]{0,40} +\|"
"""What a program puts before each line that it passes on, as in `[info]` or `web-1 |`."""
_PREFIX = rf"(?:(?:[^\t]{{1,80}}\t){{0,3}}{TIME} ?)?(?:(?P<tag>{_TAG})(?: |(?=\s|$)))?"
"""A time, which columns may precede, and a tag."""
_PASSED = r"^\W*(?:[✓✔√]|ok\b|PASS)|(?:\bPASSED\b|[. ](?:ok|OK|passed)\W*$)"
_WARNS = r"(?i)\bwarn|deprecat"
_PLACE = r"\w\.[a-zA-Z]{1,6}(?::\d|\(\d| ?\(\d+,|\", line \d)|\bline \d"
_IN_RED = r"\x1b\[(?:\d{1,2};){0,3}(?:31|91|41)(?:;\d{1,2})?m *[^\s\x1b]"
_BAD_EXIT = r"""
    \b (?: exit | exited ) \b (?: \W{1,3} (?: with | code | status ) )*
    \W{1,3} [1-9]\d{0,2} \b
  | \b [1-9]\d{0,2} \ exit\ status
"""


@cache
def _compiled(source: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(source, flags)


class LogLine(NamedTuple):
    plain: str
    """The line as a person reads it: without colours, NULs and the space around it."""
    failure: float
    """How clearly it reports a failure, from 0 to 1."""
    is_exit: bool
    """It says that a command ended with a status other than 0."""
    is_indented: bool


def read_log_line(line: str) -> LogLine:
    """Return what one line of a log says."""
    plain = without_stray_bytes(without_colours(line)).replace("\0", "").removeprefix("\ufeff")
    prefix = _compiled(_PREFIX).match(plain)
    assert prefix  # all of it is optional
    message = plain[prefix.end() :]
    is_red = "\x1b" in line and _compiled(_IN_RED).search(line) is not None
    failure = _failure_of(prefix["tag"] or "", message.strip()[:_JUDGED_CHARACTERS], is_red=is_red)
    lowered = message.lower()
    is_exit = "exit" in lowered and _compiled(_BAD_EXIT, re.X).search(lowered) is not None
    return LogLine(plain.strip(), failure, is_exit, message.startswith((" ", "\t")))


def _failure_of(tag: str, message: str, *, is_red: bool) -> float:
    if not message:
        return 0
    strength = _strength_of_words(message)
    if strength:
        rest, denials = _compiled(_NO_FAILURES, re.X | re.I).subn("", message)
        if denials:
            strength = _strength_of_words(rest)
    if tag:
        strength = max(strength, _strength_of_words(tag))
    if is_red:
        strength = max(strength, _RED)
    if not strength or _compiled(_PASSED).search(message) or _compiled(_PASSED).search(tag):
        return 0
    if strength < _REPORT and _compiled(_WARNS).search(f"{tag} {message}"):
        return strength * _OF_A_WARNING
    return strength


def _strength_of_words(plain: str) -> float:
    if _compiled(_REPORTS, re.X).search(plain):
        return _REPORT
    if _compiled(_COMPLAINTS, re.X).search(plain.lower()):
        return _COMPLAINT
    return _PLACE_IN_CODE if _compiled(_PLACE).search(plain) else 0


def reports_a_failure(text: str) -> bool:
    """Whether any line of a text says outright that something failed."""
    return any(read_log_line(line).failure == _REPORT for line in text.split("\n"))
