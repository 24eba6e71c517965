import pytest

import osv
from codegenie import CodegenieError
from codegenie.forge.choice import forge_for
from codegenie.forge.pull_request import Destination, is_open
from codegenie.git import open_repository
from codegenie.git.branch import write_branch
from forges import SLUG, TOKEN, GitHub, GitLab, hosting, point_at
from npm_files import project, release
from support import Repo

BRANCH = "codegenie/fix"


@pytest.fixture
def github(repo, monkeypatch):
    repo.commit({"a": "1"})
    repo.commit({"a": "2"})
    with hosting(repo, GitHub, monkeypatch) as server:
        yield server


@pytest.fixture(params=[GitHub, GitLab])
def forge(request, repo, monkeypatch):
    repo.commit(app("1.0.0"))
    with hosting(repo, request.param, monkeypatch) as server:
        yield server


def app(version):
    return project({"a": version}, {"a": release("a", version)})


def clone(github, name, *flags):
    Repo(github.remote.with_name("elsewhere")).git(
        "clone", "--quiet", *flags, github.remote.as_uri(), f"../{name}"
    )
    repo = Repo(github.remote.with_name(name))
    point_at(repo, github)
    return repo


def propose(repo, *args, **options):
    return settle(repo, *args, **options).pull


def settle(repo, content="fixed", message="Upgrade", destination=None, fixes=("GHSA-1",), **flags):
    destination = destination or Destination.of(repo.path, BRANCH)
    with open_repository(repo.path) as repository:
        base = repository.snapshot("HEAD")
        head = repository.edit(base, {"lock": content.encode()}, message)
        commit = write_branch(repository, base, head, BRANCH)
    return destination.propose(
        base.commit, commit, f"Title {content}", lambda files: f"Body {files}", fixes, **flags
    )


def add_a_persons_commit(github, amend=False):
    person = clone(github, "person", "--branch", BRANCH)
    person.write({"lock": "by hand"})
    person.git("commit", "--all", *(["--amend", "--no-edit"] if amend else ["-m", "Mine"]))
    person.git("push", "--force", "origin", BRANCH)
    return person.git("rev-parse", "HEAD")


def test_it_opens_one_pull_request_and_then_updates_it(repo, forge):
    main = forge.git("rev-parse", "main")
    assert propose(repo).action == "opened"
    second = propose(repo, "better")
    assert (second.action, second.number) == ("updated", 1)
    [pull] = forge.pulls
    assert (pull["title"], pull["base"]) == ("Title better", "main")
    assert forge.git("show", f"{BRANCH}:lock") == "better"
    assert [is_open(forge.address(), BRANCH, number) for number in (1, 2)] == [True, False]
    assert forge.git("rev-parse", "main") == main


def test_a_fresh_checkout_does_not_push_the_same_work_again(repo, github):
    propose(repo)
    pushed = github.git("rev-parse", BRANCH)
    assert propose(clone(github, "ci", "--depth=1"), message="Another id").action == "unchanged"
    assert github.git("rev-parse", BRANCH) == pushed
    assert f"/blob/{pushed}" in github.pulls[0]["body"]


def test_a_shallow_checkout_moves_the_branch_onto_a_newer_base(repo, github):
    propose(repo)
    repo.commit({"a": "3"})
    newer = repo.commit({"a": "4"})
    repo.git("push", "origin", "main")
    assert propose(clone(github, "ci", "--depth=1")).action == "updated"
    assert github.git("rev-parse", f"{BRANCH}^") == newer


def test_what_a_person_has_closed_is_offered_again_only_with_a_new_advisory(repo, forge):
    propose(repo, fixes=["GHSA-1", "GHSA-2"])
    forge.pulls[0].update(state="closed", body=forge.pulls[0]["body"].replace("\n", "\r\n"))
    again = settle(repo, "newer", fixes=["GHSA-2"])
    assert (again.pull, again.closed.by, again.closed.number) == (None, "person", 1)
    assert forge.git("show", f"{BRANCH}:lock") == "fixed"
    assert propose(repo, "more", fixes=["GHSA-2", "GHSA-3"]).number == 2
    forge.pulls[1]["state"] = "merged"
    assert propose(repo, "back", fixes=["GHSA-3"]).number == 3


def test_a_note_below_the_description_does_not_bring_a_closed_one_back(repo, github):
    propose(repo, fixes=["GHSA-1", "GHSA-2"])
    github.pulls[0].update(state="closed", body=f"{github.pulls[0]['body']}\n\nNot now, thanks.")
    assert settle(repo, "fewer", fixes=["GHSA-2"]).closed.number == 1


def test_a_closed_one_that_lists_no_advisories_is_known_by_its_title(repo, github):
    propose(repo)
    github.pulls[0].update(state="closed", body=None)
    assert settle(repo).closed.number == 1
    assert propose(repo, "better").number == 2


def test_a_held_pull_request_is_pushed_and_an_open_one_is_never_held(repo, github):
    assert settle(repo, hold=True).held.title == "Title fixed"
    assert (github.pulls, github.git("show", f"{BRANCH}:lock")) == ([], "fixed")
    propose(repo)
    assert propose(repo, "better", hold=True).action == "updated"


def withdraw(repo, files, advisory="GHSA-1"):
    if files:
        repo.commit(files)
        repo.git("push", "origin", "main")
    data = osv.write_zip(repo.path.with_name(f"{advisory}.zip"), osv.record(advisory, "a", "2.0.0"))
    return Destination.of(repo.path, BRANCH).withdraw(repo.git("rev-parse", "HEAD"), data).closed


def test_one_that_is_no_longer_needed_is_closed_with_the_reason(repo, forge):
    propose(repo)
    closed = withdraw(repo, app("2.0.0"))
    assert (closed.by, forge.pulls[0]["state"]) == ("codegenie", "closed")
    assert closed.reason in forge.pulls[0]["body"]
    forge.pulls[0]["state"] = "open"
    assert withdraw(repo, None) is None, "a person has reopened it"
    forge.pulls[0]["state"] = "closed"
    assert propose(repo, "needed again").number == 2


def test_it_stays_open_unless_a_whole_check_shows_that_its_advisories_are_gone(repo, github):
    rule = '[[scan.ignore]]\nadvisory = "GHSA-1"\nreason = "Unused."\nexpires = 2999-01-01\n'
    propose(repo)
    assert withdraw(repo, None) is None
    assert withdraw(repo, {"codegenie.toml": rule}) is None
    assert withdraw(repo, {"package-lock.json": "{"}) is None
    nested = {f"sub/{name}": text for name, text in app("2.0.0").items()}
    assert withdraw(repo, app("2.0.0") | nested | {"sub/package-lock.json": "{"}) is None
    assert withdraw(repo, nested, "GHSA-other") is None, "the data lacks the advisory"
    assert withdraw(repo, app("1.0.0")) is None
    data, tip = repo.path.with_name("GHSA-1.zip"), repo.git("rev-parse", "HEAD")
    assert not Destination.of(repo.path / "sub", BRANCH).withdraw(tip, data).closed
    repo.git("reset", "--hard", "HEAD~")
    assert withdraw(repo, None) is None, "the checkout is behind"
    assert github.pulls[0]["state"] == "open"
    repo.git("reset", "--hard", tip)
    assert withdraw(repo, app("2.0.0")).number == 1


def test_a_merge_request_from_a_fork_is_not_taken_for_ours(repo, monkeypatch):
    repo.commit({"a": "1"})
    with hosting(repo, GitLab, monkeypatch) as gitlab:
        propose(repo)
        gitlab.pulls[0].update(state="closed", from_a_fork=True)
        assert propose(repo).number == 2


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
    assert "/moved" not in [path for _, path, _ in github.calls]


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
    monkeypatch.setattr("codegenie.forge.api.sleep", waits.append)
    return waits


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        ((403, PRIMARY, *quota(0, 20)), 21),
        ((429, PRIMARY, *quota(0, -5)), 1),
        (
            (
                429,
                "Retry later",
                quota(0, 0)[0],
                ("RateLimit-Remaining", "0"),
                ("RateLimit-Reset", "1000000009"),
            ),
            10,
        ),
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
    assert forge_for(url)[1] == SLUG
    assert TOKEN not in repr(forge_for(url))


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("code.example.invalid", "git@code.example.invalid:a/b.c/d.git"),
        ("code.example.invalid", "ssh://git@code.example.invalid:2222/a/b.c/d"),
        ("https://example.invalid/lab/", "https://me:pw@example.invalid/lab/a/b.c/d.git"),
    ],
)
def test_a_remote_on_ones_gitlab_gets_gitlabs_token(github, monkeypatch, host, url):
    monkeypatch.setenv("GITLAB_HOST", host)
    monkeypatch.setenv("GITLAB_TOKEN", "for-gitlab")
    forge, slug = forge_for(url)
    assert (forge.api.name, forge.api.token, slug) == ("GitLab", "for-gitlab", "a/b.c/d")


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"GITHUB_TOKEN": ""}, "needs a GitHub token"),
        ({"GITHUB_API_URL": ""}, "not a repository on github.com"),
        ({"GITHUB_API_URL": "https://api.github.com"}, "not a repository on github.com"),
        ({"GITHUB_API_URL": "http://example.invalid"}, "token was not sent"),
    ],
)
def test_the_token_goes_nowhere_else(github, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(CodegenieError, match=expected):
        forge_for(f"https://git.example.invalid/{SLUG}")
