import re
from pathlib import Path

import numba.core.caching
import pytest

from biofw.numerics.compiling import compiled


def double(x):
    return 2 * x


@pytest.mark.parametrize("writable", [True, False])
def test_a_function_compiles_with_or_without_a_place_for_its_cache(monkeypatch, tmp_path, writable):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    if not writable:
        monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    function = compiled()(double)
    assert function(21) == 42 and function.signatures
    assert any(tmp_path.rglob("*.nbi")) == writable


def test_no_bundled_code_asks_numba_for_a_cache_itself():
    root = Path(__file__).parents[2]
    files = [*root.glob("biofw/**/*.py"), *root.glob("plugins/**/*.py")]
    asking = re.compile(r"@[\w.]*(jit|vectorize)\([^)]*cache=True")
    assert [file for file in files if asking.search(file.read_text("utf-8"))] == []
