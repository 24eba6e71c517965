"""The HTML report in Chromium, opened from a file as its reader would."""

import runpy

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from codegenie.report.documents import fix
from codegenie.report.documents.scan import UncheckedDocument
from codegenie.report.fleet_summary import summarise
from codegenie.report.page.render import html_page
from reports import failed, finding, fixed, gate, ignored, left, record, scanned, upgrade
from support import ROOT

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/page.py"))
PULL = "https://git.example.invalid/shop/pull/12"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := BENCHMARK["browser_path"]()):
        pytest.skip("no Chromium is on PATH; `scripts/setup test` installs it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=BENCHMARK["QUIET"])


@pytest.fixture
def visit(browser):
    """Opens a page. It may raise no error, break no policy, and ask for nothing else."""
    tabs, trouble = [], []

    def visit(url, **options):
        tabs.append(tab := browser.new_page(**options))
        tab.set_default_timeout(120_000)
        tab.on("pageerror", trouble.append)
        tab.on("console", lambda message: trouble.append(message.text))
        tab.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        tab.on("request", lambda r: r.url.startswith(url.split("#")[0]) or trouble.append(r.url))
        tab.goto(url)
        return tab

    yield visit
    for tab in tabs:
        tab.close()
    assert not trouble


def write(folder, action, fleet, earlier, **options):
    record(folder / "history.json", 0, *earlier)
    changes = record(folder / "history.json", 1, *fleet)
    page = html_page(summarise(action, fleet), fleet, changes, **{"title": "Fleet"} | options)
    (folder / "page.html").write_text(page)
    return (folder / "page.html").as_uri()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    about = {"severity": "critical", "aliases": ["CVE-2021-44906"], "known_exploited": True}
    minimist = finding("minimist", via=["express", "mkdirp"], imported=True, **about)
    tar = left("tar", "bundled", "It comes inside npm.", blocker="npm", step="Upgrade npm to 11.")
    ms = left("ms", "too_new", severity="low", production=False)
    sites = {"sites": 2, "sites_run": 1, "sites_not_run": [{"path": "src/cli.js", "line": 6}]}
    moved = {"package": "minimist", "from": "1.0.0", "to": "1.0.1", "evidence": "partial", **sites}
    fleet = [
        fixed(
            "shop",
            [minimist],
            [tar],
            upgrades=[upgrade("minimist", evidence="partial")],
            gate=gate({"packages": [moved]}),
            pull_request=fix.PullRequest(12, PULL, "opened"),
        ),
        fixed("blog", [], [tar, ms, left("qs", "peers", severity="low")]),
        fixed("api", [minimist], ignored=[ignored("debug")]),
        replace(fixed("wiki"), owner="Docs team"),
        failed("billing"),
    ]
    earlier = [
        scanned("shop", minimist, tar),
        scanned("blog", tar, ms),
        scanned("api", minimist),
        scanned("wiki", finding("lodash")),
        scanned("billing", finding("axios")),
    ]
    return write(tmp_path_factory.mktemp("page"), "fix", fleet, earlier)


def rows(tab):
    return tab.locator("#results td.lead > a")


def test_the_summary_answers_without_a_script(visit, url):
    tab = visit(url, java_script_enabled=False)
    assert tab.locator(".states li").all_text_contents() == [
        *("1 Not checked", "1 Blocked", "1 Partly fixed"),
        *("1 Fixed, waiting for a merge", "1 Clean"),
    ]
    assert tab.locator(".figure").all_text_contents() == [
        *("7 findings in 4 repositories", "2 of 7, on 2 branches", "1 new 1 gone")
    ]
    assert tab.locator("#steps .lead > a").all_text_contents() == [
        *("Get 1 repository checked", "Merge 2 branches", "Upgrade npm to 11"),
        *("Unblock qs", "Wait for new releases to age"),
    ]
    assert "1 finding could not be checked again" in tab.inner_text("#changes")
    assert tab.locator(".trend g").count() == 2
    assert "Not checked" in tab.locator("#results tr", has_text="billing").inner_text()
    assert not tab.is_visible("input[type=search]")


def test_search_finds_aliases_chains_and_names_and_never_reads_as_an_all_clear(visit, url):
    tab = visit(url)
    expect(rows(tab)).to_have_text(["billing", "shop", "api", "blog", "wiki"])
    expect(tab.locator("#views span")).to_have_text(["5", "5", "5", "7"])
    for words, names in (("cve-2021-44906", ["shop", "api"]), ("MKDIRP api", ["api"])):
        tab.fill("input[type=search]", words)
        expect(rows(tab)).to_have_text(names)
    tab.fill("input[type=search]", "docs team")
    expect(rows(tab)).to_have_text(["wiki"])
    tab.fill("input[type=search]", "debug")
    expect(rows(tab)).to_have_count(0)
    expect(tab.locator("#results")).to_contain_text("1 repository could not be read in full")
    tab.get_by_role("link", name="1 more ignored or gone").click()
    expect(rows(tab)).to_have_text(["api"])


def test_filters_and_order_hold_across_views_and_in_the_link(visit, url):
    tab = visit(f"{url}#view=packages")
    for box, names in (("Exploited", ["minimist"]), ("New", ["qs"]), ("Imported", ["minimist"])):
        tab.get_by_role("checkbox", name=box).check()
        expect(rows(tab)).to_have_text(names)
        tab.go_back()
        expect(rows(tab)).to_have_count(5)
    tab.select_option("[name=status]", "blocked")
    tab.get_by_role("checkbox", name="Production").check()
    expect(rows(tab)).to_have_text(["tar", "qs"])
    tab.locator("#views").get_by_role("link", name="Repositories").click()
    expect(rows(tab)).to_have_text(["blog", "shop"])
    tab.locator("#results thead").get_by_role("link", name="Findings").click()
    expect(tab.locator("[aria-sort=descending]")).to_have_text("Findings")
    tab.locator("#results thead").get_by_role("link", name="Findings").click()
    expect(rows(tab)).to_have_text(["shop", "blog"])
    tab.reload()
    expect(rows(tab)).to_have_text(["shop", "blog"])
    expect(tab.get_by_role("checkbox", name="Production")).to_be_checked()
    tab.select_option("[name=severity]", "low")
    expect(rows(tab)).to_have_text(["blog"])
    tab.get_by_role("link", name="Clear all").click()
    tab.select_option("[name=state]", "clean")
    expect(rows(tab)).to_have_text(["wiki"])


def test_drilling_down_reaches_the_chain_the_evidence_and_the_reason(visit, url):
    tab = visit(url)
    tab.get_by_role("link", name="Merge 2 branches").click()
    expect(rows(tab)).to_have_text(["shop", "api"])
    rows(tab).first.click()
    expect(tab.locator(".subject")).to_contain_text("2 tests passed")
    tab.get_by_role("link", name="minimist 1.0.0").click()
    tab.reload()
    detail = tab.locator("tr.detail")
    expect(detail.locator(".chain li")).to_have_text(
        ["shop", "express", "mkdirp", "minimist@1.0.0"]
    )
    for text in ("1.0.0 → 1.0.1", "Partial.", "not src/cli.js:6", "codegenie/fix", "medium conf"):
        expect(detail).to_contain_text(text)
    expect(detail.get_by_role("link", name="Pull request #12")).to_have_attribute("href", PULL)

    tab.goto(f"{url}#view=advisories")
    tab.get_by_role("link", name="A flaw in tar").click()
    expect(rows(tab)).to_have_text(["tar 1.0.0"] * 2)
    rows(tab).first.click()
    expect(detail).to_contain_text("It comes inside npm.Held back by npm.Upgrade npm to 11.")
    tab.get_by_role("link", name="1 gone").click()
    expect(rows(tab)).to_have_text(["lodash 1.0.0"])


def test_it_works_by_keyboard(visit, url):
    tab = visit(f"{url}#view=findings")
    focused = tab.locator(":focus")
    tab.keyboard.press("/")
    tab.keyboard.type("qs")
    expect(rows(tab)).to_have_text(["qs 1.0.0"])
    expect(focused).to_have_value("qs")
    for _ in range(25):
        tab.keyboard.press("Tab")
        if tab.evaluate("document.activeElement.textContent") == "qs 1.0.0":
            break
    for key, is_open in (("Enter", "true"), ("Escape", "false")):
        tab.keyboard.press(key)
        expect(focused).to_have_attribute("aria-expanded", is_open)
        expect(tab.locator("tr.detail")).to_have_count(int(is_open == "true"))


def test_a_phone_needs_no_scrolling_sideways(visit, url):
    tab = visit(url, viewport={"width": 360, "height": 700})
    for view in ("repositories", "advisories", "packages", "findings&repo=shop&open=1"):
        tab.goto(f"{url}#view={view}")
        expect(tab.locator("[aria-current]")).to_contain_text(view.split("&")[0], ignore_case=True)
        assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_hostile_text_stays_text(visit, tmp_path):
    bad = "</script></title><!--\"'><img src=x onerror=alert(1)>{{7*7}}`<b>`&lt;\u202e\udc80"
    shown = bad[:-2] + "\ufffd\ufffd"
    texts = dict.fromkeys(("version", "advisory", "summary", "path", "workspace"), bad)
    texts |= {"aliases": [bad], "via": [bad], "fixed_version": bad}
    fleet = [
        fixed(
            bad,
            [finding(bad, **texts)],
            [left(bad, bad, bad, blocker=bad, step=bad, **texts)],
            upgrades=[upgrade(bad, version=bad, recipe=bad, evidence=bad, notes=[bad])],
            branch=bad,
            notes=[bad],
            gate=gate(summary=bad, reason=bad),
            pull_request=fix.PullRequest(1, "javascript:alert(1)", "opened"),
            unchecked=[UncheckedDocument(bad, bad, bad)],
        ),
        fixed("javascript:alert(1)", [finding("__proto__")]),
        replace(failed("constructor", bad), owner=bad),
    ]
    url = write(tmp_path, "fix", fleet, [], title=bad, filters=[bad])
    tab = visit(url)
    expect(tab.locator("h1 span")).to_have_text(shown)

    def holds_only_its_own_markup():
        assert tab.locator("img, [onerror], code b").count() == 0
        assert tab.locator("script").count() == 2
        links = tab.eval_on_selector_all("a", "links => links.map(a => a.getAttribute('href'))")
        assert all(link.startswith(("#", "https://osv.dev/")) for link in links)

    for view in ("Advisories", "Packages", "Repositories"):
        tab.locator("#views").get_by_role("link", name=view).click()
        expect(tab.locator("[aria-current]")).to_contain_text(view)
        holds_only_its_own_markup()
    tab.locator("#steps tr.not_checked .who > a").first.click()
    expect(tab.locator(".subject h2")).to_have_text(shown)
    for row in (0, 1):
        rows(tab).nth(row).click()
        expect(rows(tab).nth(row)).to_have_attribute("aria-expanded", "true")
        expect(tab.locator(".chain li").nth(0)).to_have_text(shown)
        holds_only_its_own_markup()
    tab.goto(f"{url}#view=constructor&sort=__proto__&repo=<img src=x>&q=%")
    expect(tab.locator("#chips")).to_contain_text("<img src=x>")
    holds_only_its_own_markup()


def test_the_policy_lets_no_other_script_or_style_in(browser, url, tmp_path):
    extra = "<script>document.title = 'ran'</script><style>h1 { display: none }</style></body>"
    with open(url.removeprefix("file://")) as page:
        (tmp_path / "page.html").write_text(page.read().replace("</body>", extra))
    with browser.new_page() as tab:
        tab.goto((tmp_path / "page.html").as_uri())
        assert (tab.title(), tab.is_visible("h1")) == ("Fleet: codegenie fix", True)


def test_a_thousand_repositories_are_drawn_a_part_at_a_time(visit, tmp_path):
    fleet = BENCHMARK["made_up_fleet"](1000, 50)
    (tmp_path / "page.html").write_text(BENCHMARK["page_of"](fleet))
    tab = visit((tmp_path / "page.html").as_uri())
    expect(tab.locator("#count")).to_contain_text("50,000 findings in 1,000 repositories.")
    expect(rows(tab)).to_have_count(100)
    tab.get_by_role("button", name="Show more").click()
    expect(rows(tab)).to_have_count(600)
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(rows(tab)).to_have_count(1000)
    tab.fill("input[type=search]", "CVE-2025-00042")
    having = [r for r in fleet if any("CVE-2025-00042" in f.aliases for f in r.result.findings)]
    expect(rows(tab)).to_have_count(len(having))
    assert set(rows(tab).all_text_contents()) == {r.repository for r in having}
