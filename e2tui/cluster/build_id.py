"""The identity of this installation, which a coordinator and its workers must share."""

import hashlib
from importlib.metadata import version
from pathlib import Path


def _hash_source(package_directory: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(package_directory.rglob("*.py")):
        digest.update(path.relative_to(package_directory).as_posix().encode())
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:12]


BUILD_ID = f"{version('e2tui')} (source {_hash_source(Path(__file__).parents[1])})"
"""It is computed on import, so a worker that outlives an upgrade reports the code it runs."""
