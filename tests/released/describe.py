"""Prints codegenie's surface as JSON, found without naming an internal module."""

import dataclasses
import inspect
import json
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints
from unittest import mock

import click

import codegenie

KEEP_THEIR_PLACES = [
    "codegenie.exec.SubprocessJail",
    "codegenie.gate.runner.GateRunner",
    "codegenie.trust.TrustScorer",
    "codegenie.trust.TrustSignal",
]
DOCUMENTED = {
    "GateContext": ["base", "head", "changes", "settings", "jail", "scratch", "logs", "progress"],
    "Snapshot": ["paths", "__contains__", "read", "text", "checkout"],
}
RESULTS = ["FixResult", "ScanFinding", "ScanResult", "SignalResult", "VerifyResult"]
PLANNERS_OWN = ["steps"]
CORE_TABLES = {"jail": {"memory_mb"}, "scan": {"cve_delta", "refresh_hours", "ignore"}}


def plain(value):
    if isinstance(value, list | tuple):
        return [plain(one) for one in value]
    if isinstance(value, dict):
        return repr(value)
    if callable(value):
        return "<callable>"
    return value if isinstance(value, str | int | float | None) else str(value)


def defaults(cls):
    return {
        f.name: f.default_factory() if f.default is dataclasses.MISSING else f.default
        for f in dataclasses.fields(cls)
        if (f.default, f.default_factory) != (dataclasses.MISSING,) * 2
    }


def signature(function):
    """`required` is compared whole, so that a new required argument shows."""
    made = defaults(function) if dataclasses.is_dataclass(function) else {}
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    described, required = {}, []
    for position, one in enumerate(given):
        entry = described[one.name] = {}
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            entry["variadic"] = one.kind.name
            continue
        if one.kind is not one.KEYWORD_ONLY:
            entry["position"] = position
        if one.kind is not one.POSITIONAL_ONLY:
            entry["by_name"] = True
        if one.default is one.empty:
            required.append(one.name)
        else:
            entry["default"] = plain(made.get(one.name, one.default))
    return {"parameters": described, "required": required}


def members(cls):
    names = {name for base in cls.__mro__ for name in inspect.get_annotations(base)} | {*dir(cls)}
    names -= {*dir(Exception), "_", *PLANNERS_OWN}
    found = {}
    for name in sorted(n for n in names if not n.startswith("_") or n == "__contains__"):
        raw = inspect.getattr_static(cls, name, None)
        is_field = name in getattr(cls, "__dataclass_fields__", ())
        if not is_field and (inspect.isfunction(raw) or isinstance(raw, classmethod)):
            found[name] = signature(getattr(cls, name))
        else:
            found[name] = "attribute"
    return found


def classes_in(hint):
    if get_origin(hint) is None and isinstance(hint, type):
        return [hint] if hint.__module__.startswith("codegenie") else []
    return [cls for inner in get_args(hint) for cls in classes_in(inner)]


def reachable(cls, path, above=()):
    """The members of each object inside a result, by the attributes that lead to it."""
    public = {getattr(codegenie, name): name for name in codegenie.__all__}
    found = {}
    for name, hint in get_type_hints(cls).items():
        for inner in classes_in(hint):
            if inner in public:
                found[f"{path}.{name}"] = public[inner]
            elif inner not in above and name not in PLANNERS_OWN:
                found[f"{path}.{name}"] = members(inner)
                found |= reachable(inner, f"{path}.{name}", (*above, inner))
    return found


def python():
    things = {name: getattr(codegenie, name) for name in codegenie.__all__}
    for name in KEEP_THEIR_PLACES:
        module, _, attribute = name.rpartition(".")
        things[name] = getattr(import_module(module), attribute)
    found = {}
    for name, thing in things.items():
        if name in DOCUMENTED:
            # What only an instance has is read by the plugin in plugins/every_member.
            every = members(thing)
            found[name] = {"members": {k: every[k] for k in DOCUMENTED[name] if k in every}}
        elif inspect.isclass(thing):
            found[name] = {"call": signature(thing), "members": members(thing)}
        else:
            found[name] = {"call": signature(thing)} if inspect.isfunction(thing) else {}
    for name in RESULTS:
        found |= reachable(things[name], name)
    allowed = import_module("codegenie.exec").ALLOWED_BINARIES
    return found | {"codegenie.exec.ALLOWED_BINARIES": dict.fromkeys(allowed, True)}


def parameter(one):
    info = one.to_info_dict()
    entry = {key: plain(info[key]) for key in ("default", "nargs", "multiple")}
    entry["takes_value"] = not info.get("is_flag")
    if one.envvar:
        names = [one.envvar] if isinstance(one.envvar, str) else one.envvar
        entry["envvar"] = dict.fromkeys(names, True)
    if "choices" in info["type"]:
        entry["choices"] = dict.fromkeys(info["type"]["choices"], True)
    return entry | {key: info["type"][key] for key in ("min", "max") if key in info["type"]}


def commands(command, name="codegenie", parent=None):
    context = click.Context(command, parent, name, **command.context_settings)
    given = command.get_params(context)
    arguments = [one for one in given if isinstance(one, click.Argument)]
    flags = [one for one in given if isinstance(one, click.Option)]
    entry = {
        "arguments": dict(enumerate(map(parameter, arguments))),
        "flags": {f: parameter(one) for one in flags for f in (*one.opts, *one.secondary_opts)},
        "required": [n for n, one in enumerate(arguments) if one.required]
        + sorted(max(one.opts, key=len) for one in flags if one.required),
    }
    found = {name: entry}
    for inner in command.list_commands(context) if isinstance(command, click.Group) else ():
        found |= commands(command.get_command(context, inner), f"{name} {inner}", context)
    return found


def command_line():
    main = distribution("codegenie").entry_points.select(group="console_scripts")["codegenie"]
    caught = mock.patch.object(click.Command, "main", autospec=True, return_value=0)
    with caught as run, suppress(SystemExit):
        main.load()()
    return commands(run.call_args.args[0])


def entry_points():
    points = distribution("codegenie").entry_points
    return {f"{point.group}: {point.name}": point.load() is not None for point in points}


def choices(hint):
    if get_origin(hint) is Literal:
        return dict.fromkeys(get_args(hint), True)
    return {name: True for inner in get_args(hint) for name in choices(inner)}


def settings():
    points = distribution("codegenie").entry_points.select(group="codegenie.plugins")
    tables = {name: cls for point in points for name, cls in point.load().settings.items()}
    with tempfile.TemporaryDirectory() as empty, suppress(codegenie.CodegenieError):
        codegenie.scan(empty, advisories=Path(empty, "none.zip"))
    # No plugin declares the core's tables, so they are known by their keys.
    modules = [module for name, module in sys.modules.items() if name.startswith("codegenie")]
    loaded = {one for module in modules for one in vars(module).values() if type(one) is type}
    optional = [
        cls
        for cls in filter(dataclasses.is_dataclass, loaded)
        if len(defaults(cls)) == len(dataclasses.fields(cls))
    ]
    for name, keys in CORE_TABLES.items():
        fitting = [cls for cls in optional if keys <= defaults(cls).keys()]
        tables.setdefault(name, min(fitting, key=lambda cls: len(defaults(cls))))
    return {
        f"{name}.{key}": {"default": plain(value), "choices": choices(get_type_hints(cls)[key])}
        for name, cls in tables.items()
        for key, value in defaults(cls).items()
    }


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
