from codegenie.exec.macos import sandbox_options
from codegenie.exec.view import View

ODD = '/Users/a/") (allow default) ("'
VIEW = View(readable=("/usr/lib",), writable=(ODD,), links={})


def rules(word, network=False):
    return [line for line in sandbox_options(VIEW, network)[-1].splitlines() if word in line]


def test_the_profile_denies_by_default_and_each_rule_is_balanced():
    assert rules("")[:2] == ["(version 1)", "(deny default)"]
    assert all(rule.count("(") == rule.count(")") for rule in rules("") + rules("", True))


def test_a_path_is_a_parameter_and_never_part_of_the_profile():
    *parameters, profile = sandbox_options(VIEW, False)
    assert parameters == ["-D", "READ_0=/usr/lib", "-D", f"WRITE_0={ODD}", "-p"]
    assert "allow default" not in profile


def test_only_writable_paths_may_be_written():
    assert rules("file-write*") == rules("WRITE_0") != []
    assert "write" not in rules("READ_0")[0]


def test_without_network_only_localhost_is_open():
    assert rules("remote ip") == ['(allow network-outbound (remote ip "localhost:*"))']
    assert not rules("mDNSResponder")
    assert rules('(remote ip "*:*")', network=True)
