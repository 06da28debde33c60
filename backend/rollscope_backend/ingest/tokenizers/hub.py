"""Fetching a tokenizer from the Hugging Face hub. This runs only when a user names a model."""

import re
from pathlib import Path

from rollscope.disk import writing_to
from rollscope.errors import InvalidRequestError, UnavailableError
from rollscope_backend.settings import MB, Settings
from rollscope_backend.tokenizer import RunTokenizer
from rollscope_db.errors import is_outage

_MODEL = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)


def hub_tokenizer(model: str, settings: Settings) -> RunTokenizer:
    """The name is never looked for on disk, as `from_pretrained` would."""
    if not _MODEL.fullmatch(model) or ".." in model or model.endswith(".json"):
        raise InvalidRequestError(
            f"{model[:200]!r} is not a model's name on the Hugging Face hub, such as "
            "openai-community/gpt2. A tokenizer.json must be uploaded."
        )
    from huggingface_hub import constants, hf_hub_download

    try:
        path = Path(hf_hub_download(model, "tokenizer.json"))
    except Exception as error:  # The hub's client raises errors of many unrelated kinds.
        if is_outage(error):
            with writing_to(constants.HF_HUB_CACHE):
                raise
        raise UnavailableError(
            f"The hub gave no tokenizer.json for {model} ({type(error).__name__}). Check the "
            "name, set HF_TOKEN for a gated model, or give the file itself."
        ) from None
    if path.stat().st_size > settings.max_document_mb * MB:
        raise settings.past_limit(f"The tokenizer of {model}", "max_document_mb")
    return RunTokenizer(model, path.read_bytes())
