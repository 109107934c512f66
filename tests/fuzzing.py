"""Odd values for what facesr parses, and caps on what one of them may cost."""

import copy
import resource
import signal
from contextlib import contextmanager

import psutil
from hypothesis import strategies as st

NUMBERS = st.integers() | st.floats() | st.sampled_from([0, -1, 1e-300, 1e300, 2**31, 2**63, 10**400, 40_000])
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.text(max_size=8) | st.sampled_from(["..", "/", "\0", "a" * 300]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


def _places(tree):
    keys = tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ()
    for key in keys:
        yield tree, key
        yield from _places(tree[key])


@st.composite
def mutations(draw, tree):
    """A JSON tree with a few of its values changed or gone."""
    tree = copy.deepcopy(tree)
    for _ in range(draw(st.integers(1, 3))):
        places = list(_places(tree))
        parent, key = places[draw(st.integers(0, 10**6)) % len(places)]
        if draw(st.integers(0, 5)):
            is_number = isinstance(parent[key], int | float)
            parent[key] = draw(NUMBERS if is_number and draw(st.integers(0, 3)) else VALUES | st.just([]))
        else:
            del parent[key]
    return tree


@st.composite
def corruptions(draw, data):
    """Bytes with a few of them changed, mostly in the headers at each end."""
    data = bytearray(data)
    places = st.integers(-600, 600) | st.integers(0, len(data) - 1)
    for place, value in draw(st.lists(st.tuples(places, st.integers(0, 255)), min_size=1, max_size=8)):
        data[place % len(data)] = value
    return bytes(data)


@contextmanager
def capped(seconds=30, megabytes=1500):
    """Past a cap, the work ends in a TimeoutError or a MemoryError."""

    def hung(*_):
        raise TimeoutError

    limits, handler = resource.getrlimit(resource.RLIMIT_DATA), signal.signal(signal.SIGALRM, hung)
    resource.setrlimit(
        resource.RLIMIT_DATA, (psutil.Process().memory_info().data + megabytes * 10**6, limits[1])
    )
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, handler)
        resource.setrlimit(resource.RLIMIT_DATA, limits)
