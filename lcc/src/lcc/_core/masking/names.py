"""Tell from a name, such as `DB_PASS` or `clientSecret`, whether its value is a secret."""

from __future__ import annotations

from enum import Enum

from lcc._core.masking.scanning import pattern

HINT = (
    "pass|pw|secret|token|key|auth|cred|cookie|sess|sig|salt|pin|psk|otp|jwt|bearer|mnemonic"
    "|pepper|sid|pat|cvv|seed|contrase|senha|kennwort|пароль|密码|パスワード"
)
"""A name without any of these is not looked at."""


class Secrecy(Enum):
    NONE = "the value is no secret"
    POSSIBLE = "the name has other meanings, so the value decides"
    CERTAIN = "any literal value is a secret"


_PASSWORD = (
    r"\w*(?:passw(?:or)?[dt]s?|passphrase|passcode|passkey|pwd)"
    r"|pw|pswd?|psk|mnemonic|pepper|cvv|contraseña|senha|kennwort|\w*(?:пароль|密码|パスワード)"
    r"|\w*(?:api|access|secret|private|auth|master|license|app)key|\w+token|\w*sessid|jsessionid"
    r"|(?!by|com|sur|tres|over|under|encom|sub|multi|low|high|render)\w+pass|(?:root|bind|db)pw"
)
_SECRET = (
    r"(?:secrets?|credentials?|\bcreds?)"
    r"(?: (?:value|string|data|hash|b|base|hex|prod|production|dev|staging|live|old|new|v))*$"
)
_AMBIGUOUS = (
    r"secrets?|credentials?|pass|tokens?|keys?|auth|authorization|cookies?|jwt|bearer|salt|pin"
    r"|t?otp|pat"
)
_SECRET_PAIR = (
    r"\b(?:(?:api|access|secret|private|priv|signing|encryption|crypto|master|licen[sc]e|account"
    r"|client|app|application|shared|subscription|auth|session|service|admin|deploy|hmac|aes|jwt"
    r"|consumer|functions|unseal|recovery|webhook|role|write|tls|ssh) keys?"
    r"|(?:seed|recovery|pass) phrase|(?:auth|access|recovery|pin) codes?|key data)\b"
)
_SESSION = r"\b(?:session|sid|sig|signature)$"
_DESCRIBES = (
    r"(?:file|path|dir|ur[li]|name|id|arn|ref|len|length|count|size|type|kind|limit|field|label"
    r"|error|header|prefix|policy|mode|method|provider|endpoint|format|input|prompt|pattern|form"
    r"|manager|store|helper|service|scope|usage|budget|option|user|host|port|version|rate)s?"
    r"|enabled|ms|seconds|required|min|max|ttl|timeout|expiry|expires|expiration|at|stdin|reset|env|var"
    r"|authentication|algorithm|used|domain|test|tests|py|[jt]sx?|md|json|ya?ml|txt|rs|go|rb|sh"
)
_NO_SECRET = (
    r".*\b(?:public|primary|foreign|sort|cache|partition|publishable) keys?"
    r"|(?:no|has|is|use|show|max|num|ask|proxy(?= pass$)|fastcgi) .*|.* tokens"
)


def secrecy_of(name: str) -> Secrecy:
    """Judge a name by its words, in any of the usual spellings."""
    spaced = pattern(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[\W\d_]+").sub(" ", name)
    words = spaced.lower().split()
    phrase = " ".join(words)
    if not words or pattern(_DESCRIBES).fullmatch(words[-1]):
        return Secrecy.NONE
    if phrase in ("pwd", "oldpwd"):
        return Secrecy.POSSIBLE
    if pattern(_NO_SECRET).fullmatch(phrase) and not name.isupper():
        return Secrecy.NONE
    if pattern(_SECRET).search(phrase):
        return Secrecy.CERTAIN
    if pattern(_SECRET_PAIR).search(phrase) or any(map(pattern(_PASSWORD).fullmatch, words)):
        return Secrecy.CERTAIN
    is_variable = name.isupper() and len(words) > 1 and words[-1] != "tokens"
    if is_variable and any(map(pattern(_AMBIGUOUS).fullmatch, words)):
        return Secrecy.CERTAIN
    if words[-1] in ("pass", "token", "authorization") and len(words) > 1:
        return Secrecy.CERTAIN
    if words[-1] == "value" and len(words) > 1:
        words.pop()
    if pattern(_AMBIGUOUS).fullmatch(words[-1]) or pattern(_SESSION).search(phrase):
        return Secrecy.POSSIBLE
    return Secrecy.NONE
