"""Find secrets by their own shape or by that of their line, where no name points at them."""

from __future__ import annotations

from collections.abc import Iterator

from lcc._core.masking.scanning import GUTTER, QUOTE, REACH, Text, pattern
from lcc._core.spans import Span

# Each rule is a lower-case word that the text must hold, and a pattern whose group is the secret.
_RULES = (
    # User info: a password, one whose "@" was cut off, and a token as the user.
    ("://", r"""://[^\s:/"'\[]{0,200}+:(?!\d{1,5}[/?#"',])([^\s"]{1,200})@[\w\[$]"""),
    ("://", r"""://[\w.%+-]{0,200}+:(?![\d$]{1,5}\b|[${<])([^\s/@"'`]{1,200})(?:…|\Z)"""),
    ("://", r"://([\w%-]{16,200}+)(?::[\w-]{0,40})?@"),
    ("://", r"""https?://([^\s:/@"']{1,200}+)@"""),
    (":\\/\\/", r":\\/\\/[^\s:/]{0,200}+:([^\s\"]{1,200})@"),
    ("%3a%2f%2f", r"%3a%2f%2f[\w.-]{0,80}+%3a([^\s&]{1,200})%40"),
    ("@tcp(", r":([^\s:]{1,200})@tcp\("),
    ("jdbc:oracle", r"jdbc:oracle:\w{1,9}:\w{1,40}/([^\s@]{1,200})"),
    ("code=", r"[?&]code=([\w%./+=-]{8,}+)"),
    ("hook", r"(?:hooks\.[\w.]{1,40}/\w{1,20}|/webhook(?:s/\d{9,30}|b2))/([\w/@-]{8,}+)"),
    # Headers
    (
        "authorization",
        rf"authorization{QUOTE}?[ ,:=>]{{1,5}}{QUOTE}?"
        r"(?:digest|oauth|aws4\S{0,20}|hawk|signature) (.++)",
    ),
    (
        "authorization",
        rf"authorization{QUOTE}?\]? ?[:=]>? ?{QUOTE}?[\w-]{{1,30}} (?![$<{{])([^\s\"'`\\]++)",
    ),
    ("bearer ", r"\bbearer (?!(?:tokens?|auth\w*|header|scheme|path)\b|[$<{])([\w.~+/=-]{3,}+)"),
    ("basic ", r"\bbasic ([a-z0-9+/]{6,}+=++)"),
    ("cookie:", r"""cookie: ?([\w.%-]{1,80}=(?:[^\r\n"']|(?<==)"[^"\n]{0,200}")*+)"""),
    # Files of passwords: htpasswd and shadow, and curl's cookie jar.
    ("$", r"(\$(?:2[abxy]?|apr1|[156y]|argon2\w{1,2}|scrypt|pbkdf2[\w-]{0,9})\$[\w$./+=,-]{6,}+)"),
    ("sha}", r"\{s?sha\}(\S++)"),
    ("\tfalse\t", r"\t(?:true|false)\t\d{1,12}\t\S{1,200}\t(\S++)"),
    ("\ttrue\t", r"\t(?:true|false)\t\d{1,12}\t\S{1,200}\t(\S++)"),
    # SQL, and calls that take a user and a password.
    ("password for", r"password for \S{1,99} ?= ?(?:password\()?('[^'\n]*+)"),
    ("password for", r"password for \S{1,99}: (\S++)"),
    (
        "identified ",
        r"""identified (?:with \w{1,40} )?(?:by|as(?= ')) ('[^'\n]*+'?|"[^"\n]*+"?|[^\s;]++)""",
    ),
    (
        "(",
        r"""(?:auth ?= ?|(?:auth|login|credentials?|authenticate))\("""
        r"""(?:"[^"\n]{1,80}"|'[^'\n]{1,80}')"""
        r""", ?("[^"\n]{1,200}"|'[^'\n]{1,200}')""",
    ),
)
_PGPASS = r"""(?:^|[\s→"':])[\w.*/-]{1,99}+:(?:\d{4,5}|\*):[\w*-]{1,63}+:[\w*.@-]{1,63}+:(\S++)"""
_PREFIXED = (
    r"(?=[sSrgwdxphnAey])(?<![A-Za-z0-9])(?:(?:[sr]k_(?:live|test)|gh[pousr]|github_pat|whsec|shp(?:at|ss)|dop_v1)_"
    r"|(?:sk|glpat|xox[a-z]|xapp|pypi)-(?=[\w-]{0,40}[A-Z\d])|(?:hf|npm|gsk)_(?=[a-z]{0,20}[A-Z\d])"
    r"|A[KS]IA(?=[A-Z\d]{8})|AIza|eyJ|ya29\.|hvs\.|SG\.|AGE-SECRET-KEY-)[\w.+/=-]{8,}+"
)
_KEY_LABEL = r"[A-Z0-9 ]{0,40}(?:PRIVATE KEY|SECRET KEY|Static key)[\w ]{0,9}-{4,5}"
_KEY_BLOCK = (
    rf"(?s:-{{4,5}} ?BEGIN {_KEY_LABEL}.*?(?:END {_KEY_LABEL}|\Z))"
    r"|(?s:Private-Lines: \d.*?(?:Private-MAC: \w*+|\Z))"
)


def find(text: Text) -> Iterator[Span]:
    for word, rule in _RULES:
        if word in text.lower:
            for found in pattern(rule).finditer(text.lower):
                if not text.is_placeholder(found.span(1)):
                    yield found.span(1)
    if "private" in text.lower or "----" in text.lower:
        yield from _key_blocks(text)
    if "kind: secret" in text.lower or '"secret"' in text.lower:
        yield from _kubernetes_data(text)
    if text.lower.count(":") > 3:
        for found in pattern(_PGPASS).finditer(text.lower):
            yield found.span(1)
    for found in pattern(_PREFIXED).finditer(text.cased):
        yield found.span()
    for found in pattern(r"[A-Za-z0-9_+/-]{12,}+(?:(?=…)|(?<=[\w+/-]{20}))").finditer(text.cased):
        yield from _random_parts(text, found.span())


def _key_blocks(text: Text) -> Iterator[Span]:
    """Yield private keys, and the end of one whose start is not in the text."""
    done = 0
    for block in pattern(_KEY_BLOCK).finditer(text.raw):
        yield block.span()
        done = block.end()
    ending = pattern(rf"-{{4,5}} ?END {_KEY_LABEL}").search(text.raw, done)
    if ending:
        start = max(ending.start() - REACH, 0)
        # The full lines before the last are found as random tokens.
        last_line = pattern(r"(\S++)\s*+\Z").search(text.cased, start, ending.start())
        if last_line:
            yield last_line.span(1)


def _kubernetes_data(text: Text) -> Iterator[Span]:
    """Yield all values under `data` in a Secret, whatever their names."""
    if not pattern(r'kind"?: ?"?secret\b').search(text.lower):
        return
    done = 0
    for heading in pattern(rf'^{GUTTER} *+("?)(?:string)?data"?:[ {{\r]*+$').finditer(text.lower):
        if heading.start() < done:
            continue
        depth = text.indent_at(heading.start(1))
        for indent, (start, end) in text.lines_after(heading.end()):
            if indent <= depth:
                break
            key = pattern(r'(?:"?[\w.-]++"?: )?').match(text.cased, start)
            assert key
            done = end
            yield key.end(), end


def _random_parts(text: Text, span: Span) -> Iterator[Span]:
    """Yield what is random in a run of the characters that tokens and paths are made of."""
    token = text.cased[span[0] : span[1]]
    if "/" not in token:
        for part in pattern(r"[A-Za-z0-9]{24,}+").finditer(text.cased, *span):
            if _is_one_case_random(part[0]):
                yield part.span()
    if token.islower() or token.isupper():
        return
    is_path = pattern(r"^/[a-z]{3,}+/|(?:^|/)[A-Z]?[a-z]{3,}+/(?:[^/]*+/){0,9}[a-z]{3,}+(?:/|$)")
    if not is_path.search(token) and _is_mixed_case_random(token):
        yield span
    elif "://" in text.before(span[0] + 2).rpartition(" ")[2]:
        # A random name in a file's path is no secret, but in a URL it may be the key.
        for part in pattern(r"[\w+-]{20,}+").finditer(text.cased, *span):
            if _is_mixed_case_random(part[0]):
                yield part.span()


def _is_mixed_case_random(token: str) -> bool:
    """Whether case changes much more often than it does in names made of words."""
    parts = pattern(r"[A-Za-z0-9]++").findall(token)
    mixed = "-".join(
        part for part in parts if pattern(r"[a-z]\d*+[A-Z]|[A-Z]{2}[a-z]").search(part)
    )
    if len(mixed) < 12 or 2 * len(mixed) < len(token):
        return False
    pieces = pattern(r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|\d++").findall(mixed)
    in_words = sum(map(len, pattern(r"[A-Z]?(?=[a-z]{0,2}[aeiou])[a-z]{3,}+").findall(mixed)))
    if not pattern(r"[\d+]").search(token):
        in_words *= 2  # without a digit it is more likely a name
    return len(mixed) < 4 * len(pieces) and 5 * in_words < 3 * len(mixed)


def _is_one_case_random(token: str) -> bool:
    """Whether digits are strewn among letters. Hexadecimal is left: it is nearly always a hash."""
    if pattern(r"(?:0x)?[0-9a-fA-F]++").fullmatch(token):
        return False
    return (token.islower() or token.isupper()) and len(pattern(r"\d++").findall(token)) > 2
