"""What must run before the tests: migrations, seeds and generators."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from codegenie_node.needs.calls import LAUNCHERS, full_text
from codegenie_node.needs.pipeline import Call, Run, own_calls
from codegenie_node.needs.project import Project
from codegenie_node.needs.suites import CANNOT_RUN, is_test_call
from codegenie_node.project.ci.shape import UNKNOWN, small_text

_PREPARES = re.compile(
    r"migrat|\bseed|\b(db|database|schema)[:_ -](push|setup|init|sync|create|reset|prepare|up)"
    r"|\b(setup|init|create|prepare|sync|reset)[:_-]?(test[:_-]?)?(db|database|schema)\b"
    r"|drizzle-kit push|prisma:(deploy|push)"
)
_UNDOES = re.compile(
    r"revert|rollback|undo|down|drop|generate|make|status|check|lint|show|diff|prod\b|studio"
    r"|migrat\w+[: ](create|new)"
)
_FILLS_A_DATABASE = re.compile(r"(?i) (-f|--file)[ =]|create +(extension|schema|table)")
_MIGRATION = re.compile(
    r"(test:)?(db:|database:|typeorm:|knex:|prisma:|orm:)?(run:)?migrat(e|ions?)"
    r"(:(run|up|latest|deploy|apply))?(:test)?|db:push"
)
_SEED = re.compile(r"(db:|prisma:)?seeds?(:all|:run(:[a-z]+)?)?(:test)?")
_GENERATOR = re.compile(r"((prisma|db|graphql|gql):)?(generate|codegen)(:(prisma|types))?")
_NEEDS_ENV_FILE = re.compile(r"--env-file[ =](\./)?\.env(?![\w.-])|\benv-cmd (?!-[fe])")
_CONFIG_EXAMPLE = re.compile(
    r"(.*config[\w/.-]*?|.*knexfile)(\.(?:example|sample|dist))?(\.(?:json|[cm]?[jt]s|ya?ml))"
    r"(?(2)|\.(?:example|sample|dist))"
)


def in_run(project: Project, run: Run) -> list[Call]:
    """The migrations and seeds that a job runs before its last tests."""
    calls = list(own_calls(project, run))
    last = max(index for index, call in enumerate(calls) if is_test_call(project, call))
    return [call for call in calls[:last] if _prepares(project, call)]


def command(project: Project, call: Call) -> str:
    """As it is run from the project's folder."""
    line = shlex.join(call.words) + (f" < {shlex.quote(call.reads)}" if call.reads else "")
    folder = posixpath.relpath(f"/{call.folder}", f"/{project.folder}")
    return line if folder == "." else f"cd {shlex.quote(folder)} && {line}"


def evident_migration(project: Project, chosen: Sequence[str]) -> list[str]:
    """Nothing if the tests' own scripts migrate."""
    scripts = project.manifest.scripts
    if any(_PREPARES.search(full_text(name, scripts)) for name in chosen or ["test"]):
        return []
    names = [
        name
        for name in _scripts(project, _MIGRATION)
        if not re.search(r"migrat\w+:(create|generate|make)", scripts[name])
    ]
    names.sort(key=lambda name: ("test" not in name, "push" in name, -len(name)))
    return [f"{project.manager} run {name}" for name in names[:1]]


def evident_seed(project: Project) -> list[str]:
    return [f"{project.manager} run {name}" for name in _scripts(project, _SEED)[:1]]


def evident_generator(project: Project) -> str | None:
    """What writes code that the project imports and does not commit."""
    if "prisma" in project.dependencies:
        return "prisma generate"
    scripts = project.manifest.scripts
    # For Nuxt, `generate` is a whole build.
    names = [name for name in _scripts(project, _GENERATOR) if "nux" not in scripts[name]]
    return f"{project.manager} run {names[0]}" if names else None


def env_file(project: Project, chosen: Sequence[str]) -> list[str]:
    """For a script that fails without a `.env`. Its variables are in the environment already."""
    text = "\n".join(full_text(name, project.manifest.scripts) for name in chosen)
    return ["touch .env"] if _NEEDS_ENV_FILE.search(text) and ".env" not in project.base else []


def config_copies(project: Project) -> list[str]:
    """For the files, such as ormconfig.json, that a person is to make from an example."""
    matches = filter(None, map(_CONFIG_EXAMPLE.fullmatch, project.base.paths))
    pairs = [(match[0], match[1] + match[3]) for match in matches]
    return [shlex.join(["cp", "--", *pair]) for pair in pairs if pair[1] not in project.base][:5]


def _scripts(project: Project, pattern: re.Pattern[str]) -> list[str]:
    scripts = project.manifest.scripts
    names = filter(pattern.fullmatch, scripts)
    return [name for name in names if not CANNOT_RUN.search(full_text(name, scripts))]


def _prepares(project: Project, call: Call) -> bool:
    program, line = call.words[0], " ".join(call.words)
    if UNKNOWN in line + call.reads or call.script in ("install", "add"):
        return False
    if program in ("psql", "mysql"):
        return bool(call.reads or _FILLS_A_DATABASE.search(line))
    is_own = program in (*LAUNCHERS, "bash", "sh") or re.match(r"\./|node_modules/|scripts/", line)
    if not is_own or not _PREPARES.search(line) or _UNDOES.search(line):
        return False
    files = [posixpath.join(call.folder, word) for word in call.words if word.endswith(".sh")]
    texts = [small_text(project.root, path) for path in files]
    texts.append(full_text(call.script or "", project.packages[call.folder].scripts))
    return not any(map(CANNOT_RUN.search, texts))
