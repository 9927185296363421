"""An edit to biofw's own code makes the cache's values stale, wherever that code has been put."""

import pytest

import biofw
from biofw.engine.cache.keys import engine_key


@pytest.mark.parametrize(
    ("file", "counts"),
    [("engine/run.py", True), ("new/a.py", True), ("registry.py", True), ("cli/run.py", False)],
)
def test_which_edits_change_the_key(tmp_path, monkeypatch, file, counts):
    monkeypatch.setattr(biofw, "__file__", str(tmp_path / "__init__.py"))
    (source := tmp_path / file).parent.mkdir(exist_ok=True)
    digests = set()
    for text in ("a = 1", "a = 2"):
        source.write_text(text)
        digests.add(engine_key.__wrapped__().digest)
    assert len(digests) == 1 + counts
