from msgspec.structs import replace

from e2tui.search.status import ChainStatus, LadderHealth, LadderStatus, SearchStatus
from e2tui.storage.event_log import append_event, make_event
from e2tui.storage.run_directory import RunDirectory
from e2tui.storage.statistics import collect_statistics, read_statistics, to_event

STATUS = SearchStatus(
    rounds=1,
    moves=5,
    placements=0,
    chains=(ChainStatus(0.123456, 7, 0.5, ()),) * 2,
    ladder=LadderStatus((None,), 0, 0, False, LadderHealth.MEASURING, ""),
    counters={"passes": 3},
)


def test_the_event_is_flat_and_keeps_zero_totals():
    assert to_event(collect_statistics(SearchStatus(0, 0, 0))) == {"moves": 0, "placements": 0}
    event = to_event(collect_statistics(STATUS))
    assert (event["passes"], event["round_trips"], event["placements"]) == (3, 0, 0)
    assert list(event["temperatures"]) == [0.1235, 0.1235]
    assert "counters" not in event


def test_statistics_are_read_back_past_other_and_corrupt_lines(tmp_path):
    directory, statistics = RunDirectory(tmp_path), collect_statistics(STATUS)
    directory.events_path.write_bytes(b'{"event":"start"}\n{"event":"statistics","mo\n\xff\n')
    directory.lock()
    append_event(directory, make_event("statistics", 2.5, 1, {"score": 9} | to_event(statistics)))
    directory.unlock()
    assert read_statistics(directory) == [replace(statistics, score=9, seconds=2.5)]
