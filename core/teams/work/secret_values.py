"""Picking out the values that may be secret in a copied file, such as .env. Each comes with its name, if it has one."""

import re
from collections.abc import Iterator

_SHORTEST_NAMED, _SHORTEST_UNNAMED = 8, 16
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]{1,80})["']?[ \t]*(=|:(?!//))[ \t]*(?:"((?:[^"\\\n]|\\.){0,4000})"|'([^'\n]{0,4000})'"""
    r"""|([^\s"'{\[][^\n]{0,4000}?)(?=[ \t]+#|[ \t]*$))""",
    re.MULTILINE,
)
# As in an address's query, or a connection string.
_INNER_ASSIGNMENT = re.compile(r"""(?<=[?&;=\s"'])([\w.-]{1,80})(=)(?=([^\s&;"']{1,4000}))""")
_SECRET_NAME = re.compile(
    r"(?i:secret|passw|passphrase|passcode|pwd|credential|authorization|cookie|signature|(?:^|_)pw$|pin$|^sig$)"
    # These only at the end of a word, and not as in KEYBOARD, tokenizer or PASSPORT.
    r"|(?:KEY|TOKEN|PASS|AUTH|SALT|PRIVATE)S?(?![A-Z])|(?:[Kk]ey|[Tt]oken|[Pp]ass|[Aa]uth|[Ss]alt|[Pp]rivate)s?(?![a-z])"
)
# The address itself lets anybody in.
_SECRET_ADDRESS = re.compile("webhook|dsn", re.IGNORECASE)
# A variable is taken for a secret unless its name ends in one of these.
_PLAIN_NAME = re.compile(
    "(?:^|_)(?:ur[il]|host|hostname|domain|endpoint|origins?|registry|path|dir|file|name|user|username|email|from|env|model"
    "|region|bucket|version|level|tz|timezone|locale|lang|options|opts|flags|module|image|project|header|type|provider"
    "|method|mode|algorithm|algo|strategy|realm|layout|format|policy|scopes?|enabled|ttl|expiry"
    "|(?:sort|order|group|partition|foreign|routing)_?key)$",
    re.IGNORECASE,
)
# An address, a path, another variable, or a word that stands in for a secret.
_PLAIN_VALUE = re.compile(
    r"\w+://[^@]*|[.~]*/[\w./-]*|\$\{?\w+\}?|\{(?:env|file):.*\}|postgres(?:ql)?|password|change-?me|localhost|development"
    r"|placeholder|not-?(?:needed|required|set|used)|required|optional|disabled|lm-studio",
    re.IGNORECASE,
)
_PASSWORD_IN_AN_ADDRESS = re.compile(r"://[^\s:/@]*:([^\s@]{8,500})@")
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{20,}")
_UNBROKEN = re.compile(r"[A-Za-z0-9]{16,}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_HINTS = ("key", "token", "secret", "pass", "pwd", "credential", "webhook", "dsn", "@")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----(.{0,20000}?)-----END", re.DOTALL)
# Code that fetches a secret, or a sentence about one.
_CODE_OR_WORDS = re.compile(r"[A-Za-z_.$]+[,;]?|.*[\s(){}].*")

Found = tuple[str, str]  # its name, and the value


def random_looking(text: str) -> Iterator[Found]:
    """The words that look like a key whatever they are called, as the lines of a private key do."""
    for word in _LONG_WORD.findall(text):
        yield from (("", run) for run in _UNBROKEN.findall(word) if _is_random(run))


def _is_random(run: str) -> bool:
    """Whether a word looks random. A name such as convertToBase64String has long syllables and one number at most."""
    numbers = 0 if run.isdigit() else len(re.findall(r"\d+", run))
    return (
        numbers > 1
        or (numbers == 1 and (run.islower() or run.isupper()))
        or len(run) < 2.5 * len(_SYLLABLE.findall(run))
    )


def possible_secrets(text: str, is_prose: bool = False) -> Iterator[Found]:
    """Yield the name and value of each possible secret. In prose, such as AGENTS.md, a colon is no assignment."""
    for name, sign, *forms in (*_ASSIGNMENT.findall(text), *_INNER_ASSIGNMENT.findall(text)):
        if (sign == "=" or not is_prose) and _is_secret(name, sign, value := "".join(forms).strip()):
            yield name, value.removeprefix("Bearer ")
    passwords = _PASSWORD_IN_AN_ADDRESS.findall(text)
    yield from (("the password in an address", each) for each in passwords if not _PLAIN_VALUE.fullmatch(each))
    yield from random_looking(text)
    if len(words := text.split()) == 1 and len(words[0]) >= _SHORTEST_UNNAMED and "=" not in words[0].rstrip("="):
        yield "", words[0]  # a file that is only a token


def evident_secrets(text: str) -> Iterator[Found]:
    """Yield only private keys, and single words under a secret's name. It is quick, and suits code and data."""
    if not _has_a_hint(text):
        return
    for key in _PRIVATE_KEY.findall(text):
        yield from random_looking(key)
    for name, value in possible_secrets("\n".join(filter(_has_a_hint, text.split("\n")))):
        if name not in ("", "key") and not _CODE_OR_WORDS.fullmatch(value):
            yield name, value


def _has_a_hint(text: str) -> bool:
    return any(map(text.lower().__contains__, _HINTS))


def _is_secret(name: str, sign: str, value: str) -> bool:
    if _SECRET_ADDRESS.search(name) and "://" in value and "://localhost" not in value:
        return True
    if _PLAIN_VALUE.fullmatch(value) or _PLAIN_NAME.search(name):
        return False
    if _SECRET_NAME.search(name):
        return len(value) >= _SHORTEST_NAMED
    return sign == "=" and name.isupper() and len(value) >= _SHORTEST_UNNAMED


def names_a_secret(text: str) -> bool:
    """Whether the text gives a value to a name such as PASSWORD, however short that value is."""
    return any(
        _SECRET_NAME.search(name) and not _PLAIN_NAME.search(name) and any(forms)
        for name, _, *forms in _ASSIGNMENT.findall(text)
    )
