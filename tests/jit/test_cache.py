"""The cache is tested from new processes, since a process loads each kernel only once."""

import os
import subprocess
import sys

import pytest

from drop7.jit import cache, source_digest

pytestmark = pytest.mark.process

FILES = {
    "callee.py": """
from drop7.jit import jit

@jit
def step():
    return 1
""",
    "plugin.py": """
from typing import NamedTuple
from drop7.jit import jit

class Leaf(NamedTuple):
    @jit
    def value(self):
        return 100
""",
    "main.py": """
from callee import step
from drop7.jit import kernel, on_compile

@kernel
def count(leaf, depth):
    return count(leaf, depth - 1) + step() if depth else leaf.value()

@kernel
def start(leaf):
    return count(leaf, 3)
""",
}
SCRIPT = """
import main, plugin
main.on_compile(lambda: print("compiled"))
print(main.start(plugin.Leaf()))
"""


@pytest.fixture
def run_script(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def run_process(cache_directory="cache"):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache_directory)}
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(
            command, cwd=tmp_path, env=env, text=True, umask=0o027
        ).split()

    return run_process


def replace_text(path, old_text, new_text):
    path.write_text(path.read_text().replace(old_text, new_text))


def test_kernel_recompiles_only_after_code_change_or_corruption(run_script, tmp_path):
    assert run_script() == ["compiled", "103"]
    replace_text(
        tmp_path / "callee.py", "    return 1", '    """New words."""\n    return 1  # and more'
    )
    assert run_script() == ["103"]
    replace_text(tmp_path / "callee.py", "return 1", "return 2")
    assert run_script() == ["compiled", "106"]
    replace_text(tmp_path / "plugin.py", "100", "200")
    assert run_script() == ["compiled", "206"]

    for path in (tmp_path / "cache").rglob("*.nbc"):
        assert path.stat().st_mode & 0o777 == 0o640
        data = path.read_bytes()
        path.write_bytes(data[:500] + bytes(1000) + data[1500:])  # inside the machine code
    assert run_script() == ["compiled", "206"]
    assert run_script() == ["206"]


def test_truncated_altered_or_renamed_file_is_rejected(tmp_path):
    path = tmp_path / "kernel.nbc"
    data = cache._compute_checksum(path, b"machine code") + b"machine code"
    path.write_bytes(data)
    assert cache._read_payload(path) == b"machine code"
    assert cache._read_payload(path.rename(tmp_path / "other.nbc")) is None
    for index, byte in enumerate(data):
        for corrupt_data in data[:index], data[:index] + bytes([byte ^ 1]) + data[index + 1 :]:
            path.write_bytes(corrupt_data)
            assert cache._read_payload(path) is None


def test_cache_directory_without_home_is_inside_the_package(monkeypatch):
    monkeypatch.setattr(cache.config, "CACHE_DIR", "")
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    assert cache._get_cache_directory().parts[-3:] == ("drop7", "jit", "__pycache__")


def test_kernels_run_without_a_usable_cache_directory(run_script):
    assert run_script(cache_directory="main.py/cache") == ["compiled", "103"]


def test_source_digest_follows_unresolved_lazy_imports(tmp_path, monkeypatch):
    (tmp_path / "lazy_package" / "namespace").mkdir(parents=True)
    (tmp_path / "lazy_package" / "__init__.py").write_text("raise AssertionError('imported')")
    (tmp_path / "lazy_package" / "namespace" / "first.py").write_text("lazy from . import second")
    (tmp_path / "lazy_root.py").write_text("lazy from lazy_package.namespace import first")
    monkeypatch.syspath_prepend(tmp_path)

    def compute_digest_with(source):
        (tmp_path / "lazy_package" / "namespace" / "second.py").write_text(source)
        source_digest._read_source.cache_clear()
        return source_digest.compute_source_digest.__wrapped__("lazy_root")

    assert compute_digest_with("x = 1") == compute_digest_with("x = 1  # comment")
    assert compute_digest_with("x = 1") != compute_digest_with("x = 2")
    assert "lazy_package" not in sys.modules
