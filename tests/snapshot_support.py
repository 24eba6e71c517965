"""Runs the command line as a user does, and masks what varies between machines and runs."""

import os
import platform
import pty
import re
import subprocess
import sys
import tty
from contextlib import suppress

FORMATS = ("text", "json", "markdown")
WITH_SARIF = (*FORMATS, "sarif")
JAILS = "(?:bubblewrap|unshare|sandbox-exec)"
MASKS = [
    # How many frames the spinner draws, and which counts a fleet logs, depend on timing.
    (r"(?s)(?<=\x1b\[\?25l).*?(?=\x1b\[\?25h)", "<spinner>"),
    (r"(?m)^… (?!0 )(\d+) of (?!\1 )\d+ done.*\n", ""),
    (r"\b\d+\.\d(?=( |&nbsp;)s\b)", "<seconds>"),
    (r'(?<="duration_s": )\d+\.\d+', "<seconds>"),
    (r"\(\d+ days ago\)", "(<n> days ago)"),
    (r"(?<=/logs/)\d{8}-\d{6}-\w{8}", "<run>"),
    (r"\b[0-9a-f]{40}(?=\.zip)", "<advisories>"),
    (r"(?<=npm )\d+\.\d+\.\d+", "<version>"),
    (r'(?<="node": ")\d+\.\d+\.\d+', "<version>"),
    # The compiler's digest covers Node's major version.
    (r'(?<=")[0-9a-f]{64}(?=": ")', "<digest>"),
    (rf'(jail |jail `|"jail": "){JAILS}', r"\1<jail>"),
    (rf'(?<="machine": "){re.escape(platform.node())}(?=")', "<machine>"),
    (rf"{re.escape(platform.node())}(?=:<tmp>)", "<machine>"),
]
# Lockfiles hold the registry's port, so git's ids differ from run to run.
GIT_ID = re.compile(r"\b[0-9a-f]{10}(?:[0-9a-f]{30})?\b")


class Cli:
    """Each run gives a transcript: the command, its exit code, stdout and stderr."""

    def __init__(self, folder, snapshot):
        self.folder, self.snapshot = folder, snapshot

    def pin(self, name, text):
        assert self.masked(text) == self.snapshot(name=name)

    def pin_formats(self, formats, *args, before=lambda: None):
        """`terminal` is the text format on a pty."""
        for name in formats:
            before()
            if name == "terminal":
                self.pin(name, self.on_terminal(*args))
            else:
                self.pin(name, self.piped(*args, *(() if name == "text" else ("--format", name))))

    def piped(self, *args):
        with self._start(args, subprocess.PIPE, subprocess.PIPE) as process:
            out, err = process.communicate()
        return _transcript(args, process.returncode, stdout=out, stderr=err)

    def on_terminal(self, *args):
        ours, theirs = pty.openpty()
        tty.setraw(theirs)
        shown = b""
        with self._start(args, theirs, theirs) as process:
            os.close(theirs)
            # Linux raises EIO once the other end is closed.
            with suppress(OSError):
                while chunk := os.read(ours, 65536):
                    shown += chunk
        os.close(ours)
        return _transcript(args, process.returncode, terminal=shown)

    def _start(self, args, stdout, stderr):
        argv = [sys.executable, "-m", "codegenie", *map(str, args)]
        return subprocess.Popen(
            argv, cwd=self.folder / "repo", stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
        )

    def masked(self, text):
        # Markdown escapes some of a path's characters.
        text = re.sub(r"\\?".join(map(re.escape, str(self.folder))), "<tmp>", text)
        for pattern, mask in MASKS:
            text = re.sub(pattern, mask, text)
        return _number_ids(text).replace("\x1b", "\\e").replace("\r", "\\r")


def _number_ids(text):
    """Equal ids get equal numbers, so a report that mixes up base and head still differs."""
    numbers = {}

    def mask(match):
        number = numbers.setdefault(match[0][:10], len(numbers) + 1)
        return f"<{'short ' if len(match[0]) == 10 else ''}id {number}>"

    return GIT_ID.sub(mask, text)


def _transcript(args, code, **streams):
    parts = (f"--- {name}\n{data.decode()}" for name, data in streams.items())
    return f"$ codegenie {' '.join(map(str, args))}\nexit code {code}\n{''.join(parts)}--- end"
