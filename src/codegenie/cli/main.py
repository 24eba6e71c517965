"""The entry point, and the one place where exceptions become messages."""

import gc
import importlib
import os
import pkgutil
import signal
import sys
import traceback
from types import FrameType
from typing import Any, NoReturn

import click

from codegenie.cli import commands
from codegenie.cli.arguments import refuse_urls, without_passwords
from codegenie.cli.failures import explain
from codegenie.cli.streams import guard_streams
from codegenie.errors import CodegenieError
from codegenie.exec import stop_all
from codegenie.plugins.loading import installed_plugins
from codegenie.report.github import log_safe
from codegenie.text import printable

COULD_NOT_RUN = 2


def _built_in() -> dict[str, str]:
    modules = pkgutil.iter_modules(commands.__path__)
    return {module.name: f"{commands.__name__}.{module.name}:command" for module in modules}


def _from_plugins() -> dict[str, str]:
    return {k: v for loaded in installed_plugins() for k, v in loaded.plugin.commands.items()}


class _Commands(click.Group):
    """Imports a command only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_from_plugins() | _built_in())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        target = _built_in().get(cmd_name) or _from_plugins().get(cmd_name)
        if target is None:
            return None
        module, _, attribute = target.partition(":")
        command: click.Command = getattr(importlib.import_module(module), attribute)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would exit with 1, which means "fail"
            raise CodegenieError(
                "A pipe that codegenie writes to was closed by its reader.",
                "Write to a file, or have the reader take all of it.",
            ) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="codegenie")
def cli() -> None:
    """Upgrade vulnerable npm dependencies, and prove that a patch is fit to merge.

    Exit codes: 0 pass, 1 fail, 2 could not run, 3 inconclusive.
    """


def _terminate(number: int, _frame: FrameType | None) -> NoReturn:
    stop_all()
    # Not SystemExit, which the runner takes for a plugin's crash.
    raise KeyboardInterrupt if number == signal.SIGINT else _Terminated(number)


class _Terminated(BaseException):
    pass


def _run() -> Any:
    if _built_in().keys() & sys.argv[1:2]:  # a plugin's command may take URLs
        refuse_urls(sys.argv[1:])
    try:
        return cli.main(prog_name="codegenie", standalone_mode=False)
    finally:
        sys.stdout.flush()  # at Python's exit, a failure would be too late to report


def _complain(message: str) -> None:
    click.echo(log_safe(f"error: {printable(message)}"), err=True)


def main() -> NoReturn:
    guard_streams()
    gc.set_threshold(20_000)  # lockfiles make many small objects, and few of them are garbage
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _terminate)
    try:
        sys.exit(_run())
    except click.ClickException as error:
        said = error.format_message()
        if (safe := without_passwords(said, sys.argv[1:], usage=True)) == said:
            error.show()
        else:
            _complain(safe)
        sys.exit(COULD_NOT_RUN)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(128 + signal.SIGINT)
    except _Terminated as error:
        sys.exit(128 + error.args[0])
    except Exception as error:
        if os.environ.get("CODEGENIE_DEBUG") and not isinstance(error, CodegenieError):
            click.echo(without_passwords(traceback.format_exc(), sys.argv[1:]), err=True)
        traceback.clear_frames(error.__traceback__)  # they may hold all the memory there is
        _complain(without_passwords(explain(error), sys.argv[1:]))
        sys.exit(COULD_NOT_RUN)
