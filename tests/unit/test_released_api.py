"""A program written against a release keeps working: every name is there, and takes the calls that it took."""

import re
from importlib import import_module

import pytest

from support.public_api import members, parameters
from support.stored_queue import FIXTURES


def released():
    for listing in sorted(FIXTURES.glob("api-*.txt")):
        for block in re.split(r"\n(?=\S)", listing.read_text().strip()):
            module, *lines = (line.strip() for line in block.split("\n"))
            yield pytest.param(module, lines, id=f"{listing.stem}-{module}")


def accepts_every_call(old, new):
    def positional(words):
        end = next((index for index, word in enumerate(words) if word.startswith("*")), len(words))
        return [word.rstrip("=") for word in words[:end]]

    keeps_order = positional(new)[: len(positional(old))] == positional(old)
    keeps_all = all(word in new or f"{word}=" in new for word in old if word != "*")
    return keeps_order and keeps_all and all(word in old or word.endswith("=") or word[0] == "*" for word in new)


@pytest.mark.parametrize(("module", "lines"), list(released()))
def test_every_released_name_is_there_with_its_parameters(module, lines):
    loaded = import_module(module)
    for line in lines:
        path, is_callable, words = line.removesuffix(")").partition("(")
        name, _, member = path.partition(".")
        thing = getattr(loaded, name)
        if member:
            assert hasattr(thing, member) or member in members(thing), line
            thing = getattr(thing, member, None)
        if is_callable:
            assert accepts_every_call(words.split(), parameters(thing)), (line, parameters(thing))


@pytest.mark.parametrize("new", ["b a= * c", "a b * c", "a b= * c d", "a * c", "a x= b= * c", "a * b= c"])
def test_a_signature_that_refuses_an_old_call_is_noticed(new):
    old = ["a", "b=", "*", "c"]
    assert accepts_every_call(old, ["a", "b=", "x=", "*", "c=", "d="])
    assert not accepts_every_call(old, new.split())
