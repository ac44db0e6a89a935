"""Each setting has its documented effect, or the run reports why not."""

import pytest

from e2tui.search import commands
from e2tui.search.local.acceptance_rules import diagnose_ladder


def get_temperatures(search):
    return [chain.temperature for chain in search.get_status().chains]


@pytest.mark.parametrize("method", ["temper", "hybrid", "anneal"])
@pytest.mark.parametrize("end", [{"hot": 0.01}, {"hot": 0.011}, {"cold": 1000}, {"cold": 0.01}])
def test_one_given_end_leaves_a_temperature_range(official, run_search, method, end):
    search = run_search(official, 0, method, **end)
    cooling = search.get_status().cooling
    values = cooling.curve[::-1] if cooling else get_temperatures(search)
    assert values[-1 if "hot" in end else 0] == pytest.approx(*end.values())
    assert values[-1] / values[0] > 1.2
    assert len({f"{value:.5g}" for value in values}) == len(values)


def test_commands_keep_the_spacing_of_a_ladder_below_the_minimum(official, run_search):
    search = run_search(official, 4, "temper", hot=0.01, tune=True, moves=500)
    for command in (commands.ScaleTemperatures(0.5), commands.AddRung(0)):
        search.apply_command(command)
    temperatures = get_temperatures(search)
    assert temperatures[-1] == pytest.approx(0.01)
    assert temperatures[-1] / temperatures[0] > 1.2
    for chain in search.get_status().chains:
        assert chain.energy == official.max_score - official.compute_score(chain.board)


def test_tuning_acts_in_a_short_run(official, run_search):
    search = run_search(official, 10, "temper", temperatures=(0.3, 0.301, 1.5), tune=True)
    cold, middle, hot = get_temperatures(search)
    assert (cold, hot) == pytest.approx((0.3, 1.5))
    assert middle > 0.35


def test_the_diagnosis_names_both_failures():
    diagnosis = diagnose_ladder([0.99, 0.4, 0.0])[1]
    assert "decoupled: rungs 3 and 4" in diagnosis
    assert "too close: one of 1 and 2" in diagnosis


def test_a_reduced_memory_limit_is_reported(cli_main):
    process = cli_main(
        "run", "official", "--method", "build", "--memory", "900T", "--seconds", 0.01
    )
    assert process.returncode == 0
    assert "--memory is reduced to " in process.stdout + process.stderr


def test_a_batch_reports_a_notice_of_its_runs_once(cli_main):
    options = "--method", "build", "--memory", "900T", "--seconds", 0.01, "--seeds", 2
    process = cli_main("batch", "official", *options, "--workers", 1)
    assert process.returncode == 0
    assert process.stderr.count("--memory is reduced to ") == 1
