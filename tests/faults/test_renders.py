import os
import time
from contextlib import closing
from functools import partial

import pytest

from rollscope.errors import LimitError
from rollscope_backend.services.media.render_pool import RenderPool


def test_render_that_hangs_is_killed_and_its_worker_replaced():
    with closing(RenderPool(1, timeout=600)) as pool:
        first = pool.run(os.getpid)
        (worker,) = pool._all
        worker._timeout = 0.05
        with pytest.raises(LimitError, match="ROLLSCOPE_RENDER_TIMEOUT_SECONDS"):
            pool.run(partial(time.sleep, 600))
        with pytest.raises(ProcessLookupError):
            os.kill(first, 0)
        worker._timeout = 600
        assert pool.run(os.getpid) != first
