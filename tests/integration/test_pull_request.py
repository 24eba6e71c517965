import pytest

from codegenie import CodegenieError
from codegenie.forge.github import github_for
from codegenie.forge.pull_request import Destination
from codegenie.git import open_repository
from codegenie.git.branch import write_branch
from github import SLUG, TOKEN, hosting, point_at
from support import Repo

BRANCH = "codegenie/fix"


@pytest.fixture
def github(repo, monkeypatch):
    repo.commit({"a": "1"})
    repo.commit({"a": "2"})
    with hosting(repo) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        for name in ("GH_TOKEN", "GITHUB_REPOSITORY"):
            monkeypatch.delenv(name, raising=False)
        yield server


def clone(github, name, *flags):
    Repo(github.remote.with_name("elsewhere")).git(
        "clone", "--quiet", *flags, github.remote.as_uri(), f"../{name}"
    )
    repo = Repo(github.remote.with_name(name))
    point_at(repo, github.remote)
    return repo


def propose(repo, content="fixed", message="Upgrade", destination=None):
    destination = destination or Destination.of(repo.path, BRANCH)
    with open_repository(repo.path) as repository:
        base = repository.snapshot("HEAD")
        head = repository.edit(base, {"lock": content.encode()}, message)
        commit = write_branch(repository, base, head, BRANCH)
    return destination.propose(base.commit, commit, f"Title {content}", f"Body {content}")


def add_a_persons_commit(github, amend=False):
    person = clone(github, "person", "--branch", BRANCH)
    person.write({"lock": "by hand"})
    person.git("commit", "--all", *(["--amend", "--no-edit"] if amend else ["-m", "Mine"]))
    person.git("push", "--force", "origin", BRANCH)
    return person.git("rev-parse", "HEAD")


def test_it_opens_one_pull_request_and_then_updates_it(repo, github):
    main = github.git("rev-parse", "main")
    assert propose(repo).action == "opened"
    second = propose(repo, "better")
    assert (second.action, second.number) == ("updated", 1)
    [pull] = github.pulls
    assert (pull["title"], pull["base"]["ref"]) == ("Title better", "main")
    assert github.git("show", f"{BRANCH}:lock") == "better"
    assert github.git("rev-parse", "main") == main


def test_a_fresh_checkout_does_not_push_the_same_work_again(repo, github):
    propose(repo)
    pushed = github.git("rev-parse", BRANCH)
    assert propose(clone(github, "ci", "--depth=1"), message="Another id").action == "unchanged"
    assert github.git("rev-parse", BRANCH) == pushed


def test_a_shallow_checkout_moves_the_branch_onto_a_newer_base(repo, github):
    propose(repo)
    repo.commit({"a": "3"})
    newer = repo.commit({"a": "4"})
    repo.git("push", "origin", "main")
    assert propose(clone(github, "ci", "--depth=1")).action == "updated"
    assert github.git("rev-parse", f"{BRANCH}^") == newer


def test_after_a_pull_request_is_closed_it_opens_another(repo, github):
    propose(repo)
    github.pulls[0]["state"] = "closed"
    assert propose(repo, "better").number == 2


@pytest.mark.parametrize("amend", [False, True])
def test_a_persons_commit_is_never_overwritten(repo, github, amend):
    propose(repo)
    theirs = add_a_persons_commit(github, amend)
    for checkout in (repo, clone(github, "ci", "--depth=1")):
        with pytest.raises(CodegenieError, match=f"did not make \\({theirs[:10]}"):
            propose(checkout, "better")
    assert github.git("rev-parse", BRANCH) == theirs


def test_a_commit_that_lands_just_before_the_push_is_kept(repo, github, monkeypatch):
    propose(repo)
    destination = Destination.of(repo.path, BRANCH)
    seen = destination._inspect(repo.git("rev-parse", "HEAD"))
    monkeypatch.setattr(Destination, "_inspect", lambda *_: seen)
    theirs = add_a_persons_commit(github)
    with pytest.raises(CodegenieError, match="just pushed"):
        propose(repo, "better", destination=destination)
    assert github.git("rev-parse", BRANCH) == theirs


def test_a_persons_pull_request_is_left_alone(repo, github):
    propose(repo)
    github.pulls[0]["body"] = None
    with pytest.raises(CodegenieError, match="did not open"):
        propose(repo, "better")
    assert github.git("show", f"{BRANCH}:lock") == "fixed"


def test_it_never_pushes_to_a_branch_of_peoples_that_the_target_contains(repo, github):
    repo.git("switch", "--create", "develop")
    repo.commit({"a": "3"})
    repo.git("push", "origin", "develop")
    with pytest.raises(CodegenieError, match="main on origin holds a commit"):
        Destination.of(repo.path, "main")


def test_unpushed_commits_are_not_published(repo, github):
    repo.commit({"private": "draft"})
    with pytest.raises(CodegenieError, match="not on origin"):
        propose(repo)
    assert github.git("rev-parse", "--verify", BRANCH) is None


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ((401, {"message": f"Bad credentials {TOKEN}"}), "HTTP 401 Bad credentials"),
        ((403, {"message": "Not permitted"}), "Allow GitHub Actions to create"),
        ((422, {"message": "Failed", "errors": [{"message": "Why"}]}), "Failed: Why"),
        ((502, "a proxy's page"), "HTTP 502"),
        ((200, {"not": "a list"}), "Expected `array`"),
        ((301, {}, ("Location", "/moved")), "current name"),
    ],
)
def test_a_bad_answer_is_explained_without_the_token(repo, github, answer, expected):
    github.forced = answer
    with pytest.raises(CodegenieError, match=expected) as caught:
        propose(repo)
    assert TOKEN not in str(caught.value)
    assert all(token is None for _, path, token in github.calls if path == "/moved")


PRIMARY = {"message": "API rate limit exceeded for installation ID 1."}
SECONDARY = {"message": "You have exceeded a secondary rate limit."}


def quota(remaining, reset_in_s):
    """GitHub's clock is far from this machine's."""
    return (
        ("Date", "Sun, 09 Sep 2001 01:46:40 GMT"),
        ("x-ratelimit-remaining", str(remaining)),
        ("x-ratelimit-reset", str(1_000_000_000 + reset_in_s)),
    )


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr("codegenie.forge.github.sleep", waits.append)
    return waits


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        ((403, PRIMARY, *quota(0, 20)), 21),
        ((429, PRIMARY, *quota(0, -5)), 1),
        ((403, SECONDARY, ("retry-after", "7"), *quota(900, 3000)), 7),
        ((403, SECONDARY, *quota(900, 3000)), 60),
        ((429, "a proxy's page", ("retry-after", "soon")), 60),
    ],
)
def test_a_rate_limit_is_waited_out_aloud(repo, github, waits, answer, seconds):
    github.refusals["POST"].append(answer)
    said = []
    assert propose(repo, destination=Destination.of(repo.path, BRANCH, said.append)).number == 1
    assert (waits, said) == ([seconds], [f"Waiting {seconds} s for GitHub's rate limit"])


@pytest.mark.parametrize(
    ("answer", "waited", "remedy"),
    [
        ((403, PRIMARY, *quota(0, 1790)), [], "rate limit. Run this again in 30 minutes"),
        ((403, SECONDARY), [60], "rate limit. Run this again in 2 minutes"),
        ((429, SECONDARY, ("retry-after", "2")), [2, 2, 2], "rate limit"),
        ((403, {"message": "Not accessible"}, *quota(900, 20)), [], "needs write access"),
    ],
)
def test_a_lasting_refusal_names_its_real_cause(repo, github, waits, answer, waited, remedy):
    github.forced = answer
    with pytest.raises(CodegenieError) as caught:
        Destination.of(repo.path, BRANCH)
    assert (waits, remedy in caught.value.remedy) == (waited, True)


@pytest.mark.parametrize(
    "url",
    [
        f"https://github.com/{SLUG}",
        f"https://user:pass@github.com/{SLUG}.git/",
        f"git@github.com:{SLUG}.git",
        f"ssh://git@ssh.github.com:443/{SLUG}.git",
    ],
)
def test_the_repository_is_read_from_the_remote(url, monkeypatch):
    monkeypatch.delenv("GITHUB_API_URL", raising=False)
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    assert github_for(url).slug == SLUG
    assert TOKEN not in repr(github_for(url))


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"GITHUB_TOKEN": ""}, "needs a GitHub token"),
        ({"GITHUB_API_URL": ""}, "not a repository on github.com"),
        ({"GITHUB_API_URL": "http://example.invalid"}, "token was not sent"),
    ],
)
def test_the_token_goes_nowhere_else(github, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(CodegenieError, match=expected):
        github_for(f"https://git.example.invalid/{SLUG}")
