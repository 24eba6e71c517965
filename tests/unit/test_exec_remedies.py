import sys

import pytest

from codegenie.exec.selection import namespace_remedy

APPARMOR = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({".dockerenv": ""}, "docker run --security-opt seccomp=unconfined"),
        ({"run/.containerenv": ""}, "podman run"),
        ({"run/secrets/kubernetes.io/x": "", ".dockerenv": ""}, "securityContext"),
        ({APPARMOR: "1\n"}, "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`,"),
        ({APPARMOR: "1\n", ".dockerenv": ""}, "userns=0` on the host"),
        ({"proc/sys/kernel/unprivileged_userns_clone": "0\n"}, "unprivileged_userns_clone=1"),
        ({"proc/sys/user/max_user_namespaces": "0\n"}, "user.max_user_namespaces=15000"),
        ({APPARMOR: "0\n"}, "Something blocks user namespaces"),
    ],
)
def test_the_remedy_fits_the_machine(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr(sys, "platform", "linux")
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert expected in namespace_remedy(tmp_path)
