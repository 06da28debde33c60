import httpx
import numpy as np

import rollscope
from tests.support.event_files import curves
from tests.support.programs import free_port


def test_numbers_are_copied_and_a_bad_value_costs_only_itself(url, tmp_path, caplog):
    with rollscope.Logger("logged metrics", url, spool=tmp_path) as log:
        norm = np.array([2.0])
        log.log_metrics(np.int64(1), {"kl": np.float32(0.5), "optim": {"norm": norm}, "x": [1, 2]})
        norm[0] = np.nan
        log.add({"prompt": "q", "response": "a", "reward": 1}, train_step=1)
        log.log_metrics(2, {"optim/norm": norm, "kl": None})
        log.log_metrics(2.5, {"kl": 1})
        log.log_metrics(3, None)
    assert log.dropped == 2 and "not single numbers: x" in caplog.text
    with rollscope.Client(url) as client:
        assert curves(client, log.run) == {"kl": {1: 0.5}, "optim/norm": {1: 2, 2: "nan"}}
        assert client.run(log.run).episodes == 1


def test_batch_counts_once_and_a_later_logger_wins_whenever_it_arrives(url, tmp_path):
    for steps, value in ((range(4), 1), ([2], 5)):
        log = rollscope.Logger("respooled", f"http://127.0.0.1:{free_port()}", spool=tmp_path)
        for step in steps:
            log.log_metrics(step, {"kl": value})
        log.close(timeout=0)
    newest_first = sorted(tmp_path.rglob("*.left"), key=lambda path: -path.stat().st_mtime_ns)
    for path in newest_first * 2:
        httpx.post(f"{url}/api/v1/batches", content=path.read_bytes()).raise_for_status()
    with rollscope.Client(url) as client:
        assert curves(client, "respooled") == {"kl": {0: 1, 1: 1, 2: 5}}
        assert sorted(one.report.metrics[0].points for one in client.imports("respooled")) == [1, 4]
