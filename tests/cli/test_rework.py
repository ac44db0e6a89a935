from e2tui.storage.run_index import list_run_directories


def test_a_mouse_drag_in_a_terminal_starts_a_run_on_that_region(
    start_cli_in_terminal, run_options, directory
):
    terminal = start_cli_in_terminal("watch", "official", *run_options, "--rounds", 50)
    terminal.wait_for_text("finished")
    terminal.send(b"\x1b[<0;4;6M\x1b[<32;6;7M\x1b[<0;8;7m")
    terminal.wait_for_text("free 1-2,1-3")
    terminal.send(b"\r")
    terminal.wait_for_text("6 free cells")
    terminal.wait_for_text("optimal for this region")
    terminal.send(b"q")
    terminal.wait_for_exit()
    (rework,) = (run for run in list_run_directories() if not run.path.is_symlink())
    first, second = directory.read_checkpoint()[0], rework.read_checkpoint()[0]
    assert (second.start, second.puzzle, second.stopped) == (first.best, first.puzzle, "optimal")
    assert second.free_cells == (17, 18, 19, 33, 34, 35)
