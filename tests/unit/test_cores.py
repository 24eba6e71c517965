"""How many cores there are to use."""

import os
import sys

import pytest

from codegenie import CodegenieError
from codegenie.exec import cores as module


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these")
@pytest.mark.parametrize(
    ("quota", "expected"),
    [("max 100000", 3), ("250000 100000", 2), ("5000 100000", 1), ("900000 100000", 3)],
)
def test_the_affinity_counts_within_the_quota(monkeypatch, tmp_path, quota, expected):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.delenv("CODEGENIE_CORES", raising=False)
    monkeypatch.setattr(module, "_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 4, 5})
    assert module.cores() == expected


@pytest.mark.parametrize("value", ["0", "-1", "two", "9" * 5000])
def test_a_bad_number_is_refused(monkeypatch, value):
    monkeypatch.setenv("CODEGENIE_CORES", value)
    with pytest.raises(CodegenieError, match="not a number of cores"):
        module.cores()
