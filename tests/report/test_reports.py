import csv
import json
from html.parser import HTMLParser

import pytest
from msgspec.structs import replace

from e2tui.batch.directory import BatchDirectory
from e2tui.errors import UserError
from e2tui.io.formats.board_json import encode_board
from e2tui.puzzle.generator import generate_puzzle
from e2tui.report.comparison import compare_arms, compute_t_quantile
from e2tui.report.html_page import render_html_report
from e2tui.report.source import open_report_source
from e2tui.search.registry import Settings

# Format 1 must always remain readable, so this line never changes.
FORMAT_1 = (
    '{"format":1,"version":"0.1.0","puzzle":"small","puzzle_id":"p","rules":"no pins",'
    '"record":null,"max_score":24,"arm":"a","settings":{"method":"temper","rungs":2},'
    '"limits":{"seconds":4.0,"rounds":null,"target":null},"threads":1,"start_score":null,"seed":1,'
    '"score":24,"seconds":4.0,"rounds":9,"stopped":"solved","curve":[[0.0,5],[4.0,24]],'
    '"statistics":{"moves":90,"temperatures":[0.2,0.3],"energies":[0,3],"acceptance":[0.1,0.2],'
    '"swap_rates":[0.01],"round_trips":2,"health":"decoupled"},"board":"boards/one.json"}\n'
)
BOARD = encode_board(*generate_puzzle(4, 4, 2, 3, seed=1))


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "boards").mkdir()
    (tmp_path / "boards/one.json").write_bytes(BOARD)
    (tmp_path / "results.jsonl").write_text(FORMAT_1)
    return BatchDirectory(tmp_path)


def create_records(directory, method, scores):
    """Return one record per score. Each reaches its score after `seed` seconds."""
    (template,) = directory.read_records()
    return [
        replace(
            template,
            arm=method,
            settings=Settings(method=method),
            seed=seed,
            score=score,
            curve=((0.0, 0), (float(seed), score)),
        )
        for seed, score in enumerate(scores, 1)
    ]


def test_means_intervals_and_times_match_a_worked_example(directory):
    records = create_records(directory, "anneal", [10, 12, 14]) + create_records(
        directory, "temper", [20, 21, 22, 23, 24]
    )
    (comparison,) = compare_arms(records)
    temper, anneal = comparison.groups
    assert (temper.mean, temper.margin) == (22, pytest.approx(1.963, abs=0.001))
    assert (anneal.mean, anneal.margin) == (12, pytest.approx(4.968, abs=0.001))
    assert comparison.target == 12
    assert (
        anneal.count_reached(12),
        anneal.compute_median_time(12),
        anneal.compute_median_time(13),
    ) == (2, 3.0, None)
    assert anneal.compute_mean_curve([0.5, 2.0, 9.0]) == [
        (0.5, 0),
        (2.0, pytest.approx(22 / 3)),
        (9.0, 12),
    ]
    assert comparison.conclusion == "temper leads anneal by 10.0 ± 4.3."


@pytest.mark.parametrize(
    ("degrees_of_freedom", "expected"),
    [(1, 12.706), (2, 4.303), (13, 2.160), (30, 2.042), (1000, 1.962), (99_999, 1.960)],
)
def test_t_quantile_matches_the_published_table(degrees_of_freedom, expected):
    assert compute_t_quantile(degrees_of_freedom) == pytest.approx(expected, abs=0.0005)


def test_a_lead_within_the_margin_is_not_significant(directory):
    records = create_records(directory, "anneal", [10, 14]) + create_records(
        directory, "temper", [11, 15]
    )
    assert "too close to call" in compare_arms(records)[0].conclusion


def test_a_lead_must_be_significant_against_every_other_arm(directory):
    records = create_records(directory, "temper", [20, 20, 21]) + create_records(
        directory, "anneal", [17, 17, 18]
    )
    assert "too close" not in compare_arms(records)[0].conclusion
    conclusion = compare_arms(records + create_records(directory, "climb", [4, 22, 23]))[
        0
    ].conclusion
    assert conclusion.startswith("temper leads climb by 4.0")
    assert "too close to call" in conclusion


def test_scores_under_other_rules_are_compared_separately(directory):
    first, second = create_records(directory, "anneal", [10, 20])
    comparisons = compare_arms([first, replace(second, puzzle_id="q")])
    assert [each.groups[0].scores for each in comparisons] == [[10], [20]]


def test_the_table_distinguishes_puzzles_with_the_same_name(directory):
    with directory.open_for_writing() as (existing,):
        directory.add_record(replace(existing, arm="b", puzzle_id="q"), BOARD)
    rows = csv.DictReader(directory.table_path.read_text().splitlines())
    assert [(row["puzzle"], row["puzzle_id"]) for row in rows] == [("small", "p"), ("small", "q")]


def test_a_partial_line_is_dropped_and_a_newer_format_rejected(directory):
    directory.events_path.write_text(FORMAT_1 + FORMAT_1[:50])
    with directory.open_for_writing() as (existing,):
        directory.add_record(replace(existing, seed=2), BOARD)
    assert [record.seed for record in directory.read_records()] == [1, 2]
    directory.events_path.write_text(FORMAT_1.replace('"format":1', '"format":2'))
    with pytest.raises(UserError, match="newer e2tui"):
        directory.read_records()


def test_a_directory_has_one_writer_and_keeps_foreign_files(directory):
    with directory.open_for_writing(), pytest.raises(UserError, match="another batch"):
        BatchDirectory(directory.path).open_for_writing().__enter__()
    directory.events_path.unlink()
    with pytest.raises(UserError, match=r"results\.csv is not a batch's"):
        directory.open_for_writing().__enter__()


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("@A1", "'@A1"),
        ("a;-1", "a;'-1"),
        ("3-4", "'3-4"),
        ('4x4, "b"', '4x4, "b"'),
    ],
)
def test_names_stay_text_in_a_spreadsheet(directory, name, cell):
    with directory.open_for_writing(notify=print) as (existing,):
        directory.add_record(replace(existing, puzzle=name), BOARD)
    assert [
        row["puzzle"] for row in csv.DictReader(directory.table_path.read_text().splitlines())
    ] == [cell]


def test_the_page_is_complete_and_self_contained(directory):
    name = "<script>alert(1)</script>"
    directory.events_path.write_text(FORMAT_1.replace('"small"', json.dumps(name)))
    source = open_report_source(str(directory.path))
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(render_html_report(source, compare_arms(source.records)))
    assert [tag for tag, _ in tags].count("svg") == 3
    assert [
        tag for tag, attributes in tags if tag == "script" or {"src", "href"} & attributes.keys()
    ] == ["a"]
    assert name in "".join(texts)
    assert "Ladder decoupled" in "".join(texts)
