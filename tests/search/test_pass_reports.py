import pytest


def test_beam_reports_add_up_to_the_totals(official, run_search):
    search = run_search(official, 3, "build", width=200)
    report, status = search.take_pass_report(), search.get_status()
    assert (report.count, report.width) == (status.beam.passes, 200)
    assert (report.placements, report.score) == (status.placements, search.best.score)
    assert search.take_pass_report() is None


@pytest.mark.parametrize(("method", "rounds"), [("anneal", 5), ("climb", 10_000)])
def test_a_cooling_cycle_or_a_climb_is_one_pass(official, run_search, method, rounds):
    search = run_search(official, rounds, method)
    report = search.take_pass_report()
    assert (report.count, report.width, report.placements) == (1, 1, 0)
    assert search.best.score - 10 < report.score <= search.best.score
