import pytest
from fake_run import FakeRun
from headless_screen import open_dashboard
from msgspec.structs import replace

from e2tui.runtime.forecast import Forecast, ScoreForecast, WaitForecast
from e2tui.search.commands import ResetTemperatures
from e2tui.search.status import SteeringStatus

SCORES = (
    ScoreForecast(60, 464.3, 464, 465, False),
    ScoreForecast(3600, 466.1, 465, 467, True),
    ScoreForecast(86400, 467.4, 466, 469, True),
)


@pytest.mark.parametrize(
    ("size", "expected"), [((80, 24), "+1h ~466 "), ((200, 60), "+1h ~466.1 (465 to 467)")]
)
async def test_the_forecast_and_a_steered_beam_are_shown(size, expected):
    run = FakeRun().advance()
    status = run.get_snapshot().status
    beam = replace(status.beam, penalty=2.5, steering=SteeringStatus(0.5, 457, 457.6))
    forecast = Forecast(SCORES, WaitForecast(465, 130, True))
    run.update_snapshot(status=replace(status, beam=beam), forecast=forecast)
    async with open_dashboard(run, size) as driver:
        text = await driver.press("0")
    expected_texts = expected, "465 in ~2m", "β 2.50 T 0.400", "soft 457.6", "0 restore"
    assert [each for each in expected_texts if each not in text] == []
    assert run.sent_commands == [ResetTemperatures()]
