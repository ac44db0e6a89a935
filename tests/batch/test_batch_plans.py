from pathlib import Path

import pytest

from e2tui.cli.execution.batch_runner import plan_batch
from e2tui.errors import UserError
from e2tui.io.export import export_puzzle
from e2tui.io.loading import load_puzzle
from e2tui.report.source import open_report_source


@pytest.fixture
def load_plan(tmp_path):
    def load(text, **options):
        (tmp_path / "plan.toml").write_text(text)
        return plan_batch([str(tmp_path / "plan.toml")], options, None)

    return load


def test_a_setting_goes_only_to_its_own_methods():
    options = {"method": ["temper", "anneal"], "rungs": [4, 8], "rounds": [1], "seeds": 2}
    jobs, _ = plan_batch(["4x4"], options, None)
    arms = [("temper", 4), ("temper", 8), ("anneal", None)]
    actual = [
        (job.seed, job.arm.request.settings.method, job.arm.request.settings.rungs) for job in jobs
    ]
    assert actual == [(seed, *arm) for seed in (1, 2) for arm in arms]


def test_a_file_has_arms_and_paths_of_its_own(load_plan, tmp_path):
    (tmp_path / "mine.toml").write_bytes(export_puzzle(load_puzzle("5x5"), "toml"))
    text = """\ufeff
        puzzles = ["mine.toml"]
        seeds = [7, 9]
        seconds = 5
        memory = "2G"
        out = "sweep"
        [[arm]]
        method = "temper"
        temperatures = [0.2, 0.3]
        [[arm]]
        methods = ["temper"]
        temperatures = [[0.1, 0.2], [0.1, 0.4]]
        tune = [false, true]
    """
    jobs, directory = load_plan(text, seconds=[1.0])
    assert (len(jobs), directory.path) == (10, tmp_path / "sweep")
    shared = {
        (j.arm.request.puzzle.name, j.arm.request.limits.seconds, j.arm.request.settings.memory)
        for j in jobs
    }
    assert shared == {("5x5", 1.0, 2000)}
    assert len(plan_batch([str(tmp_path / "mine.toml")], {"rounds": [1]}, None)[0]) == 5


def test_a_setting_that_all_arms_share_goes_to_those_that_take_it(load_plan):
    arms = "[[arm]]\nmethod = 'temper'\n[[arm]]\nmethod = 'anneal'"
    jobs, _ = load_plan(f"rounds = 1\nseeds = 1\ntune = true\n{arms}", rungs=[8])
    settings = [job.arm.request.settings for job in jobs]
    assert [(each.rungs, each.tune) for each in settings] == [(8, True), (None, False)]


def test_a_tilde_that_names_no_user_is_part_of_the_name(load_plan, tmp_path):
    assert load_plan("rounds = 1\nout = '~no-such-user'")[1].path == tmp_path / "~no-such-user"
    assert plan_batch([], {"rounds": 1}, Path("~no-such-user"))[1].path.name == "~no-such-user"
    with pytest.raises(UserError, match="neither a batch nor a run"):
        open_report_source("~no-such-user")


def test_a_file_and_options_name_the_same_jobs(load_plan):
    from_file, directory = load_plan('puzzle = "4x4"\nmethod = "anneal"\nseconds = 2')
    from_options, same_directory = plan_batch(
        ["4x4"], {"method": ["anneal"], "seconds": [2.0]}, None
    )
    assert ([job.key for job in from_file], directory.path) == (
        [j.key for j in from_options],
        same_directory.path,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rounds = 1\nrung = 4", "did you mean rungs"),
        ("rounds = 1\nmethod = 'tempr'", "no method 'tempr'"),
        ("rounds = 1\nmethod = 'anneal'\nrungs = 4", "--rungs needs --method"),
        ("rounds = 1\nrungs = [4, 400]", "--rungs must be from 2 to 64"),
        ("rounds = 1\nrungs = 'many'", "rungs must be an integer, not 'many'"),
        ("rounds = 1\nrungs = []", "empty list"),
        ("rounds = 1\npuzzles = ['4x4', 'lost.txt']", "lost.txt: no such file"),
        ("rounds = 1\npuzzles = ['official', '4x4']\ntarget = 400", "--target"),
        ("rounds = 1\nseeds = 1_000_000_000", "--seeds must be"),
        ("rounds = 1\n[arm]\nrungs = 4", r"\[\[arm\]\]"),
        ("rounds = 100_000_000_000_000_000_000", "--rounds must be"),
        ("rounds = 1\npuzzle = '~nobody.txt'", "~nobody.txt: no such file"),
        ("rounds = 1\n[[arm]]\nrungs = 4\n[[arm]]\nmethod = 'climb'\nrungs = 8", "--rungs needs"),
        ('rounds = 1\npuzzle = "a\\u0000"', "null character"),
        ("seeds = 3", "needs a limit"),
        ("rounds = 1\nseeds = ", "line 2|end of document"),
    ],
)
def test_an_invalid_plan_is_rejected_before_any_job(load_plan, text, message):
    with pytest.raises(UserError, match=f"plan.toml: .*({message})"):
        load_plan(text)


def test_text_values_are_parsed_as_on_the_command_line(load_plan):
    jobs, _ = load_plan("rounds = 1\nseeds = 1\ntemperatures = ['0.2,0.3', '0.1 0.4']")
    assert [job.arm.request.settings.temperatures for job in jobs] == [(0.2, 0.3), (0.1, 0.4)]
