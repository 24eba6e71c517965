"""The list of repositories, and what a run may send to Temporal."""

import hashlib
import json
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from codegenie import CodegenieError
from codegenie.fleet.listing import parse_list, read_list
from codegenie.fleet.temporal.payloads import (
    BATCH,
    MAX_OUTCOME_BYTES,
    batches_of,
    pack_outcome,
    rows_of,
    unpack,
)
from fleets import stored_outcome

HOST = "git.example.invalid"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_is_read_as_people_type_it(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("HOME", "/home/someone")
    lines = {
        "# ours": None,
        "": None,
        "  app/  # the main one": f"{tmp_path}/app",
        './app"/..//app': None,
        '"my #1 app"  # quoted': f"{tmp_path}/my #1 app",
        "'~/code/b'": "/home/someone/code/b",
        "\t../c#d": f"{tmp_path.parent}/c#d",
        "--upload-pack=x": f"{tmp_path}/--upload-pack=x",
        f"git@{HOST}:team/one.git": f"git@{HOST}:team/one.git",
        f"https://{HOST.upper()}/team/one/": None,
        f"git+https://{HOST}/team/two.git/": f"https://{HOST}/team/two.git",
        f"ssh://git@{HOST}:2222/team/two": f"ssh://git@{HOST}:2222/team/two",
        "file:///srv/three.git": "file:///srv/three.git",
    }
    (tmp_path / "list").write_bytes("\r\n".join(lines).encode(encoding))
    listing = read_list(str(tmp_path / "list"))
    assert [one.location for one in listing.targets] == list(filter(None, lines.values()))
    assert (listing.targets[0].name, listing.repeats, listing.refused) == ("app/", 2, {})


@pytest.mark.parametrize(
    "line",
    [
        "ext::sh -c true",
        "ext::https://example.invalid/a",
        "fd::3",
        "ssh://-oProxyCommand=true/a",
        f"ssh://-oProxyCommand=true@{HOST}/a",
        "-oProxyCommand=true:a",
        f"{HOST}:-a",
        f"ftp://{HOST}/a",
        f"https://{HOST}/a#main",
        "a\x1b[31m",
        "a" * 5000,
    ],
)
def test_a_line_that_git_could_take_for_more_than_an_address_is_refused_alone(tmp_path, line):
    listing = parse_list(f"{line}\ngood", tmp_path)
    assert list(listing.refused) == [0]
    assert [one.location for one in listing.targets] == ["", f"{tmp_path}/good"]


@given(
    st.sampled_from(["https://", "http://me:", "ssh://me:", "git+https://me:", "ftp://me:", "me:"]),
    st.text("a1:/@#?%+=", max_size=4),
    st.text("a1:/@#?%+=", max_size=4),
)
def test_no_spelling_of_a_login_stays_in_a_target(tmp_path_factory, start, before, after):
    line = f"{start}{before}SECRET{after}@{HOST}/a\nhttps://{HOST}/b?token=SECRET"
    listing = parse_list(line, tmp_path_factory.getbasetemp())
    assert "SECRET" not in repr(listing) + json.dumps([asdict(one) for one in listing.targets])


@pytest.mark.parametrize("text", ["", "# nothing\n\n", "PK\x03\x04\0"])
def test_a_list_without_repositories_is_an_error(tmp_path, text):
    with pytest.raises(CodegenieError, match="The list"):
        parse_list(text, tmp_path)


def noise(number):
    return hashlib.sha256(str(number).encode()).hexdigest()


def test_ten_thousand_repositories_fit_one_payload(tmp_path):
    lines = (f"https://{HOST}/{noise(n)[:20]}/{noise(n)[20:]}.git" for n in range(10_000))
    batches = batches_of(parse_list("\n".join(lines), tmp_path))
    assert len(json.dumps(batches)) < 2**20
    assert [row[0] for batch in batches for row in rows_of(batch)] == list(range(10_000))
    assert BATCH * MAX_OUTCOME_BYTES < 50 * 2**20


def test_a_large_result_loses_details_but_never_a_finding():
    def packed(count):
        outcome = stored_outcome("scan")
        (finding,) = outcome.result.findings
        outcome.result.findings = [
            replace(finding, advisory=noise(n)[:20], summary=noise(-n), via=["a@1", noise(n / 3)])
            for n in range(count)
        ]
        data = pack_outcome(outcome)
        assert len(data) <= MAX_OUTCOME_BYTES
        return unpack(data)

    assert packed(1000)["result"]["notes"] == []
    shortened = packed(5000)["result"]
    assert (len(shortened["findings"]), len(shortened["notes"])) == (5000, 1)
    too_large = packed(25_000)
    assert (too_large["exit_code"], too_large["result"]) == (2, None)


def test_a_folder_whose_name_looks_like_a_comment_is_not_taken_for_another(tmp_path):
    for name in ("shop", "shop #2", "#3"):
        (tmp_path / name).mkdir()
    listing = parse_list("shop #2\nshop #2  # again\nshop #1\n#3\nTODO: add more", tmp_path)
    assert [one.name for one in listing.targets] == ["shop #2", "shop", "TODO: add more"]
    assert list(listing.refused) == [2]


def test_a_repeated_url_gives_its_login_only_to_the_same_address(tmp_path):
    assert parse_list(f"https://{HOST}/a\nhttps://me:pw@{HOST}/a", tmp_path).logins == {0: "me:pw"}
    assert parse_list(f"http://{HOST}/a\nhttps://me:pw@{HOST}/a", tmp_path).logins == {}
