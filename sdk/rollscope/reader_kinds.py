"""Two kinds of `Reader` with more hooks: for formats that hold token ids, and for `--map`."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from rollscope.errors import BadInputError
from rollscope.model import Episode
from rollscope.previews import SourceFields
from rollscope.reading import File, ImportOptions, Reader

TextForm = Literal["text", "token_ids", "decoded"]
"""An episode's text is all in its record, is partly still token ids, or was decoded from them."""

MapFit = Literal["fits", "transcripts", "records"]
"""Best first: the map fits the file, or it does not and the file holds transcripts or records."""


class TokenizerMismatchError(BadInputError):
    """A tokenizer decodes a record's ids to something other than the text that the record holds."""


class TokenDecoder(Protocol):
    """A run's tokenizer, as a reader sees it."""

    name: str

    def decode(self, ids: Sequence[int], *, skip_special_tokens: bool = False) -> str:
        """Return the text. An unknown id becomes U+FFFD, or is skipped with the special tokens."""

    def is_special(self, token: int) -> bool:
        """Tell whether the token is a marker, such as the end of a reply, and not text."""


class TokenIdReader(Reader):
    """A reader for a format that saves some text only as token ids.

    `decode` runs during the import if there is a tokenizer, and again whenever the run gets one.
    """

    uses_tokenizer = True

    @abstractmethod
    def text_form(self, metrics: Mapping[str, float]) -> TextForm:
        """Tell from an episode's metrics whether it needs decoding."""

    @abstractmethod
    def decode(self, episode: Episode, source: bytes, tokenizer: TokenDecoder) -> bool:
        """Fill in the episode's text from its source record. Return False if that lacks the ids.

        Raise TokenizerMismatchError, with the episode unchanged, if it is the wrong tokenizer.
        """

    def check_tokenizer(self, source: bytes, tokenizer: TokenDecoder) -> bool:
        """Test a tokenizer on a record that needs no decoding. Return False if it proves nothing.

        Raise TokenizerMismatchError if it is the wrong tokenizer.
        """
        return False


class FieldMapReader(Reader):
    """A reader whose fields are guessed from their names, or given by `ImportOptions.map`.

    The Import page shows a preview before it imports such files.
    """

    @abstractmethod
    def check_map(self, field_map: Mapping[str, str]) -> None:
        """Raise InvalidRequestError if the map has a name that this reader does not take."""

    @abstractmethod
    def map_fit(self, file: File, options: ImportOptions) -> MapFit | None:
        """Tell how well the map describes the file. An import reads only the best-fitting files."""

    @abstractmethod
    def source_fields(self, files: Sequence[File], options: ImportOptions) -> SourceFields | None:
        """Describe the likeliest of these files, for the preview's field picker."""
