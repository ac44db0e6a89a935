"""Every reader gives a result or a one-line error for corrupted and for pathological files."""

import os
import random
import re
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from board_files import load_checked_boards

from e2tui.errors import UserError
from e2tui.io.board_reader import contains_board
from e2tui.io.loading import load_puzzle

SAMPLES = Path(__file__).with_name("samples")
PIECES = str(SAMPLES / "pieces.txt")
PUZZLE = load_puzzle(PIECES)
READERS = {
    "puzzle": load_puzzle,
    "board": lambda path: load_checked_boards(path, PUZZLE),
    "board alone": lambda path: load_checked_boards(path, None),
    "pins": lambda path: load_puzzle(PIECES, pins_file=path),
    "kind": contains_board,
}
TOKENS = [
    *("", "0", "-1", "4", "17", "90", "-7", "9" * 30, "1e99", "²", "٣", "3.5", "x", "aaaa"),
    *("\n", ",", "/", "-", "#", "[", "]", "{", '"', "\x1b", "null", "row", "turns", "left"),
]
PATHOLOGICAL_UNITS = [
    "1 ",
    "1\n",
    "1/0 ",
    "aaaa",
    "aaaa\n",
    "0,1,2,3\n",
    "[",
    "# pin 1",
    ",",
    "|---",
]


def mutate_text(rng, text):
    for _ in range(rng.randint(1, 3)):
        parts = text.splitlines(True) if rng.random() < 0.3 else re.split(r"(\w+)", text)
        start = rng.randrange(len(parts) + 1)
        stop = start + rng.choice([0, 1, 1, 1, 2, len(parts)])
        parts[start:stop] = rng.choice([[rng.choice(TOKENS)], parts[start:stop] * 2, []])
        text = "".join(parts)
    return text


def test_a_mutated_sample_is_read_or_rejected_in_one_line(save_file):
    rng, messages = random.Random(1), []
    texts = [path.read_text() for path in sorted(SAMPLES.iterdir())]
    for text in texts * 3:
        path = save_file(mutate_text(rng, text))
        for read in READERS.values():
            try:
                read(path)
            except UserError as error:
                messages.append(str(error))
    assert len(messages) > len(texts)
    assert [m for m in messages if not (m.startswith(path) and m.isprintable())] == []


def test_pathological_files_fit_in_limited_time_and_memory(tmp_path):
    """A quadratic reader would need minutes, and be killed at the CPU limit."""
    for index, unit in enumerate(PATHOLOGICAL_UNITS):
        (tmp_path / f"{index}.txt").write_text(unit * (60_000 // len(unit)))

    def limit_resources():
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))

    process = subprocess.run(
        [sys.executable, __file__, *tmp_path.iterdir()],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
        capture_output=True,
        text=True,
        preexec_fn=limit_resources,
    )
    assert (process.returncode, process.stderr) == (0, "")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        for reader in READERS.values():
            with suppress(UserError):
                reader(argument)
