"""How long the HTML report of a large fleet takes to write, to open and to search.

    python benchmarks/page.py [--repositories 1000] [--findings 50] [--keep FILE]

The fleet is made up, from a seed. It needs Chromium on PATH, and the packages of `make test`.
"""

import argparse
import random
import shutil
import statistics
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from playwright.sync_api import sync_playwright

from codegenie.report.documents.fleet import RepositoryDocument
from codegenie.report.documents.scan import AdvisoriesDocument, FindingDocument, ScanDocument
from codegenie.report.fleet_summary import summarise
from codegenie.report.history import Changes
from codegenie.report.page.render import html_page

ACTIONS = {
    "list all findings": "view=findings",
    "sort them": "view=findings&sort=name",
    "search": "view=findings&q=CVE-2025-00042",
}
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
# The second frame starts once the first has been drawn.
DRAWN = """() => new Promise((done) =>
    requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now()))))"""
FOLLOW = f"""async (hash) => {{
    const start = performance.now();
    await new Promise((done) => {{
        addEventListener("hashchange", done, {{once: true}});
        location.hash = hash;
    }});
    return await ({DRAWN})() - start;
}}"""


def browser_path():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def made_up_fleet(repositories, findings):
    """3,000 advisories on 1,000 packages. Few chains repeat, so the page can share little."""
    chance = random.Random(1)

    def finding(number):
        return FindingDocument(
            package=f"package-{number % 1000}",
            version=f"{number % 7}.{chance.randrange(5)}.0",
            advisory=f"GHSA-{number:04}-test-data",
            aliases=[f"CVE-2025-{number:05}"],
            summary=f"Denial of service in package-{number % 1000} through a crafted input",
            severity=("critical", "high", "high", "moderate", "moderate", "low")[number % 6],
            fixed_version=f"{number % 7}.9.1",
            production=chance.random() < 0.4,
            bundled=False,
            workspace="",
            via=[f"parent-{chance.randrange(200)}" for _ in range(chance.randrange(4))],
            path="package-lock.json",
            line=chance.randrange(1, 20_000),
            known_exploited=number % 500 == 0,
            epss=number / 10_000,
        )

    def scan():
        return ScanDocument(
            findings=[finding(number) for number in chance.sample(range(3000), findings)],
            ignored=[],
            filtered=0,
            unscanned=[],
            scanned=900,
            advisories=AdvisoriesDocument("made up", 3000, None, None),
            notes=[],
            lockfiles=["package-lock.json"],
        )

    return [RepositoryDocument(f"team/service-{n}", 1, scan(), None) for n in range(repositories)]


def page_of(fleet):
    return html_page(summarise("scan", fleet), fleet, Changes(datetime.now(UTC)), title="Made up")


def measure(path, openings):
    """By what was done, the seconds on the clock and of CPU in all the browser's processes."""
    times = {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path(), args=QUIET)
        session = browser.new_browser_cdp_session()

        def cpu():
            processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
            return {process["id"]: process["cpuTime"] for process in processes}

        def note(name, milliseconds, before):
            used = sum(seconds - before.get(process, 0) for process, seconds in cpu().items())
            times.setdefault(name, []).append((milliseconds / 1000, used))

        for _ in range(openings):
            with browser.new_page() as tab:  # with nothing cached
                tab.evaluate(DRAWN)
                before = cpu()
                tab.goto(path.as_uri(), timeout=0)
                note("open", tab.evaluate(DRAWN), before)
                assert tab.locator("#results a").count(), "the script drew no table"
                for name, address in ACTIONS.items():
                    before = cpu()
                    note(name, tab.evaluate(FOLLOW, address), before)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--repositories", type=int, default=1000)
    parser.add_argument("--findings", type=int, default=50, help="in each repository")
    parser.add_argument("--openings", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="write the page here")
    flags = parser.parse_args()
    fleet = made_up_fleet(flags.repositories, flags.findings)
    start = time.process_time()
    page = page_of(fleet)
    print(f"{len(fleet):,} repositories, {len(fleet) * flags.findings:,} findings")
    print(f"write: {time.process_time() - start:.2f} s of CPU, {len(page) / 1e6:.1f} MB")
    with tempfile.TemporaryDirectory() as folder:
        path = (flags.keep or Path(folder, "page.html")).absolute()
        path.write_text(page)
        for name, times in measure(path, flags.openings).items():
            clock, cpu = zip(*times, strict=True)
            print(
                f"{name}: median {statistics.median(clock):.2f} s, worst {max(clock):.2f} s; "
                f"median CPU {statistics.median(cpu):.2f} s"
            )


if __name__ == "__main__":
    main()
