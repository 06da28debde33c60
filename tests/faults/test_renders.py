import os
import time
from contextlib import closing
from functools import partial

import pytest

from rollscope.errors import LimitError
from rollscope_backend.services.media.render_pool import Workers


def test_render_that_hangs_is_killed_and_its_worker_replaced():
    with closing(Workers(1, timeout=600)) as workers:
        first = workers.run(os.getpid)
        (worker,) = workers._all
        worker._timeout = 0.05
        with pytest.raises(LimitError, match="ROLLSCOPE_RENDER_TIMEOUT_SECONDS"):
            workers.run(partial(time.sleep, 600))
        with pytest.raises(ProcessLookupError):
            os.kill(first, 0)
        worker._timeout = 600
        assert workers.run(os.getpid) != first
