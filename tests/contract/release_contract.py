"""What e2tui 0.1.0 printed and stored, and how to compare today's output with it.

Everything under `format_1` was written by that release and is never regenerated.
"""

import hashlib
import json
from pathlib import Path

FORMAT_1 = Path(__file__).with_name("format_1")
RELEASE = json.loads((FORMAT_1 / "interface.json").read_text(encoding="utf-8"))


def collect_key_paths(value, prefix=""):
    """Return the dotted path of every key in a JSON value. Numeric keys are data, not names."""
    if isinstance(value, list):
        return {path for item in value for path in collect_key_paths(item, prefix)}
    if not isinstance(value, dict):
        return set()
    return {
        path
        for key, item in value.items()
        if not key.isdigit()
        for path in {prefix + key} | collect_key_paths(item, f"{prefix}{key}.")
    }


def collect_line_fields(lines):
    """Return the key paths of JSON Lines, each prefixed with its line's event."""
    return collect_key_paths([{line.get("event", "line"): line} for line in lines])


def read_json_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def hash_board(board):
    return hashlib.sha256(json.dumps(list(board)).encode()).hexdigest()[:16]


def assert_names_kept(section, entry, names):
    """Fail if a name that the release had is missing. New names are allowed."""
    assert sorted(set(RELEASE[section][entry]) - set(names)) == []


def assert_value_kept(section, entry, value):
    assert value == RELEASE[section][entry]
