"""An organisation or a group in the place of a list."""

import pytest

from codegenie import CodegenieError
from codegenie.fleet.discovery import Selection, listing_of
from forges import TOKEN, GitHub, GitLab, serving


@pytest.fixture(params=[GitHub, GitLab])
def forge(request, tmp_path, monkeypatch):
    with serving(request.param, tmp_path, monkeypatch) as server:
        server.add("acme/shop", topics=["Node"], public=True)
        server.add("acme/old", topics=["node"], archived=True)
        server.add("acme/copy", fork=True)
        server.add("acme/mail", topics=["web"])
        server.add("acme/api")
        server.add("others/lib", shared=True)
        yield server


def discover(forge, owner="acme", say=print, **selection):
    listing = listing_of(f"{forge.kind}:{owner}", Selection(**selection), say)
    return [target.name.removeprefix(f"{forge.url}/acme/") for target in listing.targets], listing


def test_every_page_is_read_and_what_is_left_out_is_counted(forge):
    said = []
    names, listing = discover(forge, say=said.append)
    assert (names, listing.left_out) == (["api", "mail", "shop"], {"archived": 1, "fork": 1})
    assert said == [f"{forge.kind}:acme has 5 repositories; left out 1 forked, 1 archived"]
    assert TOKEN not in f"{listing} {listing.logins}"
    assert len(discover(forge, include_archived=True, include_forks=True)[0]) == 5


def test_a_repository_needs_one_of_the_topics(forge):
    names, listing = discover(forge, topics=("NODE", "web"))
    assert (names, listing.left_out) == (["mail", "shop"], {"topic": 2, "archived": 1})
    with pytest.raises(CodegenieError, match=r"nothing to check.*5 without the topic"):
        discover(forge, topics=("nod",))


def test_subgroups_are_included_and_can_be_named(tmp_path, monkeypatch):
    with serving(GitLab, tmp_path, monkeypatch) as gitlab:
        for slug in ("acme/a", "acme/web/b", "acme/web/eu/c"):
            gitlab.add(slug)
        gitlab.add("acme/web/new", empty=True)
        names, listing = discover(gitlab, "acme/web")
    assert (names, listing.left_out) == (["web/b", "web/eu/c"], {"empty": 1})


def test_without_a_token_it_says_that_it_saw_only_public_ones(forge, monkeypatch):
    monkeypatch.delenv(f"{forge.kind.upper()}_TOKEN")
    names, listing = discover(forge)
    assert (names, "only public" in listing.notes[0]) == (["shop"], True)


def test_a_rate_limit_between_pages_is_waited_out(forge, monkeypatch):
    monkeypatch.setattr("codegenie.forge.api.sleep", (waits := []).append)
    forge.refusals["GET"] += [None, (429, "Retry later", ("Retry-After", "9"))]
    assert (len(discover(forge)[0]), waits) == (3, [9])


@pytest.mark.parametrize(
    ("second_page", "message"),
    [
        ((502, "a proxy's page"), "HTTP 502"),
        ((200, "a login page"), "Expected `array`"),
        ((429, {}, ("Retry-After", "3600")), "again in 60 minutes"),
        ((200, [], ("X-Total", "5")), "a page is missing"),
        ((200, [], ("X-Next-Page", "3")), "a page is missing"),
        ((200, [], ("X-GitHub-SSO", "partial-results; organizations=1")), "single sign-on"),
    ],
)
def test_a_listing_that_fails_half_way_is_no_smaller_fleet(forge, second_page, message):
    forge.refusals["GET"] += [None, second_page]
    with pytest.raises(CodegenieError, match=message):
        discover(forge)


def test_neither_a_link_nor_a_redirect_leads_to_another_server(forge, tmp_path):
    with serving(GitHub, tmp_path) as other:
        for answer, message in [
            ((200, [], ("Link", f'<{other.url}/page>; rel="next"')), "another address"),
            ((302, {}, ("Location", f"{other.url}/page")), "HTTP 302"),
        ]:
            forge.forced = answer
            with pytest.raises(CodegenieError, match=message):
                discover(forge)
    assert other.calls == []


def test_bad_input_is_a_clear_error(forge):
    forge.add("odd/one", url="file:///srv/a.git")
    for owner, message in [
        ("nobody", "HTTP 404"),
        ("../x", "not the name"),
        ("odd", "web address"),
    ]:
        with pytest.raises(CodegenieError, match=message):
            discover(forge, owner)
    with pytest.raises(CodegenieError, match="nothing from a list"):
        listing_of("-", Selection(topics=("web",)), print)
