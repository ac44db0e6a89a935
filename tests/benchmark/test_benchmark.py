def test_bench_reports_every_measurement_and_lists_no_runs(cli, runs_directory):
    lines = cli.json("bench", "--method", "temper", "--seconds", "0.3", "--no-startup")
    measurements = {line["name"].split(": ")[1]: line["value"] for line in lines}
    assert list(measurements) == [
        "mean score",
        "speed",
        "peak memory so far",
        "against one",
        "with the dashboard",
        "terminal output",
        "first frame",
    ]
    assert all(value > 0 for value in measurements.values())
    assert not list(runs_directory.iterdir())


def test_bench_reports_a_bad_option_in_one_line(cli_main):
    result = cli_main("bench", "--seconds", "-1")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "--seconds" in result.stderr


def test_bench_reports_soft_score_for_each_decade_of_work(cli_main, monkeypatch):
    monkeypatch.setattr("e2tui.benchmark.suite.measure_searches", lambda *_: ())  # Tested above.
    options = "--method", "build", "--clues", 5, "--device", "cpu", "--seconds", 1, "--no-startup"
    rows = [line for line in cli_main.json("bench", *options) if "placements" in line]
    assert [row["seconds"] for row in rows] in ([0.1, 1], [1])
    assert rows[-1]["name"] == "build, 1 s: soft score"
    assert all(440 < row["value"] < 470 and row["device"] == "cpu" for row in rows)
    assert rows[-1]["placements"] > rows[-1]["effective_width"] > 0


def test_bench_rejects_a_device_for_methods_without_a_beam(cli_main):
    result = cli_main("bench", "--method", "temper", "--device", "cpu")
    assert (result.returncode, result.stdout) == (2, "")
    assert "--device needs --method" in result.stderr
