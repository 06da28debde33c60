"""Sentence embeddings from an ONNX model. It is loaded, and downloaded, only when a user asks."""

import os
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from rollscope.errors import UnavailableError
from rollscope_backend.analysis.findings.meaning import Vectors

NEEDS_EXTRA = "Meaning needs onnxruntime. Run: pip install 'rollscope[embeddings]'"

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MAX_TOKENS = 64
_BATCH = 32


class Embedder:
    """The mean of the last hidden states, as sentence-transformers pools them."""

    def __init__(self, model: str, check: Callable[[], None]) -> None:
        from tokenizers import Tokenizer

        if find_spec("onnxruntime") is None:
            raise UnavailableError(NEEDS_EXTRA)
        # Its official builds report to Microsoft, unless this is set before they load.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        runtime = import_module("onnxruntime")
        runtime.disable_telemetry_events()
        weights, vocabulary = _file(model, _WEIGHTS), _file(model, ("tokenizer.json",))
        try:
            self._session = runtime.InferenceSession(weights, providers=["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(vocabulary).compile()
        except Exception as error:
            raise UnavailableError(
                f"The model {model} cannot be loaded: {str(error)[:200]}"
            ) from None
        self._check = check

    def __call__(self, sentences: Sequence[str]) -> Vectors:
        from tokenizers import Padding, Truncation

        order, parts = sorted(range(len(sentences)), key=lambda n: len(sentences[n])), []
        for start in range(0, len(order), _BATCH):
            self._check()
            batch = [sentences[n] for n in order[start : start + _BATCH]]
            encoded = self._tokenizer.encode_batch(
                batch, padding=Padding(), truncation=Truncation(_MAX_TOKENS)
            )
            ids, mask = (
                np.array([e.ids for e in encoded]),
                np.array([e.attention_mask for e in encoded]),
            )
            known = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
            inputs = {one.name: known[one.name] for one in self._session.get_inputs()}
            parts.append((self._session.run(None, inputs)[0] * mask[:, :, None]).sum(axis=1))
        vectors = np.concatenate(parts)[np.argsort(order)].astype(np.float32)
        unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return unit


def _file(model: str, names: Sequence[str]) -> str:
    """Return the first of these that the folder, or the model on the hub, has."""
    from huggingface_hub import hf_hub_download

    folder, cause = Path(model).expanduser(), "no such file"
    for name in names:
        if folder.is_dir():
            if (folder / name).is_file():
                return str(folder / name)
            continue
        try:
            return str(hf_hub_download(model, name))
        except Exception as error:  # The hub's client raises errors of many unrelated kinds.
            cause = type(error).__name__
    raise UnavailableError(
        f"{model} gave no {names[0]} ({cause}). ROLLSCOPE_EMBEDDING_MODEL names a model on the "
        "Hugging Face hub, or a folder."
    )
