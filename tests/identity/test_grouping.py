"""`group` puts every face in one person, and joins only what is clearly one."""

from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facesr.identity.description import Description
from facesr.identity.grouping import Appearance, group

AXES = np.eye(128, dtype=np.float32)


def face(embedding, quality=0.7, source=0, first_s=0, last_s=0):
    return Appearance(Description(embedding / np.linalg.norm(embedding), quality, 1), source, first_s, last_s)


@given(
    st.lists(
        st.tuples(
            st.integers(0, 3), st.floats(0.3, 0.9), st.integers(0, 2), st.integers(0, 20), st.integers(0, 5)
        ),
        max_size=20,
    )
)
def test_each_face_is_in_one_person_with_no_stranger_and_nobody_seen_beside_her(rows):
    faces = [face(AXES[who], quality, source, at, at + stay) for who, quality, source, at, stay in rows]

    people = group(faces)

    assert sorted(position for person in people for position in person) == list(range(len(faces)))
    for person in people:
        assert len({rows[position][0] for position in person}) == 1
        for better, worse in combinations([faces[position] for position in person], 2):
            assert better.description.quality >= worse.description.quality
            assert better.source != worse.source or max(better.first_s, worse.first_s) > min(
                better.last_s, worse.last_s
            )


def test_one_person_on_two_cameras_at_once_is_one_person_and_twins_on_one_are_two():
    assert group([face(AXES[0], source=0), face(AXES[0], source=1)]) == [[0, 1]]
    assert group([face(AXES[0]), face(AXES[0])]) == [[0], [1]]


def test_a_face_that_is_like_two_people_does_not_join_them():
    between = AXES[0] + AXES[1]

    people = group(
        [face(it, source=number) for number, it in enumerate([AXES[0], AXES[0], between, AXES[1], AXES[1]])]
    )

    assert not any({0, 4} <= set(person) for person in people)
    assert len(people) == 2


def test_a_likeness_that_joins_two_faces_in_a_small_case_is_chance_in_a_large_one():
    strangers = [face(it, source=1) for it in np.random.default_rng(0).normal(size=(3000, 128))]

    def least_cosine(others):
        for cosine in np.arange(0.3, 1, 0.1):
            pair = (
                face(AXES[0], source=2),
                face(cosine * AXES[0] + (1 - cosine**2) ** 0.5 * AXES[1], source=3),
            )
            if group([*pair, *others])[0] == [0, 1]:
                return cosine
        return 1

    assert least_cosine([]) < least_cosine(strangers)
