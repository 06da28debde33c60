"""What verifiers' two formats share."""

from typing import Any

from rollscope.model import Estimator
from rollscope_backend.readers.toolkit import fields

ESTIMATOR = Estimator("dr_grpo")


def error_text(error: Any) -> str | None:
    if not isinstance(error, dict):
        return fields.as_text(error)
    named = ": ".join(str(error[key]) for key in ("type", "message") if error.get(key))
    return fields.as_text(error.get("error_chain_repr") or named or error)
