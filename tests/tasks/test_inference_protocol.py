import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from foveate import FoveateError
from foveate.tasks.inference_protocol import DATATYPES, JSON_LENGTH, Message, decode, encode

tensors = st.sampled_from(list(DATATYPES.values())).flatmap(
    lambda dtype: arrays(dtype, array_shapes(max_dims=4, max_side=3))
)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


@given(st.lists(tensors, min_size=1, max_size=3), st.booleans())
def test_tensors_come_back_as_they_went(values, binary):
    sent = {f"t{n}": each for n, each in enumerate(values)}
    body, headers = encode(Message(sent), "inputs", binary)
    for name, each in decode(body, headers.get(JSON_LENGTH), "inputs").tensors.items():
        np.testing.assert_array_equal(each, sent.pop(name), strict=True)
    assert not sent


@settings(max_examples=200)
@given(tensors, st.data())
def test_a_damaged_message_is_refused_or_holds_no_more_than_was_sent(values, data):
    body, headers = encode(Message({"t": values}), "inputs", True)
    at = data.draw(st.integers(0, len(body)))
    body = body[:at] + data.draw(st.binary(max_size=3)) + body[at + data.draw(st.integers(0, 3)) :]
    length = data.draw(st.just(headers[JSON_LENGTH]) | st.integers().map(str) | st.text())
    with suppress(FoveateError):
        assert sum(t.nbytes for t in decode(body, length, "inputs").tensors.values()) < len(body)


@settings(max_examples=200)
@given(
    st.sampled_from([*DATATYPES, "BYTES"]),
    st.lists(st.integers(-1, 3) | st.integers(), max_size=3),
    anything,
    st.none() | st.integers(0, 8) | anything,
    st.binary(max_size=8),
)
def test_any_fields_are_refused_or_give_the_stated_tensor(datatype, shape, data, size, rest):
    tensor = {"name": "t", "datatype": datatype, "shape": shape, "data": data}
    text = json.dumps({"inputs": [{**tensor, "parameters": {"binary_data_size": size}}]}).encode()
    with suppress(FoveateError):
        values = decode(text + rest, str(len(text)), "inputs").tensors["t"]
        assert (values.shape, values.dtype) == (tuple(shape), DATATYPES[datatype])


def test_a_flood_of_lists_is_refused_before_it_is_parsed():
    with pytest.raises(FoveateError, match="nests more than"):
        decode(b"[" * 1_000_001, None, "inputs")
