import os
from contextlib import closing
from functools import partial

import pytest

from rollscope.errors import UnavailableError
from rollscope_backend.services.media.render_cache import Cache
from rollscope_backend.services.media.render_pool import Workers


def kept(folder):
    return sorted(path.name for path in folder.iterdir())


def add(cache, name, size=40):
    with cache.draft(name) as draft:
        draft.write_bytes(bytes(size))


def test_least_recently_used_goes_first_but_never_while_it_is_being_sent(tmp_path):
    cache = Cache(tmp_path, 100)
    add(cache, "a")
    add(cache, "b")
    assert cache.hold("a")
    add(cache, "c")
    assert kept(tmp_path) == ["a", "c"]
    add(cache, "large", 500)
    assert kept(tmp_path) == ["a", "large"]
    cache.release("a")
    assert kept(tmp_path) == ["large"]


def test_limit_counts_what_an_earlier_server_left(tmp_path):
    add(Cache(tmp_path, 100), "old", 80)
    add(Cache(tmp_path, 100), "new")
    assert kept(tmp_path) == ["new"]


def test_a_worker_is_reused_and_replaced_if_it_dies():
    with closing(Workers(2)) as workers:
        first = workers.run(os.getpid)
        assert workers.run(os.getpid) == first != os.getpid()
        with pytest.raises(UnavailableError, match="renderer stopped"):
            workers.run(partial(os._exit, 1))
        assert workers.run(os.getpid) != first
