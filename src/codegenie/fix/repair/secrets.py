"""Telling secrets from code, by a file's name and by the shape of a string."""

import re
from collections.abc import Iterator

REDACTED = "[redacted]"
_SHORTEST_LEARNED = 8

_SECRET_FILE = re.compile(
    r"(^|/)(\.env([.-][^/]*|rc)?|[^/]*\.env|\.(npmrc|yarnrc|netrc|pypirc|pgpass|htpasswd)[^/]*"
    r"|\.git-credentials|\.dev\.vars|\.?bunfig\.toml|id_(rsa|dsa|ecdsa|ed25519)[^/]*"
    r"|\.?(secrets?|credentials?)(\.[^/]*)?|service[-_]?account[^/]*\.json"
    r"|[^/]*\.(pem|key|p8|p12|pfx|jks|keystore|ppk|gpg|asc|tfvars|tfstate))$"
    r"|(^|/)\.(ssh|aws|gnupg|kube|docker|secrets)/",
    re.IGNORECASE,
)
_NAME = (
    r"(?:secret|passw(?:or)?d|pass(?:phrase)?(?<![a-z]pass)|pwd|token|credentials?|_auth"
    r"|(?:api|access|private|secret|signing|encryption|license|master|auth)[_-]?key)"
)
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?s:.)+?)(?:-----END |\Z)",
        r"\b((?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|xox[a-z]-|[sr]k_(?:live|test)_|whsec_|sk-"
        r"|AIza|SG\.)(?=[\w.-]{0,60}[A-Z\d])[\w.-]{16,})",
        r"\b((?:AKIA|ASIA)[A-Z\d]{16})\b",
        r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
        r"://[^\s/:@'\"`]{0,200}:(?!\$\{)([^\s/@'\"`]{1,200})@",
        r"\b(?:Bearer|Basic) (?=[\w+/.~-]{0,60}[\d=])([\w+/.~=-]{12,})",
        rf"(?i){_NAME}['\"\]]{{0,2}}(?: ?: ?string)?\s{{0,40}}(?:[:=]|[!=]==?|\|\||\?\?)\s{{0,40}}"
        r"""(?:"([^"\n]{4,})|'([^'\n]{4,})|`([^`$\n]{4,}))""",
        r"(?:SECRET|PASSWORD|TOKEN|_KEY|_authToken|_auth|_password)=([^\s'\"`$(]{6,})",
    )
]
_LONG_WORD = re.compile(r"[\w+/=-]{32,}", re.ASCII)
_HEX = re.compile(r"(?<![\da-fA-F])[\da-fA-F]{32,}")
_KIND_CHANGE = re.compile(r"(?=[a-z][A-Z\d]|[A-Z]\d|\d[a-zA-Z])")
_SETTING = re.compile(r"""([\w.-]{1,80})["']?[ \t]*[=:][ \t]*["']?([^\s"']+)""")
_SENSITIVE = re.compile(rf"{_NAME}$|key$", re.IGNORECASE)


def is_secret_file(path: str) -> bool:
    return _SECRET_FILE.search(path) is not None


class Redactor:
    """Blanks what looks like a secret, and any value that it has learned is one."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def learn(self, text: str) -> None:
        """A failing test may print a value without the name that gave it away."""
        self._known.update(text[start:end] for start, end in _shaped(text))

    def learn_settings(self, text: str) -> None:
        """For `NAME=value` lines, which are secret far more often than code is."""
        self.learn(text)
        for name, value in _SETTING.findall(text):
            if _SENSITIVE.search(name) or (len(value) >= 16 and re.search(r"\d", value)):
                self._known.add(value)

    def __call__(self, text: str) -> str:
        """Every line keeps its number."""
        spans = list(_spans(text))
        for value in self._known:
            # A plain word, as in `token: "identifier"`, would be blanked all over the code.
            if len(value) >= _SHORTEST_LEARNED and not (value.isalpha() and len(value) < 16):
                spans += (found.span() for found in re.finditer(re.escape(value), text))
        pieces, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                pieces += [text[done:start], REDACTED]
            pieces.append("\n" * text.count("\n", max(start, done), end))
            done = max(done, end)
        return "".join(pieces) + text[done:]


def _shaped(text: str) -> Iterator[tuple[int, int]]:
    for shape in _SHAPES:
        yield from (found.span(found.lastindex or 0) for found in shape.finditer(text))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    yield from _shaped(text)
    yield from (found.span() for found in _HEX.finditer(text))
    yield from (found.span() for found in _LONG_WORD.finditer(text) if _is_random(found[0]))


def _is_random(word: str) -> bool:
    """Names and paths change between letters, capitals and digits once a word; keys, far more."""
    return len(_KIND_CHANGE.findall(word)) * 4 >= len(word) and any(map(str.isdigit, word))
