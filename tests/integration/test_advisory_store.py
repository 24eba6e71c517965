import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie import CodegenieError
from codegenie.advisories import fetch, update
from codegenie.advisories.archive import BadArchive, read_zip
from codegenie.advisories.store import open_advisories
from codegenie_node.project.semver import NPM
from osv import record, serving, write_zip, zipped

LATER = "2024-06-01T00:00:00.123456Z"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(fetch, "PAUSES_S", (0, 0))


@pytest.fixture
def export(monkeypatch):
    with serving(record("A", "a", "2.0.0"), record("B", "a", "3.0.0")) as server:
        monkeypatch.setenv("CODEGENIE_OSV_URL", server.url)
        yield server


def look_up(source=None, refresh_hours=0, **options):
    with open_advisories(NPM, source, refresh_hours=refresh_hours, **options) as store:
        return [advisory.id for advisory in store.affecting("a", "1.0.0")], store.data.notes


def test_a_fresh_index_needs_no_request(export):
    steps = []
    assert look_up(progress=steps.append) == look_up(refresh_hours=1) == (["A", "B"], ())
    assert export.requests == ["all.zip"]
    assert "█" in steps[0]


def test_an_update_fetches_only_what_changed(export):
    look_up()
    export.records[1] = record("B", "a", "0.5.0", modified=LATER)
    export.records.append(record("C", "a"))
    assert look_up() == look_up() == (["A", "C"], ())
    assert sorted(export.requests) == ["B.json", "C.json", "all.zip", *["modified_id.csv"] * 2]


@pytest.mark.parametrize("left", [[], [record("B", "a", modified=LATER, withdrawn=LATER)]])
def test_a_withdrawn_record_stops_counting(export, left):
    look_up()
    export.records[1:] = left
    assert look_up() == (["A"], ())


def test_a_record_that_leaves_the_export_stops_counting_though_its_file_stays(export):
    look_up()
    export.faults["B.json"] = [json.dumps(export.records.pop()).encode()]
    assert look_up() == (["A"], ())


def test_a_list_that_lacks_a_record_does_not_remove_it(export):
    look_up()
    export.faults["modified_id.csv"] = [b""]
    assert look_up() == (["A", "B"], ())


def test_a_record_that_lags_behind_the_list_is_asked_for_again(export):
    look_up()
    export.records.append(record("C", "a"))
    export.faults["C.json"] = [404]
    look_up()
    assert look_up() == (["A", "B", "C"], ())


@pytest.mark.parametrize("listing", [[404], [b"<html>"], []])
def test_the_whole_export_stands_in_for_a_missing_or_long_list(export, monkeypatch, listing):
    look_up()
    monkeypatch.setattr(update, "MAX_SINGLE_FETCHES", 0)
    export.records.append(record("C", "a"))
    export.faults["modified_id.csv"] = listing
    assert look_up() == (["A", "B", "C"], ())
    assert export.requests == ["all.zip", "modified_id.csv", "all.zip"]


def test_passing_faults_are_retried(export):
    export.faults["all.zip"] = [503, "cut"]
    assert look_up() == (["A", "B"], ())


@pytest.mark.parametrize("faults", [[500] * 3, ["cut"] * 3, [403], [b"<html>"], [zipped([])]])
def test_no_data_is_an_error(export, faults):
    export.faults["all.zip"] = list(faults)
    with pytest.raises(CodegenieError, match="no advisory data"):
        look_up()
    assert len(export.requests) == len(faults)


@pytest.mark.parametrize(
    "faults",
    [
        {"modified_id.csv": [500] * 3},
        {"C.json": ["cut"] * 3},
        {"modified_id.csv": [404], "all.zip": ["cut"] * 3},
    ],
)
def test_a_failed_update_leaves_the_old_index_whole_and_says_so(export, faults):
    look_up()
    export.records.append(record("C", "a"))
    export.faults = faults
    found, notes = look_up()
    assert found == ["A", "B"]
    assert "could not be updated" in notes[0]
    assert look_up() == (["A", "B", "C"], ())


def test_an_index_that_is_damaged_but_still_opens_is_downloaded_again(export, tmp_path):
    look_up()
    index = next(tmp_path.glob("cache/advisories/*/*.sqlite"))
    index.write_bytes(index.read_bytes().replace(b'"introduced":"0"', b'"introduced":"9"'))
    assert look_up(refresh_hours=1) == (["A", "B"], ())
    assert export.requests == ["all.zip", "all.zip"]


def test_an_unreadable_record_in_the_export_is_reported(export):
    export.records.append(record("C", "a", affected="all"))
    assert look_up() == (["A", "B"], ("1 advisory record could not be read.",))


def test_runs_at_once_download_once(export):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: look_up(refresh_hours=1), range(4)))
    assert results == [(["A", "B"], ())] * 4
    assert export.requests == ["all.zip"]


def test_an_open_store_does_not_change(export):
    with open_advisories(NPM) as store:
        del export.records[1]
        assert look_up() == (["A"], ())
        assert len(store.advisories("a")) == 2


def test_a_damaged_index_is_downloaded_again(export, tmp_path):
    look_up()
    next(tmp_path.glob("cache/advisories/*/*.sqlite")).write_text("damaged")
    assert look_up(refresh_hours=1) == (["A", "B"], ())


def test_a_zip_is_indexed_again_only_when_it_changes(tmp_path):
    path, steps = write_zip(tmp_path / "all.zip", record("A", "a")), []
    assert look_up(path, progress=steps.append) == look_up(path, progress=steps.append)
    assert len(steps) == 1
    assert look_up(write_zip(path, record("B", "a"))) == (["B"], ())


def test_a_folder_is_read_as_people_save_it(tmp_path):
    folder = tmp_path / "records"
    (folder / "old").mkdir(parents=True)
    (folder / "._A.json").write_bytes(b"\0")
    (folder / "A.json").write_text(json.dumps(record("A", "a", modified=LATER)), "utf-8-sig")
    (folder / "old/A.json").write_text(json.dumps(record("A", "other")), "utf-16")
    (folder / "P.json").write_text(json.dumps(record("P", "a")).replace("npm", "PyPI"))
    assert look_up(folder) == (["A"], ())
    (folder / "old/B.json").write_text(json.dumps(record("B", "a")))
    assert look_up(folder) == (["A", "B"], ())


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (None, "no advisories at"),
        (b"", "not a zip"),
        (zipped([record("A", "a")])[:-30], "cut off"),
        (zipped([]), "holds no advisory"),
        (zipped([record("A", "a", affected=1)]), "A.json is not an OSV record"),
        (zipped([record("A", "a")], zipfile.ZIP_BZIP2), "another method"),
        (zipped([record("A", "a")], zipfile.ZIP_STORED).replace(b"fault", b"fauly"), "damaged"),
    ],
    ids=range(7),
)
def test_bad_advisories_are_refused(tmp_path, content, problem):
    if content is not None:
        (tmp_path / "all.zip").write_bytes(content)
    with pytest.raises(CodegenieError, match=problem):
        look_up(tmp_path / "all.zip")


def test_zip64_reads_as_in_zipfile(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
    path = write_zip(tmp_path / "all.zip", record("A", "a"), record("B", "b"))
    assert b"PK\6\6" in path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        assert dict(read_zip(path)) == {name: archive.read(name) for name in archive.namelist()}


@given(st.data())
def test_a_damaged_zip_never_gives_wrong_content(tmp_path, data):
    content = bytearray(zipped([record("A", "a")]))
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    (tmp_path / "all.zip").write_bytes(content)
    try:
        members = list(read_zip(tmp_path / "all.zip"))
    except BadArchive:
        return
    assert all(json.loads(body) == record("A", "a") for _, body in members)
