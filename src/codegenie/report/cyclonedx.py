"""A scan or a fix as CycloneDX 1.6: the components, what depends on what, and the findings."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

from codegenie.plugins.inventory import Component
from codegenie.report.exchange import Result, Standing, gaps, standings, timestamp, urn_of
from codegenie.report.scan_markdown import advisory_url
from codegenie.scan.graph import Graph
from codegenie.text import one_line

_SCHEMA = "http://cyclonedx.org/schema/bom-1.6.schema.json"
_ROOT = "all projects"
_STATES = {"not_affected": "not_affected", "fixed": "resolved", "under_investigation": "in_triage"}
# The others have no one counterpart, so `detail` alone carries them.
_JUSTIFICATIONS = {
    "component_not_present": "code_not_present",
    "vulnerable_code_not_present": "code_not_present",
    "vulnerable_code_not_in_execute_path": "code_not_reachable",
    "inline_mitigations_already_exist": "protected_by_mitigating_control",
}
_BASE64_DIGITS = {"1": 27, "256": 43, "384": 64, "512": 86}
_SRI = re.compile(r"\bsha(1|256|384|512)-([A-Za-z0-9+/]+)")


def cyclonedx(result: Result) -> dict[str, Any]:
    """A release is one component, however many copies and lockfiles have it."""
    components: dict[str, dict[str, Any]] = {}
    requires: defaultdict[str, set[str]] = defaultdict(set)
    for graph in result.graphs:
        refs = {key: _ref(one, graph) for key, one in graph.components.items()}
        for key, component in graph.components.items():
            ref = refs[key]
            if ref not in components or components[ref].get("scope") == "excluded":
                components[ref] = _component(component, graph, ref)
            requires[ref].update(refs[target] for target in component.requires)
            if component.folder is not None:
                requires[_ROOT].add(ref)
    subject = _subject(result, components, requires)
    listed = {subject["bom-ref"], *components}
    problems = gaps(result)
    tool = {"type": "application", "name": "codegenie", "version": version("codegenie")}
    metadata = {
        "timestamp": timestamp(),
        "tools": {"components": [tool]},
        "component": subject,
        "properties": [
            *({"name": "codegenie:gap", "value": problem} for problem in problems),
            *({"name": "codegenie:note", "value": one_line(note, 1000)} for note in result.notes),
        ],
    }
    content = {
        "version": 1,
        "metadata": metadata,
        "components": [components[ref] for ref in sorted(components)],
        "dependencies": [
            {"ref": ref, "dependsOn": sorted(requires[ref] & listed - {ref})}
            for ref in sorted(listed)
        ],
        "vulnerabilities": list(_vulnerabilities(result)),
    }
    if result.unchecked:
        content["compositions"] = [{"aggregate": "incomplete", "assemblies": [subject["bom-ref"]]}]
    head = {"$schema": _SCHEMA, "bomFormat": "CycloneDX", "specVersion": "1.6"}
    return {**head, "serialNumber": urn_of(content), **content}


def _subject(
    result: Result, components: dict[str, dict[str, Any]], requires: defaultdict[str, set[str]]
) -> dict[str, Any]:
    """The project that holds all others, which leaves `components`; or else a stand-in."""
    for graph in result.graphs:
        ref = _ref(graph.root, graph)
        if ref in components and all(one.folder.startswith(graph.folder) for one in result.graphs):
            requires[ref] |= requires[_ROOT]
            return components.pop(ref)
    return {"type": "application", "bom-ref": _ROOT, "name": "project"}


def _ref(component: Component, graph: Graph) -> str:
    purl = str(graph.purl(component))
    if component.folder is not None:
        return one_line(f"project:{graph.folder}{component.folder}".rstrip("/:"), 1000)
    return purl if component.published else f"unpublished:{purl}"


def _component(component: Component, graph: Graph, ref: str) -> dict[str, Any]:
    """What comes from git or a folder gets no purl, which would name a registry's release."""
    own = component.folder is not None
    group, _, name = one_line(component.name).rpartition("/")
    development = (component.name, component.version) in graph.development
    described = {
        "type": "application" if own else "library",
        "bom-ref": ref,
        "group": group,
        "name": name or "project",
        "version": one_line(component.version),
        "scope": component.published and ("excluded" if development else "required"),
        "hashes": _hashes(component.integrity or ""),
        "purl": (own or component.published) and str(graph.purl(component)),
        "properties": _properties({"scanned": None if own or component.published else False}),
    }
    return {key: value for key, value in described.items() if value}


def _hashes(integrity: str) -> list[dict[str, str]]:
    return [
        {"alg": f"SHA-{bits}", "content": base64.b64decode(f"{digits}==").hex()}
        for bits, digits in _SRI.findall(integrity)
        if len(digits) == _BASE64_DIGITS[bits]
    ]


def _vulnerabilities(result: Result) -> Iterator[dict[str, Any]]:
    """As a release is one component, it is excused only if it is so in each lockfile."""
    seen = set()
    for standing in sorted(standings(result), key=_doubt):
        if (key := (standing.finding.advisory, standing.releases)) not in seen:
            seen.add(key)
            yield _vulnerability(standing)


def _doubt(standing: Standing) -> tuple[bool, bool, bool]:
    status = standing.status
    return status != "affected", status != "under_investigation", not standing.finding.production


def _vulnerability(standing: Standing) -> dict[str, Any]:
    finding, given = standing.finding, standing.statement
    url = advisory_url(finding.advisory)
    source = {"name": "OSV", **({"url": url} if url else {})}
    severity = "medium" if finding.severity == "moderate" else finding.severity
    analysis = {
        "state": _STATES.get(standing.status),
        "justification": given and _JUSTIFICATIONS.get(given.justification or ""),
        "detail": standing.detail,
    }
    # A match of versions is no analysis, so an open finding has none.
    is_open = standing.status == "affected"
    facts = ("known_exploited", "epss", "production", "imported")
    described = {
        "id": one_line(finding.advisory),
        "source": source,
        "references": [{"id": one_line(a), "source": {"name": "OSV"}} for a in finding.aliases],
        "ratings": [{"source": source, "severity": severity}],
        "description": one_line(finding.summary, 1000),
        "recommendation": is_open and standing.detail,
        "analysis": not is_open and {key: value for key, value in analysis.items() if value},
        "affects": [{"ref": str(release)} for release in standing.releases],
        "properties": _properties({name: getattr(finding, name) for name in facts}),
    }
    return {key: value for key, value in described.items() if value}


def _properties(facts: Mapping[str, object]) -> list[dict[str, str]]:
    known = ((name, str(fact).lower()) for name, fact in facts.items() if fact is not None)
    return [{"name": f"codegenie:{name}", "value": value} for name, value in known]
