"""Putting the page together."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from codegenie.report.fleet_summary import FleetSummary
from codegenie.report.history import Changes
from codegenie.report.page.data import page_data
from codegenie.report.page.overview import Overview, tally
from codegenie.report.page.rows import STATUSES, gather
from codegenie.report.page.steps import count, next_steps, repositories_in_words
from codegenie.report.standing import STATES, Reported, problems
from codegenie.text import printable

_SCRIPTS = ("model.js", "elements.js", "details.js", "views.js", "page.js")
"""They become one module, in this order."""
# Inside a script element, only `<` can end the data. `#` could spell a command in a CI log.
_INERT = str.maketrans({"<": "\\u003c", "#": "\\u0023"})


def html_page(
    summary: FleetSummary,
    repositories: Iterable[Reported],
    changes: Changes,
    *,
    title: str,
    filters: Sequence[str] = (),
) -> str:
    """All ASCII, so that no pipe's encoding can change what the policy's hashes cover."""
    gathered = gather(repositories, changes)
    steps = next_steps(gathered)
    style, script = _asset("page.css"), "".join(map(_asset, _SCRIPTS))
    data = json.dumps(page_data(gathered, steps), separators=(",", ":")).translate(_INERT)
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.globals |= {"count": count, "repos": repositories_in_words}
    environment.globals |= {"tally": tally, "problems": problems, "state_names": STATES}
    environment.globals["status_names"] = STATUSES
    order = list(STATES)
    read = sum(repository.reported.result is not None for repository in gathered)
    # A lone project's notes are with its findings, if it has any.
    shared = summary.notes if read > 1 or not summary.spreads else {}
    everywhere = [note for note, names in shared.items() if len(names) == read]
    page = environment.from_string(_asset("page.html")).render(
        title=title,
        filters=filters,
        summary=summary,
        warnings=[*summary.list_notes, *everywhere[:3]],
        asides=summary.asides,
        changes=changes,
        repositories=sorted(gathered, key=lambda r: (order.index(r.standing.state), -len(r.rows))),
        overview=Overview(gathered, changes, summary.action == "fix"),
        steps=steps,
        style=Markup(style),
        style_hash=_hash(style),
        script=Markup(script),
        script_hash=_hash(script),
        data=Markup(data),
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _shown(value: object) -> object:
    """Each value that the template prints: numbers get commas, and text loses what can't print."""
    if isinstance(value, int):
        return f"{value:,}"
    is_raw = isinstance(value, str) and not isinstance(value, Markup)
    return re.sub(r"\s+", " ", printable(str(value)[:1500])) if is_raw else value


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="ascii")


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
