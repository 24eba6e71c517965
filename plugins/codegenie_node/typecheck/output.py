"""Reading what `tsc --pretty false --listFiles` prints."""

import posixpath
import re
from dataclasses import replace

from codegenie_node.typecheck.checker import Diagnostic

_ERROR = re.compile(r"(?:(.+?)\((\d+),(\d+)\): )?error (TS\d+): (.*)")


class Unreadable(Exception):
    """The output holds a line that tsc would not print."""


def parse_output(
    text: str, project: str, folder: str = ""
) -> tuple[list[Diagnostic], frozenset[str]]:
    """The errors and the files of a run that started in `folder` of the absolute `project`."""
    errors: list[Diagnostic] = []
    files = set()
    for line in text.replace("\r\n", "\n").split("\n"):
        if not line.strip():
            continue
        if line.startswith("  ") and errors:
            more = line.replace(f"{project}/", "")
            errors[-1] = replace(errors[-1], message=f"{errors[-1].message}\n{more}")
        elif match := _ERROR.fullmatch(line):
            path, row, column, code, message = match.groups()
            error = Diagnostic(code, message.replace(f"{project}/", ""))
            if path:
                path = posixpath.relpath(posixpath.join(project, folder, path), project)
                error = replace(error, path=path, line=int(row), column=int(column))
            errors.append(error)
        elif line.startswith("/"):
            inside = line.startswith(f"{project}/")
            files.add(line[len(project) + 1 :] if inside else posixpath.relpath(line, project))
        elif not line.startswith("bundled:///"):
            raise Unreadable(line)
    return errors, frozenset(files)
