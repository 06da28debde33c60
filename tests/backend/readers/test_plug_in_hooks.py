"""The hooks that built-in readers use for token ids and `--map` work for a plug-in too."""

import pytest

from rollscope import BadInputError, ImportOptions, InvalidRequestError
from tests.support.memagent import tokenizer_json

ID_READER = """
import json
import rollscope
from rollscope import Entry, Episode, Message, Text

class Ids(rollscope.TokenIdReader):
    name, title = "ids", "Token id log"

    def recognises(self, file):
        return any("reply_ids" in row for row in file.sample)

    def read(self, file, options):
        return rollscope.convert_each(file, lambda record: Entry(Episode(reward=1), record.raw))

    def text_form(self, metrics):
        return "decoded" if "decoded" in metrics else "token_ids"

    def decode(self, episode, source, tokenizer):
        row = json.loads(source)
        text = tokenizer.decode(row["reply_ids"])
        if not text.startswith(row["start"]):
            raise rollscope.TokenizerMismatchError(f"the reply is not {text!r}")
        episode.messages, episode.metrics = [Message("assistant", [Text(text)])], {"decoded": 1}
        return True
"""

MAP_READER = """
import rollscope
from rollscope import Entry, Episode

class Pairs(rollscope.FieldMapReader):
    name, title = "pairs", "key=value lines"

    def recognises(self, file):
        return False

    def explain_skip(self, file, reason, *, is_last_resort):
        return "key=value lines. Use --format pairs." if b"=" in file.head else None

    def check_map(self, field_map):
        if set(field_map) != {"points"}:
            raise rollscope.InvalidRequestError("It takes only `points`.")

    def map_fit(self, file, options):
        return "fits" if options.map["points"].encode() in file.head else None

    def source_fields(self, files, options):
        if files:
            return rollscope.SourceFields(file=files[0].name, records=[], paths=["a"], assumed={})

    def read(self, file, options):
        for line in file.lines():
            row = dict(pair.split("=") for pair in line.raw.decode().split())
            yield Entry(Episode(reward=float(row[options.map["points"]])), line.raw)
"""


@pytest.fixture
def reply(install_plug_in):
    install_plug_in("id_reader:Ids", ID_READER)
    return {"reply_ids": list(b"hello"), "start": "he"}


def test_token_ids_are_decoded_by_a_tokenizer_beside_the_file(quick_site, reply):
    folder = quick_site.write([reply]).parent
    (folder / "tokenizer.json").write_bytes(tokenizer_json())
    quick_site.add_path(folder)
    assert quick_site.values("ending") == ["hello"]
    assert quick_site.client.tokenizer("run").name == "in/tokenizer.json"


def test_token_ids_are_decoded_when_the_run_gets_a_tokenizer(quick_site, reply):
    assert "still token ids: 1." in quick_site.add([reply]).report.notes[0]
    assert quick_site.values("ending") == [""]
    assert quick_site.client.set_tokenizer("run", "mine", tokenizer_json()).decoded == 1
    assert quick_site.values("ending") == ["hello"]


def test_a_wrong_tokenizer_is_refused(quick_site, reply):
    quick_site.add([reply | {"start": "bye"}])
    with pytest.raises(
        BadInputError, match=r"not the policy's tokenizer: the reply is not 'hello'"
    ):
        quick_site.client.set_tokenizer("run", "mine", tokenizer_json())
    assert quick_site.client.tokenizer("run") is None


def test_a_map_goes_to_the_reader_that_the_format_names(quick_site, install_plug_in):
    install_plug_in("map_reader:Pairs", MAP_READER)
    (path := quick_site.folder / "log.txt").write_text("a=1 b=2\na=3 b=4\n")
    assert (
        quick_site.add_path(path).report.skipped[0].reason == "key=value lines. Use --format pairs."
    )
    with pytest.raises(InvalidRequestError, match="only `points`"):
        quick_site.add_path(path, format="pairs", map={"reward": "b"})
    options = ImportOptions(format="pairs", map={"points": "b"})
    assert quick_site.client.preview_paths(path, options).source.paths == ["a"]
    quick_site.add_path(path, **vars(options))
    assert quick_site.values("reward") == [2, 4]
