"""Which hosts are listed, and where their names may lead. No connection is made."""

import pytest

from codegenie.errors import CodegenieError
from codegenie.exec.hosts import Host, listed_hosts, may_lead_to


def test_a_name_without_a_port_stands_for_http_and_https():
    assert listed_hosts(["Files.Example.", "files.example:8443", "[::1]:90"]) == [
        Host("files.example", 80),
        Host("files.example", 443),
        Host("files.example", 8443),
        Host("::1", 90),
    ]


@pytest.mark.parametrize(
    "entry", ["", "https://a.example", "a.example/x", "*.example", "a:0", "a:70000", "a\nb", "u@a"]
)
def test_anything_but_a_name_and_a_port_is_an_error(entry):
    with pytest.raises(CodegenieError, match="can't be listed as a host"):
        listed_hosts([entry])


@pytest.mark.parametrize(
    ("address", "also_listed", "allowed"),
    [
        ("192.0.2.7", [], True),
        ("10.0.0.7", [], True),
        ("127.0.0.1", [], False),
        ("127.8.8.8", [], False),
        ("::1", [], False),
        ("0.0.0.0", ["localhost"], False),
        ("::", [], False),
        ("::ffff:127.0.0.1", [], False),
        ("169.254.169.254", ["localhost"], False),
        ("::ffff:169.254.169.254", [], False),
        ("fe80::1%eth0", [], False),
        ("fd00:ec2::254", [], False),
        ("127.0.0.1", ["127.0.0.2"], False),
        ("127.0.0.1", ["localhost:8080"], False),
        ("127.0.0.1", ["127.0.0.1"], True),
        ("::1", ["localhost"], True),
        ("169.254.1.1", ["169.254.1.1"], True),
    ],
)
def test_a_name_leads_near_this_machine_only_if_that_is_listed(address, also_listed, allowed):
    listed = listed_hosts(["files.example", *also_listed])
    assert may_lead_to(Host("files.example", 443), address, listed) is allowed
