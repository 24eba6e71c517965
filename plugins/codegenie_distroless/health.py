"""HEALTHCHECK without a shell, curl or wget."""

import json
import re

from codegenie_distroless.dockerfile import VARIABLE, Instruction, exec_form, expand
from codegenie_distroless.images import RuntimeImage
from codegenie_distroless.launch import Launch, Unwrapper, argv
from codegenie_distroless.stages import Dockerfile, Refusal
from codegenie_node.ext import shell

_URL = re.compile(r"(https?://|localhost\b|127\.0\.0\.1\b|0\.0\.0\.0\b)[^`]*")
# The Fetch standard's "bad ports", from 1024 up.
_BARRED_PORT = re.compile(
    r":(1719|172[03]|2049|3659|4045|4190|506[01]|6000|6566|666[5-9]|6679|6697|10080)\b"
)
_NO_EFFECT = {
    "curl": re.compile(
        r"-[fsSL]+|--(fail|silent|show-error|location)|(-[fsSL]*o|--output) /dev/null"
        r"|(-m|--max-time|--connect-timeout) [\d.]+"
    ),
    "wget": re.compile(
        r"-q|-nv|--(quiet|no-verbose|spider)|-q?O ?(-|/dev/null)|(-[tT] ?|--(tries|timeout)[= ])\d+"
    ),
}


def health_check(
    dockerfile: Dockerfile, instruction: Instruction, runtime: RuntimeImage, service: Launch
) -> str:
    """The HEALTHCHECK instruction for the new image."""
    if instruction.text.upper() == "NONE":
        return dockerfile.written(instruction)
    command = _one_command(instruction.text[len("CMD") :].strip(), instruction.line)
    if command.program in _NO_EFFECT:
        if port := _BARRED_PORT.search(expand(instruction.text, dockerfile.final.variables)):
            raise _refusal(instruction.line, f"asks port {port[1]}, which node's fetch will not")
        arguments = ["-e", _request(command, instruction.line, runtime)]
    elif command.expands:
        raise _refusal(instruction.line, "has words that a shell must fill in")
    else:
        launch = Unwrapper(dockerfile, "health-check", instruction.line).unwrap(command.words)
        if launch.env or launch.workdir != service.workdir:
            raise _refusal(instruction.line, "needs variables or a folder of its own")
        arguments = list(launch.arguments)
    flags = "".join(f"--{name}={value} " for name, value in instruction.flags)
    return f"HEALTHCHECK {flags}CMD {json.dumps([runtime.node, *arguments])}"


def _one_command(text: str, line: int) -> shell.Command:
    words = argv(text)
    if exec_form(text) is not None and (len(words) != 3 or words[1] != "-c"):
        return shell.Command(tuple(words))
    first, *rest = shell.commands(words[2]) or [shell.Command(())]
    if rest and (
        first.operators[0] != "||" or [c.words for c in rest] not in ([("exit", "1")], [("false",)])
    ):
        raise _refusal(line, "runs more than one command")
    if set(first.writes) - {"/dev/null"}:
        raise _refusal(line, "writes to a file")
    return first


def _request(command: shell.Command, line: int, runtime: RuntimeImage) -> str:
    urls = [word for word in command.arguments if _URL.fullmatch(word)]
    options = " ".join(word for word in command.arguments if word not in urls)
    known = re.compile(rf"(?<!\S)(?:{_NO_EFFECT[command.program].pattern})(?!\S)")
    unknown = known.sub("", options).strip()
    if len(urls) != 1 or unknown or "$" in VARIABLE.sub("", urls[0]):
        raise _refusal(line, f"uses {command.program} for more than a plain request")
    url = urls[0] if "://" in urls[0] else f"http://{urls[0]}"
    if runtime.major and runtime.major < 20:  # it would try only the first address, often ::1
        url = url.replace("://localhost", "://127.0.0.1")
    wget = command.program == "wget"
    follows = wget or re.search(r"(?<!\S)(-[fsS]*L|--location)", options)
    strict = wget or re.search(r"(?<!\S)(-[sSL]*f|--fail)", options)
    address = _template(url, line) if command.expands else _quoted(url)
    settings = "" if follows else ", {redirect: 'manual'}"
    answered = "r => process.exit(r.status < 400 ? 0 : 1)" if strict else "() => process.exit(0)"
    return f"fetch({address}{settings}).then({answered}, () => process.exit(1))"


def _template(url: str, line: int) -> str:
    """A JavaScript expression that reads the URL's variables when the check runs."""
    parts, position = [], 0
    for match in VARIABLE.finditer(url):
        value = f"process.env.{match[1] or match[2]}"
        if "+" in (match[3] or "") or "$" in (match[4] or ""):
            raise _refusal(line, "has words that a shell must fill in")
        parts += [_quoted(url[position : match.start()]), f"({value} || {_quoted(match[4] or '')})"]
        position = match.end()
    return " + ".join(part for part in [*parts, _quoted(url[position:])] if part != "''")


def _quoted(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def _refusal(line: int, fault: str) -> Refusal:
    return Refusal(
        "health-check",
        line,
        f"The health check {fault}. Write it as a script, and run that with `node FILE`.",
    )
