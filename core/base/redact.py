"""Taking passwords, keys and tokens out of text that is stored or shared."""

import functools
import re
from collections.abc import Iterable, Mapping

MASK = "[redacted]"
_SECRET_WORD = (
    r"(?:password|passwd|passphrase|secret|token|api[_-]?key|credentials?|cookie|auth|_pwd|_pass|\bpass"
    r"|(?<!sort)(?<!primary)(?<!foreign)(?<!cache)[_-]key)"
)
# The rest of one shell command, which may have quoted text and continued lines.
_COMMAND = r"""(?:[^\n|;&'"\\]|\\[\s\S]|'[^']{0,500}'|"[^"]{0,500}"){0,500}?"""
_VALUE = r"""\\?"[^"\n]*"|'[^'\n]*'|[^\s"',;&]+"""
_A_WORD = r"(?-i:[A-Za-z][a-z-]{0,19})(?![\w~+/=-]|\.\w)"
# A switch, or a sentence that goes on after "token: " or "auth: ".
_NO_SECRET = rf"""(?: |(?:true|false|null|none)(?![^\s.,;)}}"'])|(?:(?<=token: )|(?<=auth: )){_A_WORD} [a-z]+ [a-z])"""
# Group 1 is what stays.
_PATTERNS = (
    r"()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
    r"(://)[^/\s]{1,512}(?=@)",
    r"(\bcookie: *)[^\n\"']+",
    r"(\bauthorization\\?[\"']?: *\\?[\"']?[a-z][\w-]{0,20} +)[^\s\"'\\]+",
    rf"(\b(?:bearer|basic) +)(?!{_A_WORD})[\w.~+/=-]{{8,}}",
    rf"""((?:{_SECRET_WORD}|authorization|[?&]key)\\?["']? ?[=:] *)(?!{_NO_SECRET})(?:{_VALUE})""",
    rf"((?:--[\w-]{{0,30}}{_SECRET_WORD}|server password|\bset +[\w.]{{0,30}}{_SECRET_WORD}) +)(?:{_VALUE})",
    rf"(\bcurl\b{_COMMAND}\s(?:-[a-z]{{0,9}}u ?|--(?:proxy-)?user[ =])['\"]?[^\s:]{{0,100}}:)[^\s'\"]+",
    rf"(\bcurl\b{_COMMAND}\s(?-i:-b) ?)(?=\S*=)(?:{_VALUE})",
    rf"(\b(?:mysql|mariadb)\w*\b{_COMMAND}\s(?-i:-p))(?:{_VALUE})",
    rf"(\b(?:sshpass -p|redis-cli\b{_COMMAND}\s-a|login\b{_COMMAND}\s(?-i:-p)) ?)(?:{_VALUE})",
    r"()\b(?:sk|pk|rk|ghp|gho|ghs|ghu|github_pat|glpat|xox[a-z]|hf|npm|gsk|xai)[-_][\w-]{16,}",
    r"()\b(?-i:AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
)
# No pattern matches without one of these. Most text has none, and this look costs a tenth as much.
_HINT = re.compile(
    r"-----begin|://|cookie|auth|bearer|basic|pass|_pwd|secret|token|key|credential|curl|mysql|mariadb|redis-cli|login"
    r"|[-_][\w-]{16}|akia|aiza|eyj"
)
_SECRET_NAME = re.compile(r"PASS|SECRET|TOKEN|KEY|CREDENTIAL|COOKIE|(^|_)AUTH($|_(?!SOCK))", re.IGNORECASE)
# A shorter value, such as "1" or "yes", would blank out ordinary words.
_SHORTEST_SECRET = 4


def secrets_in(environment: Mapping[str, str]) -> list[str]:
    return [environment[name] for name in _secret_names(tuple(environment))]


@functools.lru_cache(64)
def _secret_names(names: tuple[str, ...]) -> list[str]:
    return list(filter(_SECRET_NAME.search, names))


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, MASK)
    for pattern in _PATTERNS if _HINT.search(text.casefold()) else ():
        text = re.sub(pattern, rf"\1{MASK}", text, flags=re.IGNORECASE)
    return text
