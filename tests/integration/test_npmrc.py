import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie_node.project import npmrc


def test_comments_quotes_lists_and_sections_are_read_as_npm_does():
    text = '; c\r\n# c\r\n a = "x;y" \r\nb=1 ; c\r\nca[]=1\r\nca[]=2\r\nflag\r\n[s]\r\nz=1'
    expected = {"a": ["x;y"], "b": ["1"], "ca[]": ["1", "2"], "flag": ["true"]}
    assert npmrc.parse_npmrc(text) == expected


@given(
    st.dictionaries(st.text("ab:/@", min_size=1), st.text("ab=;#/", min_size=1).map(lambda v: [v]))
)
def test_what_is_written_reads_back(entries):
    assert npmrc.parse_npmrc(npmrc.format_npmrc(entries)) == entries


def test_a_committed_file_is_the_patchs_even_where_it_is_ignored(repo, monkeypatch):
    monkeypatch.setenv("SECRET", "s3cret")
    patched = "proxy=http://a.example.invalid\n//a.example.invalid/:_authToken=${SECRET}\n"
    with repo.snapshots({".gitignore": ".npmrc\n"}, {}) as (base, _):
        repo.write({".npmrc": patched}).git("add", "--force", ".npmrc")
        repo.commit()
        repo.write({".npmrc": patched + "//b.example.invalid/:_authToken=mine\n"})
        assert npmrc.connection({}, base, repo.path) == {
            "//b.example.invalid/:_authToken": ["mine"]
        }


def test_the_patch_has_no_say_in_where_credentials_go(repo, monkeypatch):
    monkeypatch.setenv("SECRET", "s3cret")
    trusted = "@a:registry=https://a.example.invalid/\n//a.example.invalid/:_authToken=${SECRET}\n"
    patched = "registry=https://b.example.invalid/${SECRET}\nlegacy-peer-deps=true\ngit=./x\n"
    with repo.snapshots({".npmrc": trusted}, {".npmrc": patched}) as (base, head):
        connection = npmrc.connection({}, base, repo.path)
        assert sorted(connection) == ["//a.example.invalid/:_authToken", "@a:registry"]
        assert npmrc.secrets(connection) == ["s3cret"]
        assert npmrc.for_scripts(base, head, ".npmrc") == {"legacy-peer-deps": ["true"]}


def test_a_models_key_is_never_filled_in(repo, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    asking = {".npmrc": "//a.example.invalid/:_authToken=${OPENAI_API_KEY}\n"}
    with repo.snapshots(asking, {}) as (base, _):
        assert npmrc.connection({}, base, repo.path) == {}


@pytest.mark.parametrize("key", ["registry", "@a:registry"])
@pytest.mark.parametrize("url", ["${UNSET}", "https://${UNSET}/npm/", "a.example.invalid"])
def test_a_registry_that_is_no_url_is_not_left_to_the_default(repo, key, url):
    own = {"registry": ["https://public.example.invalid/"]}
    with repo.snapshots({".npmrc": f"{key}={url}\n"}, {}) as (base, _):
        assert npmrc.connection(own, base, repo.path)[key] == npmrc.UNUSABLE
    assert npmrc.connection_in({key: [url]}) == {key: npmrc.UNUSABLE}


def test_a_credential_without_a_host_is_for_the_default_registry():
    registry = {"registry": ["https://a.example.invalid/npm"]}
    placed = npmrc.with_hosts(registry | {"_authToken": ["t"]})
    assert placed == registry | {"//a.example.invalid/npm/:_authToken": ["t"]}
