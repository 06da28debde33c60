"""The readers, built in and plugged in, in the order in which they are asked."""

from functools import cache
from importlib import metadata

from rollscope.errors import InvalidRequestError, UnavailableError
from rollscope.reading import Reader

ENTRY_POINT_GROUP = "rollscope.readers"

# The looser a format, the later it is asked. Home-made files are the last resort.
_BUILT_IN = (
    "rollscope_export.reader:ExportReader",
    "slime.reader:SlimeReader",
    "rlrender.reader:RlrenderReader",
    "minari.reader:MinariReader",
    "gymnasium_video:RecordVideoReader",
    "inspect_ai.reader:InspectReader",
    "atif.reader:AtifReader",
    "trl.reader:TrlReader",
    "verifiers.traces:TracesReader",
    "nemo.gym:NemoGymReader",
    "nemo.rl:NemoRlReader",
    "skyrl:SkyRlReader",
    "verl:VerlReader",
    "verifiers.results:ResultsReader",
    "openadapt.benchmark:BenchmarkReader",
    "openadapt.rollouts:RolloutReader",
    "openenv.negotiation:NegotiationReader",
    "openenv.generic:OpenEnvReader",
    "openenv.collect:CollectReader",
    "openenv.stdout:StdoutReader",
    "qdax.reader:QdaxReader",
    "rollscope_jsonl:NativeReader",
    "chat_log:ChatReader",
    "homemade.reader:HomemadeReader",
)


@cache
def readers() -> dict[str, Reader]:
    """Plug-ins come first, so that one can claim files which a general reader would take."""
    built_in = [
        metadata.EntryPoint(path, f"{__package__}.formats.{path}", ENTRY_POINT_GROUP)
        for path in _BUILT_IN
    ]
    found: dict[str, Reader] = {}
    for point in (*metadata.entry_points(group=ENTRY_POINT_GROUP), *built_in):
        try:
            reader = point.load()()
            found.setdefault(reader.name, reader)
        except Exception as error:
            raise UnavailableError(
                f"The reader {point.value} does not load ({error}). Mend or uninstall it."
            ) from error
    return found


def reader_named(name: str) -> Reader:
    if name not in readers():
        raise InvalidRequestError(f"No format is named {name!r}. Known: {', '.join(readers())}.")
    return readers()[name]
