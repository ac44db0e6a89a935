from pathlib import Path

import numpy as np
import pytest

from e2tui.search.beam import heuristic as heuristic_module
from e2tui.search.beam.heuristic import FEATURES, HEURISTIC, load_heuristic
from e2tui.tuning.allocation import allocate_widths
from e2tui.tuning.evolution import DIMENSION, evolve_heuristic, perturb_heuristic
from e2tui.tuning.passes import TrainingShape
from e2tui.tuning.regression import regress_heuristic
from e2tui.tuning.tuner import format_heuristic

SHAPES = [TrainingShape(10, 0)]


def test_regression_learns_that_dead_ends_are_bad():
    weights = HEURISTIC.get_weight_matrix() * (np.array(FEATURES) != "dead end")
    start = HEURISTIC.replace_weights(weights)
    learned = regress_heuristic(start, SHAPES, 300, 6, np.random.default_rng(0))
    assert np.mean(learned.weights["dead end"]) < -0.1


def test_width_moves_to_the_part_of_the_board_that_lacks_it():
    curves = np.zeros_like(HEURISTIC.get_width_matrix())
    curves[:, 0] = -3 * np.array(HEURISTIC.shares)
    start = HEURISTIC.replace_widths(curves)
    learned = allocate_widths(start, SHAPES, 500, 4, np.random.default_rng(0))
    change = np.subtract(learned.widths["constant"], start.widths["constant"])
    assert change[-1] > change[0] + 0.5


def test_evolution_follows_the_fitter_trials():
    def prefer_tall_tails(_, trials):
        return [trial.heuristic.tail_factor for trial in trials]

    evolved = evolve_heuristic(
        HEURISTIC, SHAPES, 100, 700, np.random.default_rng(0), prefer_tall_tails
    )
    assert evolved.tail_factor > 1.02 * HEURISTIC.tail_factor
    assert evolved.saved_shares == pytest.approx(HEURISTIC.saved_shares, abs=0.01)


def test_the_built_in_heuristic_is_as_the_tuner_writes_it():
    text = Path(heuristic_module.__file__).with_suffix(".json").read_text()
    assert format_heuristic(perturb_heuristic(HEURISTIC, np.zeros(DIMENSION))) == text


def test_the_command_writes_a_changed_heuristic(cli, tmp_path):
    options = "--side", 8, "--width", 100, "--passes", 4, "--steps", 1, "--workers", 1
    result = cli("tune", "evolution", "--out", tmp_path / "tuned.json", *options)
    assert [line[:15] for line in result.stdout.splitlines()] == [
        "step 0: fitness",
        "step 1: fitness",
    ]
    assert load_heuristic(tmp_path / "tuned.json").widths != HEURISTIC.widths
