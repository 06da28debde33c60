import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rollscope_backend.cache import LruCache


def test_the_least_recently_used_value_is_dropped():
    cache = LruCache(2)
    for key in "abac":
        cache.get(key, key.upper)
    assert [cache.peek(key) for key in "abc"] == ["A", None, "C"]


def test_threads_share_one_computation_and_other_keys_do_not_wait():
    cache, started, finish, calls = LruCache(2), threading.Event(), threading.Event(), []

    def slow():
        calls.append(started.set())
        assert finish.wait(60)
        return 1

    with ThreadPoolExecutor(4) as pool:
        results = [pool.submit(cache.get, "slow", slow) for _ in range(4)]
        assert started.wait(60)
        assert (cache.get("other", lambda: 2), cache.peek("slow")) == (2, None)
        finish.set()
    assert ([one.result() for one in results], len(calls)) == ([1] * 4, 1)


def test_an_error_is_not_cached():
    cache = LruCache(1)
    with pytest.raises(ZeroDivisionError):
        cache.get("a", lambda: 1 / 0)
    assert cache.get("a", lambda: 1) == 1
