"""Heating and cooling the beam search."""

import msgspec
import pytest

from e2tui.search import commands
from e2tui.search.beam.cpu_backend import CpuBackend
from e2tui.search.beam.worker import BeamWorker

HEAT, RESET = commands.ScaleTemperatures(2), commands.ResetTemperatures()


def get_stored_beam(search):
    return msgspec.json.decode(search.get_state())["builder"]["beam"]


def advance_passes(search, pass_count):
    expected_count = search.get_status().beam.passes + pass_count
    while search.get_status().beam.passes < expected_count:
        search.advance(None, None)
    return search.get_status().beam


def test_a_heated_beam_has_its_own_scores_and_the_tuned_one_survives_a_resume(official, run_search):
    search = run_search(official, 0, "build")
    tuned = advance_passes(search, 1)
    tuned_beam = get_stored_beam(search)
    assert search.apply_command(HEAT) is None
    heated = advance_passes(search, 1)
    assert heated.penalty == pytest.approx(tuned.penalty / 2)
    assert heated.best_score == max(heated.steering.best_score, tuned.best_score)
    assert heated.steering.soft_score < heated.soft_score
    assert get_stored_beam(search)["definition"]["penalty_scale"] == 0.5

    resumed = run_search(official, 0, "build", state=search.get_state())
    assert resumed.get_status().beam.penalty == heated.penalty
    resumed.apply_command(commands.ScaleTemperatures(0.9))
    resumed.apply_command(RESET)
    assert get_stored_beam(resumed) == tuned_beam
    assert resumed.get_status().beam.steering is None


def test_a_command_ends_a_wide_pass_early(official, run_search):
    search = run_search(official, 0, "build", width=10**6)
    first = advance_passes(search, 1)
    while not search.get_status().beam.progress:
        search.advance(None, None)
    search.apply_command(HEAT)
    heated = advance_passes(search, 1)
    assert heated.steering.best_score is not None
    assert heated.width == first.width
    search.apply_command(commands.ScaleTemperatures(0.5))
    assert search.get_status().beam.steering is None


def test_a_job_can_be_cancelled_before_its_thread_starts_it(official, build_job):
    worker, job = BeamWorker(official, CpuBackend(1, 10**8)), build_job(100)
    job.cancel()
    assert worker.run_job(job, lambda: False).pass_count == 0
    assert worker.run_job(build_job(100), lambda: False).pass_count == 1


def test_hybrid_steers_and_restores_both_the_beam_and_the_ladder(official, run_search):
    search = run_search(official, 0, "hybrid")

    def get_temperatures():
        status = search.get_status()
        return [1 / status.beam.penalty, *(chain.temperature for chain in status.chains)]

    tuned = get_temperatures()
    search.apply_command(HEAT)
    assert get_temperatures() == pytest.approx([2 * temperature for temperature in tuned])
    search.apply_command(HEAT)
    assert get_temperatures()[0] == pytest.approx(2 * tuned[0])
    search.apply_command(RESET)
    assert get_temperatures() == tuned
    search.apply_command(commands.AddRung(3))
    search.apply_command(RESET)
    restored = get_temperatures()
    assert (len(restored), restored[1], restored[-1]) == (len(tuned) + 1, tuned[1], tuned[-1])
