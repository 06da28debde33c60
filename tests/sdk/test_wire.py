import math

import pytest

from rollscope import Message, Text, wire


@pytest.mark.parametrize("text", ["plain", "half an emoji \ud83d", "nul \0", "\u2028 試験"])
def test_any_text_survives_a_round_trip(text):
    message = Message("assistant", [Text(text)], reward=0.1)
    assert wire.decode(wire.encode(message), Message) == message


@pytest.mark.parametrize(("text", "written"), [("a", b"a"), ("\ud83d", b"\\ud83d")])
def test_numbers_that_json_lacks_are_written_as_null(text, written):
    assert wire.encode([text, {"r": math.nan}, -math.inf]) == b'["%s",{"r":null},null]' % written


def test_parsing_takes_what_python_writes():
    nan, infinity, half = wire.parse(b'[NaN, -Infinity, "\\ud83d"]')
    assert math.isnan(nan)
    assert (infinity, half) == (-math.inf, "\ud83d")


def test_big_integers_are_not_rounded():
    assert wire.parse(b"1180591620717411303425") == 2**70 + 1


@pytest.mark.parametrize("data", [b'{"role": 1, "parts": []}', b"<html>", b"", b"\xff"])
def test_data_of_another_kind_is_a_value_error(data):
    with pytest.raises(ValueError):
        wire.decode(data, Message)


def test_printable_spells_out_what_databases_refuse():
    assert wire.printable("a\0\ud83dé") == "a\\x00\\ud83dé"
