import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from protocol.core.field import P
from protocol.core.messages import Malformed, digest, pack, unpack

shapes = array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
parts = st.binary() | arrays(np.uint64, shapes, elements=st.integers(0, P - 1))


def comparable(message):
    return [part if isinstance(part, bytes) else (part.shape, part.tolist()) for part in message]


@given(st.lists(parts, max_size=4))
def test_a_message_survives_packing(message):
    assert comparable(unpack(pack(*message))) == comparable(message)


@given(parts, st.data())
def test_a_truncated_part_is_malformed(part, data):
    packed = pack(part)
    with pytest.raises(Malformed):
        unpack(packed[: data.draw(st.integers(1, len(packed) - 1))])


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(struct.pack("<BIQ", 1, 1, P), id="outside the field"),
        pytest.param(struct.pack("<BII", 2, 2**32 - 1, 2**32 - 1), id="claims to be huge"),
        pytest.param(struct.pack("<B4I", 4, 0, *[2**32 - 1] * 3), id="empty but huge"),
        pytest.param(bytes([40]) + bytes(160), id="too many dimensions"),
    ],
)
def test_a_bad_array_is_malformed(data):
    with pytest.raises(Malformed):
        unpack(data)


def test_a_digest_tells_where_parts_end():
    assert digest(b"ab", b"c") != digest(b"a", b"bc")
    assert digest(np.zeros((2, 3), np.uint64)) != digest(np.zeros((3, 2), np.uint64))
