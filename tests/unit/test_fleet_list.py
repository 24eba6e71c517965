"""The list of repositories, and what a run may send to Temporal."""

import hashlib
import json

import pytest
from msgspec.structs import replace

from codegenie import CodegenieError
from codegenie.fleet.branch_names import separate_branches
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
    for name in ("app", 'app"', "my #1 app", "../c#d", "--upload-pack=x"):
        (tmp_path / name).mkdir(exist_ok=True)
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
        f"https://{HOST}/a#--upload-pack=x",
        f"https://{HOST}/a#main:../other",
        f"https://{HOST}/a#main:.git",
        "a\x1b[31m",
        "a" * 5000,
        "glpat-" + "a1" * 10,
    ],
)
def test_a_line_that_git_could_take_for_more_than_an_address_is_refused_alone(tmp_path, line):
    (tmp_path / "good").mkdir()
    listing = parse_list(f"{line}\ngood", tmp_path)
    assert list(listing.refused) == [0]
    assert [one.location for one in listing.targets] == ["", f"{tmp_path}/good"]
    assert listing.targets[0].name == "line 1"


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
    assert [one.name for one in listing.targets] == ["shop #2", "shop", "line 5"]
    assert list(listing.refused) == [2]


def test_a_repeated_url_gives_its_login_only_to_the_same_address(tmp_path):
    assert parse_list(f"https://{HOST}/a\nhttps://me:pw@{HOST}/a", tmp_path).logins == {0: "me:pw"}
    assert parse_list(f"http://{HOST}/a\nhttps://me:pw@{HOST}/a", tmp_path).logins == {}


@pytest.mark.parametrize(
    ("line", "location", "ref", "subfolder"),
    [
        (f"https://{HOST}/a#release/2.x", f"https://{HOST}/a", "release/2.x", ""),
        (f"git@{HOST}:a.git#main:apps/web/", f"git@{HOST}:a.git", "main", "apps/web"),
        ("file:///srv/a.git#:./api  # ours", "file:///srv/a.git", "", "api"),
        (f"https://github.{HOST}/o/a/tree/dev/b%20c", f"https://github.{HOST}/o/a", "dev", "b c"),
        (f"https://{HOST}/g/s/a/-/tree/dev/b?ref_type=heads", f"https://{HOST}/g/s/a", "dev", "b"),
        (f"https://{HOST}/g/s/tree/a", f"https://{HOST}/g/s/tree/a", "", ""),
    ],
)
def test_a_url_may_name_a_branch_and_a_subfolder(tmp_path, line, location, ref, subfolder):
    (target,) = parse_list(line, tmp_path).targets
    assert (target.location, target.ref, target.subfolder) == (location, ref, subfolder)


def test_an_at_sign_may_start_a_name_or_be_in_a_folder_that_exists(tmp_path):
    (tmp_path / "me@work").mkdir()
    lines = [f"https://{HOST}/%40team/a", f"file://{tmp_path}/me@work", f"file://{tmp_path}/x@y"]
    assert list(parse_list("\n".join(lines), tmp_path).refused) == [2]


def test_each_part_of_a_repository_has_a_fix_branch_whatever_else_is_listed(tmp_path):
    def suffixes(*parts):
        listing = parse_list("\n".join(f"https://{HOST}/a{part}" for part in parts), tmp_path)
        separate_branches(listing, "fix")
        return [target.branch_suffix for target in listing.targets]

    whole, branch, folder = suffixes("", "#api", "#:api", ".git#:api/")
    assert (whole, suffixes("#:api")) == ("", [folder])
    assert "" != branch != folder


A, B = f"https://{HOST}/a", f"git@{HOST}:b.git"


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeffName;Repository URL;Notes\r\na;{A};x, y\r\n;;\r\nb;{B};\r\n",
        f'"name","url","notes"\n"a","{A}","two\nlines, ""quoted"""\n"b"," {B} ",""\n',
        f"sep=;\nRepository list;\n\n#;GitHub link\n1;{A}\n#2;{B}\n",
        f"a\t{A}\nb\t{B}\n",
        f"{A},\n{B},\n",
        f"url\n{A}\n{B}\n",
        f"repository,homepage,url\na,https://{HOST}/site,{A}\nb,,{B}\n# c,,{A}c\n",
        f"url,clone_url\nhttps://api.{HOST}/a,{A}\nhttps://api.{HOST}/b,{B}\n",
        f"# repository, one a line\n{A}  # ours, {A}x\n{B}\n",
    ],
)
def test_a_spreadsheets_export_gives_its_column_of_repositories(tmp_path, text):
    listing = parse_list(text, tmp_path)
    assert ([target.location for target in listing.targets], listing.refused) == ([A, B], {})


def test_a_row_may_have_a_branch_a_folder_and_an_owner_and_none_is_dropped(tmp_path):
    text = f'Team,Repo,Branch,Folder\n"Pay\nments",{A},dev,api\nSearch,,,\n,{B}\n'
    listing = parse_list(text, tmp_path)
    found = [(target.name, target.owner) for target in listing.targets]
    assert found == [(f"{A}#dev:api", "Pay ments"), ("line 4", ""), (B, "")]
    assert list(listing.refused) == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [(f"{A},{A}/site\n{B},", "Several columns"), (f'url,note\n{A},"5 inch\n{B},x\n', "Line 2")],
)
def test_a_table_that_could_be_misread_is_an_error(tmp_path, text, message):
    with pytest.raises(CodegenieError, match=message):
        parse_list(text, tmp_path)


@pytest.mark.parametrize(
    "url",
    [
        f"https://{HOST}/org/My Project/_git/app",
        f"git@{HOST}:v3/org/My Project/app",
        f"ssh://me@{HOST}/C:/repos/app",
        f"https://{HOST}/r&d/a,b;v=2.git",
        f"https://{HOST}/~me%40example.invalid/app",
        f"me@{HOST}:2024/app",
    ],
)
def test_an_unusual_path_is_taken_and_shown_once_it_has_proved_real(tmp_path, url):
    listing = parse_list(f"{A}\n{url}", tmp_path)
    (_, target) = listing.targets
    assert (target.location, target.shown(reached=True), listing.refused) == (url, url, {})
    assert url not in target.shown(reached=False)


def test_a_quoted_url_and_a_cell_may_have_an_unusual_path(tmp_path):
    (tmp_path / "c#").mkdir()
    for text, url in [
        ('"{}"', f"{A},b"),
        ("team,url\nx,{}", f"{A} b"),
        ("{}", f"file://{tmp_path}/c#"),
    ]:
        assert [one.location for one in parse_list(text.format(url), tmp_path).targets] == [url]


def test_a_bad_line_takes_only_its_neighbour_from_a_list_of_ssh_aliases(tmp_path):
    assert list(parse_list("work:a\nwork:b\nwork:c\nhttps//oops", tmp_path).refused) == [2, 3]
