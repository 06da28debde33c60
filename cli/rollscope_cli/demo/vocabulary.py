"""A word-level tokenizer that grows as it meets text, saved in Hugging Face's format."""

import json
import re
from pathlib import Path

UNKNOWN = "<|unk|>"
START = "<|im_start|>"
END = "<|im_end|>"
SPECIAL_TOKENS = (UNKNOWN, START, END)

# As in GPT-2, a token owns the space before it, so decoding is plain concatenation.
_WORD = r" ?[A-Za-z]+| ?[0-9]+| ?[^\sA-Za-z0-9]|\s"
_TOKEN = re.compile("|".join([*map(re.escape, SPECIAL_TOKENS), _WORD]))


class Vocabulary:
    def __init__(self) -> None:
        self._ids = {token: index for index, token in enumerate(SPECIAL_TOKENS)}

    def encode(self, text: str) -> list[int]:
        ids = self._ids
        return [ids.setdefault(token, len(ids)) for token in _TOKEN.findall(text)]

    def save(self, path: Path) -> None:
        added = [
            {
                "id": self._ids[token],
                "content": token,
                "single_word": False,
                "lstrip": False,
                "rstrip": False,
                "normalized": False,
                "special": True,
            }
            for token in SPECIAL_TOKENS
        ]
        tokenizer = {
            "version": "1.0",
            "truncation": None,
            "padding": None,
            "added_tokens": added,
            "normalizer": None,
            "pre_tokenizer": {
                "type": "Split",
                "pattern": {"Regex": _WORD},
                "behavior": "Isolated",
                "invert": False,
            },
            "post_processor": None,
            "decoder": {"type": "Fuse"},
            "model": {"type": "WordLevel", "vocab": self._ids, "unk_token": UNKNOWN},
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(json.dumps(tokenizer, indent=1).encode())
