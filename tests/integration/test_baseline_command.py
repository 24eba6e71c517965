import json
import subprocess

from projects import BAD_LINE, OLD_LINE, typecheck, typescript_project
from support import Repo, codegenie

SLOW = ("--set", "typecheck.timeout_s=300")


def test_update_accepts_exactly_the_reviewed_errors_until_clear(repo):
    repo.commit(typescript_project() | {"src/index.ts": OLD_LINE})
    repo.write({"src/index.ts": OLD_LINE + BAD_LINE})
    assert "1 error accepted" in codegenie("baseline", "update", repo.path, *SLOW).stdout
    accepted = typecheck(repo)
    assert (accepted.status, accepted.details["accepted"]) == ("passed", 1)
    assert "accepted" in accepted.summary
    shown = json.loads(codegenie("baseline", "show", repo.path, "--format=json").stdout)
    assert [e["code"] for e in shown["errors"] + shown["accepted"]] == ["TS2322", "TS2339"]
    assert typecheck(repo.write({"src/more.ts": BAD_LINE})).status == "failed"
    assert codegenie("baseline", "clear", repo.path).stdout == "Deleted 1 baseline.\n"
    assert typecheck(repo.write({"src/more.ts": None})).status == "failed"


def test_accepted_errors_reach_a_fresh_checkout_through_a_file(repo, tmp_path):
    repo.commit(typescript_project())
    repo.write({"src/index.ts": BAD_LINE})
    review = tmp_path / "accepted.json"
    review.write_text(codegenie("baseline", "update", repo.path, "--format=json", *SLOW).stdout)
    subprocess.run(["git", "clone", "--quiet", repo.path, tmp_path / "ci"], check=True)
    fresh = Repo(tmp_path / "ci").write({"src/index.ts": BAD_LINE})
    assert codegenie("baseline", "update", fresh.path, "--from", review, *SLOW).returncode == 0
    assert typecheck(fresh).status == "passed"


def test_a_syntax_error_cannot_be_accepted(repo):
    repo.commit(typescript_project())
    done = codegenie("baseline", "update", repo.write({"src/a.ts": "let a = (;"}).path, *SLOW)
    assert (done.returncode, "can't be accepted" in done.stderr) == (2, True)
