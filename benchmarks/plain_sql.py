"""The API's answers by plain SQL, from the ordinary tables of a SQLite store that holds one run."""

import sqlite3
from pathlib import Path
from typing import Any

_EPISODES = "episodes WHERE run_id = (SELECT id FROM runs)"
_GROUPS = f"""
    SELECT train_step, min(number) AS first, avg(reward) AS mean,
           avg(reward * reward) - avg(reward) * avg(reward) AS variance,
           min(reward) AS low, max(reward) AS high
    FROM {_EPISODES} GROUP BY train_step, group_key"""


class PlainSql:
    def __init__(self, data: Path) -> None:
        self._connection = sqlite3.connect(f"{(data / 'rollscope.db').as_uri()}?mode=ro", uri=True)
        # With the file mapped, a warm scan makes no system calls.
        self._connection.execute(f"PRAGMA mmap_size = {1 << 40}")

    def close(self) -> None:
        self._connection.close()

    def episodes(self, where: str, order: str, offset: int) -> tuple[int, list[int]]:
        """How many match, and the numbers of those on one page."""
        [(total,)] = self._rows(f"SELECT count(*) FROM {_EPISODES} AND {where}")
        page = self._rows(
            f"SELECT number FROM {_EPISODES} AND {where} "
            f"ORDER BY {order}, number LIMIT 50 OFFSET {offset}"
        )
        return total, [number for (number,) in page]

    def groups(self, where: str, order: str, offset: int) -> tuple[int, list[tuple[int, float]]]:
        """How many match, and the step and mean reward of those on one page."""
        page = self._rows(
            f"SELECT count(*) OVER (), train_step, mean FROM ({_GROUPS}) WHERE {where} "
            f"ORDER BY {order}, first LIMIT 50 OFFSET {offset}"
        )
        return page[0][0] if page else 0, [(step, mean) for _, step, mean in page]

    def curves(self) -> list[tuple[float, ...]]:
        """For each step: itself, episodes, the means of reward, its square, length and the two
        metrics, truncated episodes, and groups that are all wrong and all right."""
        episodes = self._rows(
            "SELECT train_step, count(*), avg(reward), avg(reward * reward), avg(chars), "
            "avg(json_extract(metrics, '$.kl')), avg(json_extract(metrics, '$.brevity')), "
            f"sum(outcome = 'truncated') FROM {_EPISODES} GROUP BY train_step ORDER BY train_step"
        )
        groups = self._rows(
            f"SELECT sum(high = 0), sum(low = 1) FROM ({_GROUPS}) "
            "GROUP BY train_step ORDER BY train_step"
        )
        return [(*left, *right) for left, right in zip(episodes, groups, strict=True)]

    def slices(self, key: str, where: str) -> tuple[list[Any], list[Any]]:
        """For each value of `key`: itself, episodes, mean reward, the mean's cluster-robust
        variance, and its within-group effect. Then each value's episodes and mean at each step."""
        self._connection.execute("DROP TABLE IF EXISTS temp.cells")
        # One scan of the episodes serves both answers.
        self._connection.execute(
            f"CREATE TEMP TABLE cells AS SELECT {key} AS value, train_step, group_key, "
            f"count(*) AS n, total(reward) AS total FROM {_EPISODES} AND {where} "
            "GROUP BY train_step, group_key, value"
        )
        slices = self._rows("""
            WITH means AS (SELECT value, sum(total) / sum(n) AS mean FROM cells GROUP BY value),
                 rests AS (SELECT *, sum(n) OVER own - n AS rest_n,
                                  sum(total) OVER own - total AS rest_total
                           FROM cells WINDOW own AS (PARTITION BY group_key))
            SELECT rests.value, sum(n), mean,
                   sum((total - n * mean) * (total - n * mean)) * count(*) / (count(*) - 1)
                       / (sum(n) * sum(n)),
                   avg(total / n - rest_total / rest_n)
            FROM rests JOIN means ON rests.value IS means.value GROUP BY rests.value""")
        steps = self._rows(
            "SELECT value, train_step, sum(n), sum(total) / sum(n) FROM cells "
            "GROUP BY value, train_step"
        )
        return slices, steps

    def _rows(self, query: str) -> list[Any]:
        return self._connection.execute(query).fetchall()
