"""A full disk, a read-only cache and too little memory are named, and blamed on nobody."""

import subprocess
import sys

import pytest

from projects import gate, javascript_project, locked, signal

GROW = "const all = []; for (;;) all.push({});"
SMALL_HEAP = "env.NODE_OPTIONS=--max-old-space-size=48"
OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]


def with_test(code):
    return javascript_project() | {"test/more.test.js": code}


@pytest.mark.parametrize(
    ("code", "setting", "remedy"),
    [
        (GROW.format("Array(1e5).fill(1)"), f"tests.{SMALL_HEAP}", "max-old-space-size"),
        pytest.param(
            GROW.format("new ArrayBuffer(2 ** 28)"),
            "jail.memory_mb=1024",
            "jail.memory_mb=2048",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the limit"),
        ),
        ('process.kill(process.pid, "SIGKILL")', "tests.enabled=true", "container more memory"),
    ],
    ids=["heap", "jail", "killed"],
)
def test_a_test_that_runs_out_of_memory_is_no_old_failure(repo, code, setting, remedy):
    repo.commit(with_test(code))
    result = gate(repo.write({"README.md": "Words.\n"}), setting, only=["tests"])
    tests = signal(result, "tests")
    assert (result.verdict, tests.details["degraded_reason"]) == ("inconclusive", "out_of_memory")
    assert remedy in tests.remedy


def test_nor_is_one_in_a_worker_that_jest_ends_early(repo):
    jest = {"name": "app", "scripts": {"test": "jest -w2"}, "devDependencies": {"jest": "29.7.0"}}
    grow = GROW.format("Array(1e5).fill(1)")
    tests = {"a.test.js": 'test("a", () => {})', "b.test.js": f'test("b", () => {{ {grow} }})'}
    repo.commit(locked({"package.json": jest}) | tests)
    heap = "tests.env.NODE_OPTIONS=--max-old-space-size=100"
    result = gate(repo.write({"README.md": "Words.\n"}), heap, only=["tests"])
    assert "out of memory (see head-tests.log)" in signal(result, "tests").summary


def test_nothing_rests_on_a_build_that_ran_out_of_memory(repo):
    repo.commit(javascript_project(build="node make.js") | {"make.js": ""})
    repo.write({"make.js": GROW.format("Array(1e5).fill(1)")})
    result = gate(repo, f"build.{SMALL_HEAP}", only=["tests"])
    assert (result.verdict, signal(result, "build").status) == ("inconclusive", "degraded")
    assert signal(result, "tests").summary == "build ran out of memory"


def test_a_title_or_a_faked_error_is_no_shortage(repo):
    title = "FATAL ERROR: JavaScript heap out of memory"
    code = f'require("node:test")("{title}", () => {{ throw Error("no space left on device") }})'
    repo.commit(with_test(code))
    assert gate(repo.write({"README.md": "Words.\n"}), only=["tests"]).verdict == "pass"


@pytest.mark.parametrize(
    ("options", "said"), [("size=4m", "is full"), ("ro", "Read-only file system")]
)
def test_a_cache_folder_that_takes_no_writes_is_named(repo, tmp_path, options, said):
    if sys.platform != "linux" or subprocess.run([*OWN_MOUNTS, "true"]).returncode:
        pytest.skip("this user can't mount a file system")
    write = 'try { fs.writeFileSync("big", Buffer.alloc(8e6)) } finally { fs.rmSync("big") }'
    repo.commit(with_test(f'const fs = require("fs"); {write}'))
    repo.write({"README.md": "Words.\n"})
    (small := tmp_path / "small").mkdir()
    script = 'mount -t tmpfs -o "$0" tmpfs "$1" && CODEGENIE_CACHE_DIR=$1 "$2" -m codegenie verify'
    argv = [*OWN_MOUNTS, script, options, small, sys.executable]
    done = subprocess.run(argv, cwd=repo.path, capture_output=True, text=True)
    assert (done.returncode, said in done.stderr) == (2, True), done.stdout + done.stderr
    assert "set codegenie_cache_dir" in done.stderr.lower()
