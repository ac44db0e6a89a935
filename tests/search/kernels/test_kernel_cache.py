import os
import subprocess
import sys
from importlib.metadata import version

CALLEE = "from e2tui.search.kernels.jit import inline\nget_value = inline(lambda: {})\n"
DENY_CACHE_WRITES = """
from numba.core import caching

def deny_access(locator):
    raise PermissionError

caching._CacheLocator.ensure_cache_path = deny_access
"""


def run_custom_kernel(directory, value=1, prologue="", **environment):
    """Call a kernel defined outside search/kernels, whose callee is in a second file."""
    (directory / "callee.py").write_text(CALLEE.format(value))
    (directory / "caller.py").write_text(
        f"{prologue}\n"
        "from callee import get_value\n"
        "from e2tui.search.kernels.jit import kernel\n"
        "print(kernel(lambda: get_value())())\n"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "cache")} | environment
    command = [sys.executable, "-B", directory / "caller.py"]
    return int(subprocess.check_output(command, env=environment))


def test_kernels_run_without_a_writable_cache(tmp_path):
    assert run_custom_kernel(tmp_path, prologue=DENY_CACHE_WRITES) == 1
    assert not list(tmp_path.rglob("*.nb?"))


def test_a_truncated_cache_costs_only_a_compilation(tmp_path):
    run_custom_kernel(tmp_path)
    assert list(tmp_path.glob("cache/kernels-*/*/caller.*.nbi"))
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(b"")
    assert run_custom_kernel(tmp_path) == 1
    assert all(path.stat().st_size for path in tmp_path.rglob("*.nb?"))


def test_kernels_run_when_the_cache_cannot_grow(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"
    assert run_custom_kernel(tmp_path, prologue=limit) == 1
    assert not list(tmp_path.rglob("*.nbc"))


def test_the_cache_is_keyed_by_package_source_and_processor(tmp_path):
    for value in (1, 2):
        assert run_custom_kernel(tmp_path, value) == value
    assert run_custom_kernel(tmp_path, 2, NUMBA_CPU_NAME="generic") == 2
    assert run_custom_kernel(tmp_path, 2, NUMBA_CPU_FEATURES="") == 2
    names = [path.name for path in (tmp_path / "cache").iterdir()]
    assert len(names) == 4
    assert sum(name.startswith(f"kernels-generic-numba{version('numba')}-") for name in names) == 1
