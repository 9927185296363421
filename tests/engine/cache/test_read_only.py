import pytest

import toys
from biofw import InputError


@pytest.fixture
def unwritable(tmp_path):
    """A place under a file, where not even root can make a folder."""
    (tmp_path / "file").touch()
    return tmp_path / "file" / "cache"


def test_a_run_goes_on_where_the_usual_cache_cannot_be_written(monkeypatch, unwritable, caplog):
    expected = toys.scores(toys.run({"comparator": "cosine"}, toys.clusters()))
    monkeypatch.delenv("BIOFW_CACHE")
    monkeypatch.setattr("biofw.engine.cache.folder.user_cache_path", lambda _: unwritable)
    assert (toys.scores(toys.run({"comparator": "cosine"}, toys.clusters())) == expected).all()
    assert "nothing is cached" in caplog.text


def test_a_cache_that_the_user_named_must_be_writable(monkeypatch, unwritable):
    monkeypatch.setenv("BIOFW_CACHE", str(unwritable))
    with pytest.raises(InputError, match="cannot write to the cache"):
        toys.run({"comparator": "cosine"}, toys.clusters())
