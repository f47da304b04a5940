"""Tell a log from prose, Markdown and source code."""

from __future__ import annotations

import re

from lcc._core.logs import TIME, read_log_line, reports_a_failure
from lcc._core.text import line_end_of

_SAMPLE_CHARACTERS = 6000
_FEW_COLOURS = 3
_BLANK_SHARE = 0.1
_SIGNS = "0123456789/\\_=:[]{}<>|@#$%+"
_SENTENCE_END = r"[^\W\d_][)\"»]?[.!?](?: +\w|\r?\n\r?\n)|。"
"""Within a line or before a blank one. A log's lines may end with a full stop too."""
_LONGEST_SENTENCE = 400
_MARKDOWN = r"\n\r?\n(?:#{1,6} [^\n]{1,100}\n(?:\r?\n|[-*] )|```)"
_CODE_SHARE = 0.7
_FEW_LINES = 4
_CODE = r"""(?x)
    /[/*] | [})\]] | @\w | \#[ !a-z] | \#\s*$ | ["']{3} | \{\s*$
  | (?: import | from | def | async | class | const | let | var | function | export | module | use
      | fn | pub | func | package | type | typedef | struct | static | extern | if | else | try
      | except | end ) \b
  | [A-Za-z_][\w.]* (?: :\ [^=]{1,80} )? \ =\s
  | [A-Za-z_] .* [;{(] \s*$
"""


def is_log(text: str) -> bool:
    """Whether a text is what a program printed line by line, and not prose, Markdown or code."""
    sample = _sample_of(text)
    if sample.count("\x1b[") > _FEW_COLOURS:
        return True
    lines = sample.strip().split("\n")
    if _is_prose(sample, lines) or _is_code(lines) or len(re.findall(_MARKDOWN, sample)) > 1:
        return False
    filled = list(filter(str.strip, lines))
    has_paragraphs = len(filled) < (1 - _BLANK_SHARE) * len(lines)
    if not has_paragraphs or 2 * len(list(filter(re.compile(TIME).match, filled))) > len(filled):
        return True
    for line in filled:
        # A manual indents the failures that it quotes.
        is_quoted = line.startswith(("   ", "\t"))
        if not is_quoted and (reports_a_failure(line) or read_log_line(line).is_exit):
            return True
    return False


def _sample_of(text: str) -> str:
    """A text's start, middle and end, with line feeds."""
    if len(text) > 3 * _SAMPLE_CHARACTERS:
        starts = (0, len(text) // 2, len(text) - _SAMPLE_CHARACTERS)
        text = "".join(text[start : start + _SAMPLE_CHARACTERS] for start in starts)
    return text.replace(line_end_of(text), "\n")


def _is_prose(sample: str, lines: list[str]) -> bool:
    """Whether most of a text is words in sentences, which a list of tests' names is not."""
    in_words = list(filter(_is_in_words, lines))
    if _LONGEST_SENTENCE * len(re.findall(_SENTENCE_END, sample)) < len(sample):
        in_words = list(filter(_is_a_paragraph, in_words))
    return 2 * sum(map(len, in_words)) > len(sample)


def _is_in_words(line: str) -> bool:
    """Whether a line is of some length, and under a twentieth of it is digits and signs."""
    return len(line) > 30 and 20 * sum(map(line.count, _SIGNS)) < len(line)


def _is_a_paragraph(line: str) -> bool:
    return len(line) > _LONGEST_SENTENCE or line.rstrip().endswith(tuple('.!?。"»'))


def _is_code(lines: list[str]) -> bool:
    """Whether most lines at the margin are comments or statements. A log indents its code."""
    at_margin = [line for line in lines if line[:1].strip()]
    code = list(filter(re.compile(_CODE).match, at_margin))
    return len(code) >= max(_CODE_SHARE * len(at_margin), _FEW_LINES)
