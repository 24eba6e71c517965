"""Lending git a login, so that it reaches no file, no command line and no other host."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from codegenie.errors import CodegenieError
from codegenie.fleet.address import PROTOCOLS
from codegenie.fleet.listing import ListedRepository
from codegenie.forge.api import origin_of
from codegenie.forge.choice import FORGES
from codegenie.forge.remote import Unreachable
from codegenie.text import ignore

_TOKEN_USERS = {"github": "x-access-token", "gitlab": "oauth2"}
# `printf` is built into the shell, so no process has the password among its arguments.
_HELPER = (
    '!f() { test "$1" = get && printf "username=%s\\npassword=%s\\n" '
    '"$CODEGENIE_GIT_USER" "$CODEGENIE_GIT_PASSWORD"; }; f'
)


@contextmanager
def signed_in(target: ListedRepository, login: str) -> Iterator[None]:
    """The block must run nothing but git, and the process nothing else meanwhile."""
    variables = {"GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS)} if target.is_url else {}
    user, _, password = map(unquote, login.partition(":"))
    if token := _token_for(target):
        user, password = _TOKEN_USERS[target.forge], token
    if secret := password or user:
        variables |= _credentials(target.location, user, password)
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    except CodegenieError as error:
        problem = error.problem.replace(secret, "***") if secret else error.problem
        if target.safe_name and isinstance(error, Unreachable):
            problem = _without_address(problem, target)
        raise type(error)(problem, error.remedy) from None
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def _without_address(said: str, target: ListedRepository) -> str:
    """git, ssh and servers repeat parts of a URL in many forms, so each word with one must go."""
    hidden = _words(f"{target.location} {unquote(target.location)}")
    hidden -= _words(f"{target.safe_name} git")
    long = [word for word in hidden if len(word) > 3]

    def shown(found: re.Match[str]) -> str:
        repeats = hidden & _words(found[0]) or any(word in found[0].lower() for word in long)
        return "***" if repeats else found[0]

    return re.sub(r"\S+", shown, said)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def _token_for(target: ListedRepository) -> str:
    """This machine's token, for a repository that was discovered on the token's own host."""
    if not target.forge:
        return ""
    forge = FORGES[target.forge](ignore)
    forge.api.check_url()
    return forge.api.token if origin_of(target.location) == origin_of(forge.web) else ""


def _credentials(url: str, user: str, password: str) -> dict[str, str]:
    """A credential helper for the URL's host alone. After a redirect, git asks for the new one."""
    if re.search(r"[\0\r\n]", user + password):
        raise CodegenieError("The URL's login has a line break or a null in it.")
    scope = f"credential.{'/'.join(url.split('/')[:3])}"
    # An empty helper drops the user's own, which would store the password. A login without one may
    # be a name that they have the password for.
    first = (f"{scope}.helper", "") if password else (f"{scope}.username", user)
    variables = {"CODEGENIE_GIT_USER": user, "CODEGENIE_GIT_PASSWORD": password}
    count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate([first, (f"{scope}.helper", _HELPER)], count):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables | {"GIT_CONFIG_COUNT": str(count + 2)}
