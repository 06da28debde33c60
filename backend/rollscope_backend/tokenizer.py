"""Turning token ids back into text."""

import hashlib
from collections.abc import Sequence

from rollscope.errors import BadInputError
from rollscope.wire import printable

UNKNOWN = "\ufffd"
"""Stands for an id that the tokenizer lacks, which the library would silently drop."""

_MAX_CHARACTER_BYTES = 4
_MAX_NAME = 200


class RunTokenizer:
    """Implements `rollscope.TokenDecoder`."""

    def __init__(self, name: str, json: bytes) -> None:
        from tokenizers import Tokenizer

        self.name = name = printable(name[-_MAX_NAME:])
        self.json = json
        self.digest = hashlib.sha256(json).hexdigest()
        try:
            self._compiled = Tokenizer.from_str(json.decode("utf-8-sig")).compile()
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A Rust panic is not an Exception.
            raise BadInputError(
                f"{name} is not a tokenizer.json that can be loaded ({str(error)[:200]})."
            ) from None
        self._known = frozenset(self._compiled.get_vocab().values())

    @property
    def size(self) -> int:
        return len(self._known)

    def knows(self, ids: Sequence[int]) -> bool:
        return self._known.issuperset(ids)

    def is_special(self, token: int) -> bool:
        """Whether it is a marker, such as the end of a reply, and not text."""
        return not self.decode([token], skip_special_tokens=True) and bool(self._text([token]))

    def decode(self, ids: Sequence[int], *, skip_special_tokens: bool = False) -> str:
        if skip_special_tokens:
            return self._compiled.decode(ids, skip_special_tokens=True)
        return self._text(ids) if self.knows(ids) else "".join(self.pieces(ids))

    def pieces(self, ids: Sequence[int]) -> list[str]:
        """Each token's text. A character split over several tokens goes to the last of them."""
        pieces: list[str] = []
        stretch: list[int] = []
        for token in map(int, ids):
            if token in self._known:
                stretch.append(token)
            else:
                pieces += [*self._pieces(stretch), UNKNOWN]
                stretch = []
        return pieces + self._pieces(stretch)

    def _text(self, ids: Sequence[int]) -> str:
        return self._compiled.decode(ids, skip_special_tokens=False)

    def _pieces(self, ids: list[int]) -> list[str]:
        """Slices of the whole text, cut by how much each token adds to the few before it."""
        whole = self._text(ids)
        pieces: list[str] = []
        # The window starts at a token boundary where no character is open.
        start = last_clean = shown = at = 0
        for end in range(1, len(ids) + 1):
            text = self._text(ids[start:end])
            is_open = text.endswith(UNKNOWN)
            if is_open and end - last_clean > 4 * _MAX_CHARACTER_BYTES:
                is_open = not whole.startswith(text[shown:], at)
            new = (text.rstrip(UNKNOWN) if is_open else text)[shown:]
            pieces.append(whole[at : at + len(new)])
            at += len(new)
            shown += len(new)
            if not is_open:
                start, last_clean = last_clean, end
                shown = len(self._text(ids[start:end]))
        if pieces:
            pieces[-1] += whole[at:]
        return pieces
