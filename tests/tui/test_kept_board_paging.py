from pathlib import Path

from fake_run import FakeRun, rotate_random_tiles
from headless_screen import open_dashboard

from e2tui.io.formats.viewer_link import build_bucas_link
from e2tui.puzzle.board_arrays import pack_board
from e2tui.search.registry import Settings
from e2tui.storage.kept_boards import KeptBoards, encode_boards


async def test_brackets_page_through_the_kept_boards_best_first(tmp_path):
    run = FakeRun(run_dir=str(tmp_path)).advance()
    kept = KeptBoards(run.puzzle, Settings(keep=0))
    boards = [rotate_random_tiles(run.puzzle, run.solution, n, run.rng) for n in (9, 1, 4)]
    added = kept.add_boards(map(pack_board, boards), 0)
    async with open_dashboard(run, read_only=True) as driver:
        assert "No board has been kept yet" in await driver.press("]")
        lines = encode_boards(run.puzzle, added, is_file_start=True)
        Path(tmp_path, "boards.jsonl").write_bytes(lines + b'{"score":4')
        assert "kept 1 of 3" in await driver.press("]")
        assert f"{added[2].score}/480" in await driver.press("]")
        assert "kept 3 of 3" in await driver.press("[", "[", "c")
        assert driver.app.clipboard == build_bucas_link(run.puzzle, boards[0])
        assert "best board" in await driver.press("v")
