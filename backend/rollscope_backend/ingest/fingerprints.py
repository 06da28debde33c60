"""Hashes by which the audit tells that two episodes said, or saw, the same."""

from collections.abc import Iterable

from rollscope.model import POLICY_ROLE, Episode, Image
from rollscope_backend.ids import key_of


def output_key(episode: Episode, policy: bytes) -> int | None:
    """None unless the text is all that the policy did."""
    turns = [message.parts for message in episode.messages if message.role == POLICY_ROLE]
    if not turns or not all(turns) or any(one.kind == "action" for one in episode.series):
        return None
    if any(isinstance(part, Image) for parts in turns for part in parts):
        return None
    return key_of(policy)


def context_key(prompts: bytes, tools: bytes, blobs: Iterable[str]) -> int:
    return key_of(b"\0".join((prompts, tools, *map(str.encode, blobs))))
