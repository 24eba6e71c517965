"""What an error of the tests says about their surroundings."""

import re

from codegenie.ext import one_line, printable

_NAME = r"([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)"
_ABSENT = (
    r"(?i:required|missing|not (?:set|defined|found|provided)|must be (?:set|defined|provided))"
)
_VARIABLE = re.compile(
    rf"(?<!ReferenceError: )\b(?!ERR_|MODULE_NOT){_NAME}\W{{0,4}}(?:[\w ]{{0,25}} )?{_ABSENT}"
    r"|(?i:missing|required|\bset|define|provide|env(?:ironment)? var\w*(?: not found)?)"
    rf"\W{{1,4}}(?:[a-z]+\W{{1,3}}){{0,4}}(?!ERR_){_NAME}"
    rf"|Configuration key \"{_NAME}\" does not exist"
)
_SERVICES = {
    "mongodb": re.compile(
        r":27017\b|Mongo\w*(Network|ServerSelection)\w*Error|buffering timed out"
    ),
    "postgresql": re.compile(r":`?5432\b"),
    "mysql": re.compile(r":`?3306\b"),
    "redis": re.compile(r":6379\b|MaxRetriesPerRequestError"),
}
_NO_CONNECTION = re.compile(
    r"ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|Can't reach database|ConnectionRefused"
    r"|Unable to connect to the database"
)
_ASSERTION = re.compile(r"AssertionError|(\w*[Ee]rror: )?expect(\(|ed )")
_NO_TESTS = re.compile(
    r"^(Error: |error: )?(No tests found|No test files found|0 test files m)", re.M
)
_ERROR_LINE = re.compile(r"^.{0,40}?(\w*Error|error)\b[^:\n]{0,60}: \S.*", re.M)
_COPY = re.compile(r"(?:file://)?(?<![\w.])/[^\s'\"]{0,200}?/(?:base|head)(?:-again)?/")
"""Where a side lies for one run, which tells a person nothing."""
_READ = 50_000


def is_assertion(error: str) -> bool:
    return bool(_ASSERTION.match(error))


def lacks_something(error: str) -> bool:
    """Whether it is about a variable or a connection, and not about the code."""
    return not is_assertion(error) and bool(_VARIABLE.search(error) or _NO_CONNECTION.search(error))


def finds_no_tests(output: str) -> bool:
    return bool(_NO_TESTS.search(printable(output[-_READ:])))


def first_error(text: str) -> str:
    found = _ERROR_LINE.search(printable(text[-_READ:]))
    return one_line(_COPY.sub("", found[0]).strip(), 160) if found else ""


def advice(text: str) -> str:
    """A sentence on the variable or the service that `text` complains of, if it names one."""
    text = printable(text[-_READ:])
    if found := _VARIABLE.search(text):
        name = next(filter(None, found.groups()))[:100]
        return f"The tests seem to lack the variable {name}: --set tests.env.{name}=VALUE."
    for name, pattern in _SERVICES.items():
        if pattern.search(text):
            return f"The tests seem to lack the service {name}: --set 'tests.services.{name}={{}}'."
    return ""
