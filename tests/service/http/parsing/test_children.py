"""The caps on a child, with a real fork server, and allowances small enough to meet quickly."""

import asyncio
import sys

import numpy as np
import pytest

from densitas.errors import InputError, LimitError
from densitas.limits import Limits
from densitas.options import FitOptions
from densitas_service.http.content import Body
from densitas_service.http.forms import Form
from densitas_service.http.parsing import children as module
from densitas_service.http.parsing.channel import Allowance, Call
from densitas_service.http.parsing.children import Children
from densitas_service.http.parsing.parser import Parser

ROOMY = Allowance(2**30, 60.0)
ROWS = b"[" + b"[1.5,2],[3,4]," * 500_000 + b"[5,6]]"


@pytest.fixture(scope="module")
def children():
    children = Children()
    yield children
    children.close()


@pytest.fixture
def child(children):
    child = children.take()
    yield child
    child.close()


def decode(content, allowance):
    body = Body(content, b"method=kde", "", "", False, None)
    return Call(Parser.decode, (Form(FitOptions, "data"), body, Limits(), ()), allowance)


def test_a_child_returns_the_options_and_then_a_dataset_that_can_be_written_to(child):
    assert child.call(decode(ROWS, ROOMY)).method == "kde"
    values = child.call(Call(Parser.dataset, (True,), ROOMY)).values
    np.testing.assert_array_equal(values, [[1.5, 2], [3, 4]] * 500_000 + [[5, 6]])
    assert values.flags.carray


def test_a_child_is_ended_at_its_processor_time(child):
    with pytest.raises(LimitError, match=r"over 0 s"):
        child.call(decode(ROWS, ROOMY))
        child.call(Call(Parser.dataset, (True,), Allowance(2**30, 0.02)))
    assert not child.is_reusable


@pytest.mark.skipif(sys.platform != "linux", reason="memory is capped on Linux alone")
def test_a_child_is_ended_at_its_memory(child):
    with pytest.raises(LimitError, match="over 8 MiB of memory"):
        child.call(decode(ROWS, Allowance(2**23, 60.0)))
    assert not child.is_reusable


def test_an_unexpected_error_is_logged_and_blamed_on_the_file(child, caplog):
    with pytest.raises(InputError, match="damaged"):
        child.call(Call(Parser.dataset, (True,), ROOMY))  # with nothing decoded
    assert caplog.records[0].exception == "AttributeError"


def test_an_idle_child_is_reused_and_then_ended(children, monkeypatch):
    async def use_twice_and_wait():
        children.give_back(first := children.take())
        assert children.take() is first
        children.give_back(first)
        await asyncio.sleep(0.05)
        second = children.take()
        assert second is not first
        second.close()

    monkeypatch.setattr(module, "_IDLE_SECONDS", 0.01)
    asyncio.run(use_twice_and_wait())
