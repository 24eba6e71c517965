from codegenie.exec.logs import MAX_LOG_BYTES
from codegenie.exec.transcript import STDOUT, Transcript
from codegenie.gate import state


def test_a_long_log_keeps_its_start_and_its_end(tmp_path):
    log = tmp_path / "log"
    for command in ("first", "second"):
        with Transcript([command], 1 << 30, log) as it:
            for _ in range(60):
                it.add(STDOUT, b"noise\n" * 10_000)
                assert log.stat().st_size <= 2 * MAX_LOG_BYTES
            it.add(STDOUT, b"last words")
    text = log.read_text()
    assert len(text) <= MAX_LOG_BYTES
    assert (text[:8], text.count("left out"), text[-11:]) == ("$ first\n", 1, "last words\n")
    assert len(it.output(STDOUT)) > 3 * MAX_LOG_BYTES


def test_the_oldest_runs_logs_go_once_all_are_too_large(tmp_path, monkeypatch):
    monkeypatch.setattr(state, "KEPT_LOG_BYTES", 25)
    logs = state.state_folder(tmp_path, "logs")
    for day in "123":
        (logs / f"2020010{day}-000000-x").mkdir()
        (logs / f"2020010{day}-000000-x/tests.log").write_bytes(b"0" * 10)
    new = state.new_log_folder(tmp_path)
    assert sorted(old.name[7] for old in logs.iterdir() if old != new) == ["2", "3"]
