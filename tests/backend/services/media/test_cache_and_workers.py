import os
from contextlib import closing
from functools import partial

import pytest

from rollscope.errors import UnavailableError
from rollscope_backend.services.media.render_cache import RenderCache
from rollscope_backend.services.media.render_pool import RenderPool


def kept(folder):
    return sorted(path.name for path in folder.iterdir())


def add(cache, name, size=40):
    with cache.draft(name) as draft:
        draft.write_bytes(bytes(size))


def test_least_recently_used_goes_first_but_never_while_it_is_being_sent(tmp_path):
    cache = RenderCache(tmp_path, 100)
    add(cache, "a")
    add(cache, "b")
    assert cache.pin("a")
    add(cache, "c")
    assert kept(tmp_path) == ["a", "c"]
    add(cache, "large", 500)
    assert kept(tmp_path) == ["a", "large"]
    cache.release("a")
    assert kept(tmp_path) == ["large"]


def test_limit_counts_what_an_earlier_server_left(tmp_path):
    add(RenderCache(tmp_path, 100), "old", 80)
    add(RenderCache(tmp_path, 100), "new")
    assert kept(tmp_path) == ["new"]


def test_a_worker_is_reused_and_replaced_if_it_dies():
    with closing(RenderPool(2)) as pool:
        first = pool.run(os.getpid)
        assert pool.run(os.getpid) == first != os.getpid()
        with pytest.raises(UnavailableError, match="renderer stopped"):
            pool.run(partial(os._exit, 1))
        assert pool.run(os.getpid) != first
