from codegenie.exec.macos import sandbox_options
from codegenie.exec.shared_tmp import SharedTmp
from codegenie.exec.view import View

ODD = '/Users/a/") (allow default) ("'
VIEW = View(readable=("/usr/lib",), writable=(ODD,), links={})


def rules(word, network=False, closed=("/private/tmp/mine",)):
    profile = sandbox_options(VIEW, network, closed)[-1]
    return [line for line in profile.splitlines() if word in line]


def test_the_profile_denies_by_default_and_each_rule_is_balanced():
    assert rules("")[:2] == ["(version 1)", "(deny default)"]
    assert all(rule.count("(") == rule.count(")") for rule in rules("") + rules("", True))


def test_a_path_is_a_parameter_and_never_part_of_the_profile():
    *parameters, profile = sandbox_options(VIEW, False, [ODD])
    above = ["ABOVE_0=/", "ABOVE_1=/Users", "ABOVE_2=/Users/a"]
    assert parameters[1::2] == ["READ_0=/usr/lib", f"WRITE_0={ODD}", *above, f"CLOSED_0={ODD}"]
    assert "allow default" not in profile


def test_only_writable_paths_terminals_and_tmp_may_be_written():
    assert rules("file-write*") == rules("/dev/tty") + rules("WRITE_0") + rules("CLOSED_0")
    assert "write" not in rules("READ_0")[0]


def test_without_network_only_localhost_is_open():
    assert rules("remote ip") == ['(allow network-outbound (remote ip "localhost:*"))']
    assert not rules("mDNSResponder")
    assert rules('(remote ip "*:*")', network=True)


def test_a_server_may_bind_any_address_and_a_unix_socket_only_in_the_jobs_folders():
    assert rules("local ip") == ['(allow network-bind network-inbound (local ip "*:*"))']
    assert rules("system-socket") == ["(allow system-socket (socket-domain AF_UNIX))"]
    assert [rule for rule in rules("network") if " ip " not in rule] == rules("WRITE_0")


def test_only_the_jobs_own_terminals_are_open():
    (terminals,) = rules("/dev/ttys")
    assert "require-all" in terminals
    assert '(extension "com.apple.sandbox.pty")' in terminals


def test_the_folders_above_a_project_may_be_listed_but_not_read():
    assert rules("ABOVE_1") == ['(allow file-read-data (literal (param "ABOVE_1")))']


def test_tmp_is_open_but_for_what_others_keep_there():
    (tmp,) = rules("/private/tmp")
    assert '(require-not (subpath (param "CLOSED_0")))' in tmp
    assert not rules("/private/tmp", closed=[f"/private/tmp/{n}" for n in range(1000)])


def test_what_one_job_leaves_in_tmp_stays_open_to_the_next(tmp_path):
    tmp = SharedTmp(str(tmp_path))
    before, between = tmp_path / "before", tmp_path / "between"
    before.touch()
    with tmp.in_use() as first:
        (tmp_path / "left").touch()
        with tmp.in_use() as alongside:
            assert first == alongside == [str(before)]
    between.touch()
    with tmp.in_use() as later:
        assert later == [str(before), str(between)]
