import pytest

from e2tui.io.puzzle_reader import read_puzzle


@pytest.fixture(scope="module")
def save_file(tmp_path_factory):
    """Return a function that writes text or bytes to a file and returns its path."""
    path = tmp_path_factory.mktemp("files") / "sample.txt"

    def write_file(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write_file


@pytest.fixture(scope="module")
def parse_puzzle(save_file):
    return lambda content, **options: read_puzzle(save_file(content), **options)
