"""Nothing repeats the password of a mistyped URL."""

import signal
import sys
import traceback
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import codegenie
from codegenie.cli import main
from codegenie.cli.arguments import refuse_urls, without_passwords
from codegenie.fleet.listing import parse_list
from mistyped import FORMS, HALVES, mistyped, shows_a_password
from npm_files import project

HOST = "git.example.invalid"
GOOD = f"https://{HOST}/good"


@settings(max_examples=300)
@given(
    mistyped(HOST),
    st.lists(st.integers(1, 45), max_size=2),
    st.sampled_from(["{}", '"{}"', "{}  # ours"]),
)
def test_a_list_shows_no_password_however_its_line_is_wrapped(tmp_path_factory, url, wraps, line):
    for column in wraps:
        url = f"{url[:column]}\n{url[column:]}"
    listing = parse_list(f"{GOOD}\n{line.format(url)}\n{GOOD}2", tmp_path_factory.getbasetemp())
    shown = [target.shown(reached=False) for target in listing.targets]
    assert not shows_a_password(f"{shown} {listing.refused}")
    assert (shown[0], shown[-1]) == (GOOD, f"{GOOD}2")


@given(mistyped(HOST))
def test_no_password_is_in_what_a_run_sends_and_stores(tmp_path_factory, url):
    assert not shows_a_password(repr(parse_list(f"{GOOD}\n{url}", tmp_path_factory.getbasetemp())))


COMMANDS = [
    "{}",
    "scan {}",
    "scan . {}",
    "scan --advisories={}",
    "scan --format {}",
    "scan --set {}",
    "scan --{}",
    "verify {}",
    "verify --patch {}",
    "fix {}",
    "fix --pr {}",
    "typecheck {}",
    "doctor {}",
    "hook {}",
    "cache {}",
    "fleet {}",
    "fleet scan {}",
    "fleet fix - --jobs {}",
]


def test_no_command_repeats_an_argument_with_a_password(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(main, "guard_streams", lambda: None)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    @settings(max_examples=150)
    @given(st.sampled_from(COMMANDS), mistyped(HOST))
    def check(command, url):
        monkeypatch.setattr(sys, "argv", ["codegenie", *(w.format(url) for w in command.split())])
        with pytest.raises(SystemExit, match="2"):
            main.main()
        printed = "".join(capsys.readouterr())
        assert printed
        assert not shows_a_password(printed)

    check()


@pytest.mark.parametrize("kind", [str, Path])
def test_no_function_repeats_a_path_with_a_password(repo, monkeypatch, kind):
    monkeypatch.chdir(repo.write(project({}, {})).path)
    calls = [codegenie.scan, codegenie.verify, codegenie.fix]
    calls += [lambda url: codegenie.scan(advisories=url), lambda url: codegenie.scan(vex=[url])]
    for form in FORMS:
        for call in calls:
            with pytest.raises(codegenie.CodegenieError, match="may hold a password") as caught:
                call(kind(form.format("".join(HALVES), host=HOST)))
            assert not shows_a_password("".join(traceback.format_exception(caught.value)))


@pytest.mark.parametrize(
    "arguments",
    [
        ["--base", "HEAD@{1}"],
        ["--base", "@scope/name@1.2.3"],
        ["--package", "@types/node"],
        ["--temporal", "localhost:7233"],
        ["--base-url", "http://localhost:11434/v1"],
        ["--set", "tests.timeout_s=soon"],
        ["gitlab:group/subgroup"],
    ],
)
def test_other_arguments_are_still_named(arguments):
    refuse_urls(arguments)
    message = f"{arguments[-1]} is wrong."
    assert without_passwords(message, arguments, usage=True) == message


def test_a_setting_may_hold_a_login_and_hides_no_other_error():
    arguments = ["--set", 'tests.env={DB="postgres://me:secret@localhost/db"}']
    refuse_urls(arguments)
    assert without_passwords("No such option.", arguments, usage=True) == "No such option."
    assert "secret" not in without_passwords(f"Bad {arguments[1]!r}", arguments)
