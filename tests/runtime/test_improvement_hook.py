import os
import signal

import pytest
from msgspec.structs import replace

from e2tui.errors import UserError
from e2tui.io.loading import load_board
from e2tui.runtime import improvement_hook
from e2tui.runtime.requests import ResumeRequest, open_run
from e2tui.search.limits import Limits


@pytest.fixture
def run_with_hook(run_request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(improvement_hook, "CLOSE_TIMEOUT_SECONDS", 60)

    def run(command, **fields):
        request = replace(run_request, hook_command=command, limits=Limits(rounds=5), **fields)
        return open_run(request).run_until_stopped()

    return run


def test_the_command_gets_the_facts_as_text(run_with_hook, run_request, tmp_path, capfd):
    puzzle = replace(run_request.puzzle, name="$(touch injected); 'x'")
    command = (
        'cat > board.json; printf "%s\\n" "$E2TUI_SCORE" "$E2TUI_PUZZLE" "$E2TUI_BOARD" > facts'
    )
    last = run_with_hook(f"{command}; echo output; echo error >&2", puzzle=puzzle)
    expected = [str(last.improvements[-1].score), puzzle.name, f"{last.info.run_dir}/best.json"]
    assert (tmp_path / "facts").read_text().splitlines() == expected
    assert load_board("board.json", puzzle) == last.best
    assert not (tmp_path / "injected").exists()
    assert capfd.readouterr() == ("", "")
    assert (tmp_path / last.info.run_dir / "on-improvement.log").read_text().endswith("error\n")


@pytest.mark.parametrize("command", ["exit 3", "no-such-program", "kill 0"])
def test_a_failing_command_is_reported_once(run_with_hook, command):
    last = run_with_hook(command)
    assert last.stopped == "rounds"
    assert ["--on-improvement command exited" in notice for notice in last.notices] == [True]


def test_a_command_that_hangs_skips_no_final_board(
    run_with_hook, tmp_path, monkeypatch, wait_until
):
    monkeypatch.setattr(improvement_hook, "CLOSE_TIMEOUT_SECONDS", 0.01)
    last = run_with_hook('touch "$E2TUI_SCORE.$$"; exec sleep 100')
    wait_until(lambda: list(tmp_path.glob(f"{last.improvements[-1].score}.*")))
    for path in tmp_path.iterdir():
        os.kill(int(path.suffix[1:]), signal.SIGKILL)
    assert (last.stopped, last.notices) == ("rounds", ())


def test_the_command_is_not_stored(run_with_hook, tmp_path):
    first = run_with_hook("touch marker")
    (tmp_path / "marker").unlink()
    last = open_run(ResumeRequest(run_dir=first.info.run_dir, limits=Limits(rounds=50)))
    assert len(last.run_until_stopped().improvements) > len(first.improvements)
    assert not (tmp_path / "marker").exists()
    assert "marker" not in last.directory.checkpoint_path.read_text()


@pytest.mark.parametrize("command", ["", " ", "echo \udcff"])
def test_an_invalid_command_is_rejected(run_request, command):
    with pytest.raises(UserError, match="--on-improvement takes a shell command"):
        replace(run_request, hook_command=command)
