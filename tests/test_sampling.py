"""`e2tui sample` as a run: its result, trace, report and Python interfaces."""

import errno
import json
import pickle
import re
import signal
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from enumeration import PUZZLE

import e2tui
from e2tui.report.comparison import compare_arms
from e2tui.report.html_page import render_html_report
from e2tui.report.source import open_report_source
from e2tui.runtime.requests import NewRunRequest
from e2tui.search import commands, engine
from e2tui.search.limits import NO_LIMITS, Limits
from e2tui.search.local import chains
from e2tui.search.registry import Settings
from e2tui.storage.run_directory import RunDirectory

pytestmark = pytest.mark.filterwarnings("ignore:(Too short|No replica|Not in equilibrium|Rungs)")
TEMPERATURES = [0.25, 0.35, 0.6]
OPTIONS = {"moves": 20, "burn_in": 10, "thin": 2, "seed": 1, "threads": 1}
RUNG_KEYS = [
    *("temperature", "mean_energy", "mean_energy_error", "heat_capacity", "heat_capacity_error"),
    *("autocorrelation_time", "effective_samples"),
]


def run_sampler(**options):
    return e2tui.sample("4x4", TEMPERATURES, **OPTIONS | options)


def read_trace(result):
    return Path(result.run_dir, "trace.csv").read_bytes()


def test_the_trace_holds_exactly_the_samples_of_the_estimates():
    result = run_sampler(rounds=1200)
    assert (result.score, result.stopped) == (result.max_score, "rounds")
    trace = pd.read_csv(Path(result.run_dir, "trace.csv"))
    assert list(trace) == ["round", "rung", "temperature", "energy", "replica"]
    assert list(trace[trace.rung == 1]["round"]) == list(range(12, 1201, 2))
    assert (trace.groupby("round").replica.apply(set) == {1, 2, 3}).all()
    means = trace.groupby("temperature").energy.mean()
    assert {rung.temperature: rung.mean_energy for rung in result.rungs} == pytest.approx(
        dict(means)
    )
    assert (result.ladder.samples, result.ladder.burn_in) == (595, 10)


def test_a_killed_run_resumes_to_the_trace_of_an_uninterrupted_one(cli, tmp_path, wait_until):
    run_sampler(rounds=101, out=tmp_path)
    trace_path = tmp_path / "trace.csv"
    saved_size = trace_path.stat().st_size
    process = cli.start("resume", tmp_path)
    wait_until(lambda: trace_path.stat().st_size > saved_size)
    process.kill()
    process.wait()
    with trace_path.open("ab") as file:
        file.write(b"999999,1,0.2")  # A power failure can leave an incomplete line.
    resumed = e2tui.resume(tmp_path, rounds=200, threads=2)
    expected = run_sampler(rounds=resumed.rounds)
    assert read_trace(resumed) == read_trace(expected)
    assert (resumed.rungs, resumed.landscape) == (expected.rungs, expected.landscape)


def test_a_checkpoint_within_a_round_continues_that_round(monkeypatch):
    monkeypatch.setattr(engine, "SLICE_SECONDS", 0)
    monkeypatch.setattr(chains, "CELL_MOVES_PER_CALL", 400 * 5)
    monkeypatch.setattr(chains, "OVERRUN_SECONDS", 1e-4)
    settings = Settings(method="sample", temperatures=(0.5, 0.7), moves=500, burn_in=0)
    expected, search = (engine.Search(PUZZLE, settings, 1, 1) for _ in range(2))
    samples, restart_count = [], 0
    while search.rounds < 2:
        search.advance(None, 2 - search.rounds)
        samples += search.take_samples()
        search = engine.Search(PUZZLE, settings, 1, 1, state=search.get_state())
        restart_count += 1
    while expected.rounds < 2:
        expected.advance(None, 2 - expected.rounds)
    assert restart_count > 2
    assert samples == expected.take_samples()
    assert search.get_status().chains == expected.get_status().chains


def test_no_checkpoint_is_written_ahead_of_the_trace(monkeypatch):
    first, append_lines = run_sampler(rounds=50), RunDirectory.append_lines

    def reject_trace(directory, path, data):
        if path == directory.trace_path and data:
            raise OSError(errno.ENOSPC, "No space left on device")
        append_lines(directory, path, data)

    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="No space left"):
        patch.setattr(RunDirectory, "append_lines", reject_trace)
        assert not e2tui.resume(first, rounds=50).saved
    assert read_trace(e2tui.resume(first, rounds=20)) == read_trace(run_sampler(rounds=70))


def test_a_deleted_trace_is_reported_and_a_foreign_one_is_kept(tmp_path):
    first = run_sampler(rounds=50)
    Path(first.run_dir, "trace.csv").rename(tmp_path / "trace.csv")
    with pytest.warns(UserWarning, match="lacks the rounds from 1 to 50"):
        assert read_trace(e2tui.resume(first, rounds=2)).count(b"\n") == 1 + len(TEMPERATURES)
    with pytest.raises(e2tui.UserError, match=r"trace\.csv"):
        run_sampler(rounds=1, out=tmp_path)


def test_nothing_adapts_after_the_burn_in():
    settings = Settings(
        method="sample", temperatures=(0.2, 0.21, 2), tune=True, burn_in=50, moves=9
    )
    search = engine.Search(PUZZLE, settings, 1, 1)
    while search.rounds < 600:
        search.advance(None, 600 - search.rounds)
    (temperatures,) = {tuple(sample.temperatures) for sample in search.take_samples()}
    assert temperatures[1] > 0.25
    assert "does not apply" in search.apply_command(commands.ScaleTemperatures(2))
    hot = Settings(method="sample", temperatures=(1000,), moves=1)
    other = engine.Search(PUZZLE, hot, 1, 1)
    before = other.get_status().chains
    other.offer_board(search.best.board, "recovered board")
    assert (other.best.board, other.get_status().chains) == (search.best.board, before)


def test_the_default_burn_in_is_a_fifth_of_the_limit():
    assert run_sampler(rounds=100, burn_in=None).ladder.burn_in == 20
    timed = run_sampler(seconds=0.1, burn_in=None, moves=1)
    timed = timed if timed.ladder.samples else e2tui.resume(timed, rounds=100)  # A loaded machine.
    assert 0 < timed.ladder.burn_in < timed.rounds


def test_the_anchor_of_a_region_counts_only_its_free_cells():
    result = run_sampler(rounds=300, start=run_sampler(rounds=1), free="1-2,1")
    reported = open_report_source(result.run_dir).diagnostics.landscape
    assert 10**result.landscape.log10_legal_boards == pytest.approx(2 * 4**2)
    assert reported == result.landscape


def test_a_short_run_warns():
    with pytest.warns(
        UserWarning, match="Too short to trust: the burn-in has not ended \\(4% done"
    ):
        result = run_sampler(rounds=5, burn_in=100)
    assert (result.rungs[0].mean_energy, result.landscape) == (None, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thin": 0}, "--thin must be"),
        ({"burn_in": -1}, "--burn-in must be"),
        ({"temperatures": []}, "number of --temperatures"),
        ({"temperatures": [0.5, 0.4]}, "must rise"),
        ({"temperatures": [0]}, "--temperatures must be"),
    ],
)
@pytest.mark.parametrize("function", [e2tui.sample, e2tui.Sampler])
def test_bad_options_are_rejected(function, options, message):
    with pytest.raises(e2tui.UserError, match=message):
        function("4x4", **options)


def test_a_cluster_is_rejected():
    with pytest.raises(e2tui.UserError, match="cannot use --scheduler"):
        NewRunRequest(
            puzzle=PUZZLE, settings=Settings(method="sample"), scheduler="tcp://127.0.0.1:1"
        )


def test_the_command_samples_one_temperature_and_reports_it(cli, tmp_path):
    options = "--temperatures", 0.5, "--rounds", 500, "--burn-in", 20, "--thin", 2, "--moves", 100
    result = cli.json("sample", "4x4", *options, "--seed", 1, "--out", tmp_path)[-1]
    assert [list(rung) for rung in result["rungs"]] == [RUNG_KEYS]
    assert (result["ladder"]["samples"], result["ladder"]["communication_barrier"]) == (240, None)
    text = cli("report", tmp_path, "--ascii").stdout
    assert text.isascii()
    assert re.search(r"1 +0\.500 +\d+\.\d+ \+- 0\.\d+", text)
    assert "log10 boards" in text


def test_tempering_reports_its_rungs_since_the_last_change_of_temperature(run_tempering):
    result = json.loads(msgspec.json.encode(run_tempering(rounds=256)))
    assert [list(rung) for rung in result["rungs"]] == [RUNG_KEYS] * 4
    assert (result["ladder"]["samples"], result["ladder"]["burn_in"]) == (128, 128)
    assert not Path(result["run_dir"], "trace.csv").exists()
    tuned = run_tempering(rounds=256, tune=True).ladder
    assert tuned.samples < 128
    assert tuned.samples + tuned.burn_in == 256


@pytest.mark.parametrize(
    ("threads", "limits", "rung_count"),
    [(1, NO_LIMITS, 4), (3, NO_LIMITS, 6), (16, Limits(seconds=1), 16), (16, Limits(rounds=1), 4)],
)
def test_default_tempering_has_a_rung_for_each_thread(threads, limits, rung_count):
    search = engine.Search(
        e2tui.load_puzzle("10x10"), Settings(method="temper"), 1, threads, limits=limits
    )
    assert len(search.get_status().chains) == rung_count


def test_the_html_report_has_every_plot():
    source = open_report_source(run_sampler(rounds=600).run_dir)
    page = render_html_report(source, compare_arms(source.records, None))
    captions = " ".join(re.findall("<figcaption>(.*?)<", page))
    for title in ("Energy of", "histogram", "Paths of 3", "Heat capacity", "Entropy", "Density"):
        assert title in captions
    assert not re.search(r"\b(nan|inf)\b", page)


def test_stepping_gives_the_trace_of_a_run():
    sampler = e2tui.Sampler("4x4", np.array(TEMPERATURES), **OPTIONS)
    rows = np.concatenate([sampler.step() for _ in range(20)] + [sampler.step(30)])
    result = run_sampler(rounds=50)
    assert pd.DataFrame(rows).equals(pd.read_csv(Path(result.run_dir, "trace.csv")))
    assert sampler.compute_diagnostics().rungs == result.rungs
    scores = [sampler.puzzle.compute_score(board) for board in sampler.boards]
    assert [24 - score for score in scores] == list(sampler.energies) == list(rows["energy"][-3:])


def test_new_temperatures_keep_the_boards_and_repeat_the_burn_in():
    sampler = e2tui.Sampler("4x4", 5, seed=1, threads=1, moves=50, burn_in=3)
    assert len(sampler.step(10)) == 7
    boards = sampler.boards
    sampler.temperatures = [0.1, 0.2]
    assert sampler.boards == boards * 2
    assert list(sampler.step(5)["round"]) == [14, 14, 15, 15]
    assert sampler.compute_diagnostics().ladder.samples == 2
    with pytest.raises(e2tui.UserError, match="must rise"):
        sampler.temperatures = [0.2, 0.1]
    assert sampler.temperatures == (0.1, 0.2)


def test_an_interrupted_step_ends_after_a_whole_round(monkeypatch, request):
    # A shell's background job inherits an ignored SIGINT.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous_handler))
    sampler = e2tui.Sampler("4x4", TEMPERATURES, **OPTIONS)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            chains.ChainEnsemble, "submit_best", lambda *_: signal.raise_signal(signal.SIGINT)
        )
        sampler.step(100)
    assert sampler.rounds == 1
    expected = e2tui.Sampler("4x4", TEMPERATURES, **OPTIONS).step(20)
    assert np.array_equal(sampler.step(19), expected)


def test_a_function_is_a_cooling_schedule():
    options = {"rounds": 40, "moves": 50, "seed": 1, "threads": 1}
    result = e2tui.solve("10x10", schedule=lambda progress: 0.5 - 0.25 * progress, **options)
    expected = e2tui.solve(
        "10x10", method="anneal", schedule="linear", hot=0.5, cold=0.25, **options
    )
    assert (result.method, result.board) == ("anneal", expected.board)
    assert e2tui.resume(result, rounds=1).rounds == 41
    assert e2tui.solve("10x10", schedule=lambda progress: 1 - progress, **options).rounds == 40
    with pytest.raises(e2tui.UserError, match=r"schedule\(0\) must be a temperature"):
        e2tui.solve("10x10", schedule=lambda _: float("nan"), **options)


def test_results_and_boards_draw_themselves():
    puzzle = msgspec.structs.replace(PUZZLE, name="<b>name")
    result = e2tui.sample(puzzle, TEMPERATURES, rounds=300, save=False, **OPTIONS)
    sampler = e2tui.Sampler(puzzle, TEMPERATURES, **OPTIONS)
    unsampled = sampler._repr_html_()
    sampler.step(100)
    pages = result._repr_html_(), pickle.loads(pickle.dumps(result))._repr_html_()
    for page in (*pages, unsampled, sampler._repr_html_()):
        assert "<svg" in page
        assert "heat capacity" in page
        assert "&lt;b&gt;name" in page and "<b>" not in page
    assert result.board._repr_svg_().startswith("<svg")
    assert result.board == tuple(result.board)


def test_the_worked_study_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[1] / "docs/sampling.md").read_text(encoding="utf-8")
    study, variables = manual[manual.index("## A worked study") :], {}
    exec(re.search(r"```python\n(.*?)```", study, re.DOTALL)[1], variables)
    landscape, ladder = variables["result"].landscape, variables["result"].ladder
    assert ladder.is_reliable
    assert f"{landscape.freezing_point:.3f} ± {landscape.freezing_point_error:.3f}" in study
    assert variables["trace"].temperature.nunique() == len(variables["result"].rungs)
