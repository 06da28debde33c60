"""Refusing options that make no sense, before any file is sent or read."""

from rollscope.errors import InvalidRequestError
from rollscope.reading import ImportOptions
from rollscope_backend.readers.registry import map_reader, reader_named

_LEAST = {
    "obs_size": 1,
    "action_size": 1,
    "descriptor_size": 0,
    "envs": 1,
    "write_position": 0,
    "episode_length": 1,
}


def check_options(options: ImportOptions) -> None:
    if options.map:
        map_reader(options.format).check_map(options.map)
    if options.format:
        reader_named(options.format)
    if options.group_size is not None and options.group_size < 1:
        raise InvalidRequestError("The group size must be 1 or more.")
    for option, least in _LEAST.items():
        if (value := getattr(options, option)) is not None and not least <= value < 2**31:
            raise InvalidRequestError(f"`{option}` must be from {least} to {2**31 - 1:,}.")
