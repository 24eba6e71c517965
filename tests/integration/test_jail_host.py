"""Trusted tools, which run on the host."""

import os
import select
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from codegenie.errors import CodegenieError
from codegenie.exec import run, stop_all

# A child and a grandchild, both of which hold the FIFO open for as long as they live.
FAMILY = """
import os, time
fifo = os.open("alive", os.O_WRONLY)
if os.fork():
    os.write(fifo, b"x")
    {parent}
time.sleep(120)
"""


@pytest.fixture
def next_byte(tmp_path):
    os.mkfifo(tmp_path / "alive")
    with open(os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as fifo:
        yield lambda: fifo.read(1) if select.select([fifo], [], [], 60)[0] else None


def python(code, **options):
    return run(["python", "-S", "-c", code], **options)


def test_arguments_meet_no_shell():
    done = run(["python", "-c", "import sys; print(sys.argv[1]); sys.exit(3)", "$(id); *"])
    assert (done.exit_code, done.stdout) == (3, b"$(id); *\n")


def test_the_environment_is_inherited_unless_given(monkeypatch):
    monkeypatch.setenv("CANARY", "seen")
    code = "import os; print(os.environ.get('CANARY'))"
    assert python(code).stdout == b"seen\n"
    assert python(code, env={}).stdout == b"None\n"


def test_large_input_and_output_do_not_deadlock():
    data = bytes(range(256)) * 8192
    echo = "import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)"
    assert python(echo, stdin=data).stdout == data


def test_input_that_is_not_read_is_no_error():
    assert python("pass", stdin=bytes(1 << 20)).ok


@pytest.mark.parametrize("stdin", [None, b""])
def test_without_input_stdin_is_empty(stdin):
    assert python("import sys; print(len(sys.stdin.read()))", stdin=stdin).stdout == b"0\n"


def test_a_timeout_holds_after_the_program_has_closed_its_output():
    done = python("import os, time; os.close(1); os.close(2); time.sleep(120)", timeout_s=0.3)
    assert (done.timed_out, done.exit_code) == (True, 128 + signal.SIGKILL)


def test_a_missing_folder_is_a_plain_error(tmp_path):
    with pytest.raises(CodegenieError, match=r"`git` could not start.*absent"):
        run(["git", "status"], cwd=tmp_path / "absent")


def test_no_descriptor_is_left_open():
    before = os.listdir("/dev/fd")
    python("pass", stdin=b"x")
    assert len(os.listdir("/dev/fd")) <= len(before)


def test_a_grandchild_neither_delays_the_result_nor_survives(tmp_path, next_byte):
    assert python(FAMILY.format(parent="os._exit(0)"), cwd=tmp_path, timeout_s=60).ok
    assert (next_byte(), next_byte()) == (b"x", b"")


def test_stop_all_ends_the_children_of_other_threads(tmp_path, next_byte):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(python, FAMILY.format(parent=""), cwd=tmp_path, timeout_s=60)
        assert next_byte() == b"x"
        stop_all()
        with pytest.raises(CodegenieError, match="stopped before it finished"):
            job.result()
    assert next_byte() == b""
    assert python("pass").ok


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=["SIGKILL", "SIGINT"])
def test_children_end_with_codegenie(tmp_path, next_byte, number):
    if number == signal.SIGKILL and sys.platform != "linux":
        pytest.skip("only Linux can tie a child's life to its parent's")
    # On a busy machine a child can speak before its parent knows its id. Input comes after that.
    child = "input()" + FAMILY.format(parent="")
    program = f"""
import signal
from codegenie.exec import run
signal.signal(signal.SIGINT, signal.default_int_handler)
run(["python", "-c", {child!r}], stdin=b"go")
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as codegenie:
        assert next_byte() == b"x"
        codegenie.send_signal(number)
    assert next_byte() == b""
