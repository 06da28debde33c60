"""Calls about whole runs."""

from typing import Any

from rollscope.client.calls import Calls
from rollscope.memory import Decoding, HubModel, Tokenizer
from rollscope.rows import Rows
from rollscope.runs import Run, RunChange


class RunCalls(Calls):
    def runs(self) -> Rows[Run]:
        return Rows(Run, self._call(list[Run], "GET", "runs"))

    def run(self, run: str) -> Run:
        return self._call(Run, "GET", self._run_path(run))

    def change_run(self, run: str, change: RunChange) -> Run:
        return self._call(Run, "PATCH", self._run_path(run), change)

    def delete_run(self, run: str) -> None:
        self._delete(self._run_path(run))

    def tokenizer(self, run: str) -> Tokenizer | None:
        kind: Any = Tokenizer | None
        found: Tokenizer | None = self._call(kind, "GET", f"{self._run_path(run)}/tokenizer")
        return found

    def set_tokenizer(self, run: str, name: str, json: bytes | None = None) -> Decoding:
        """`json` is the content of a `tokenizer.json`. Without it, `name` is a model on the hub."""
        path = f"{self._run_path(run)}/tokenizer"
        if json is None:
            return self._call(Decoding, "POST", path, HubModel(name))
        reply = self._transport.send("PUT", path, json, "application/octet-stream", name=name)
        return self._transport.decode(reply, Decoding)
