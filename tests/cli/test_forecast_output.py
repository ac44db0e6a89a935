def test_passes_and_the_forecast_are_printed(cli_main):
    *lines, result = cli_main.json("run", "--method", "build", "--rounds", 10, "--seed", 1)
    passes = [line for line in lines if line["event"] == "pass"]
    assert 0 < sum(line["placements"] for line in passes) <= result["placements"]
    assert max(line["score"] or 0 for line in passes) == result["score"]
    assert passes[0]["width"] < passes[-1]["width"]
    scores, next_seam = result["forecast"]["scores"], result["forecast"]["next_seam"]
    assert [score["seconds"] for score in scores] == [60, 3600, 86400]
    assert scores[-1]["extrapolated"] and scores[-1]["expected"] > result["score"]
    assert next_seam["score"] == result["score"] + 1
    resumed = cli_main.json("resume", "--seconds", 0.02)[-1]  # Too brief to measure its own speed.
    assert resumed["forecast"]["next_seam"]["seconds"] < 10 * next_seam["seconds"] + 10
    assert "Forecast +1m " in cli_main("resume", "--seconds", 0.5).stdout
