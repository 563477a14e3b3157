import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from algorithms.actions import REPRESENTATIONS
from algorithms.actions.clustering import describe
from algorithms.actions.resampling import resample
from algorithms.actions.skeletons import normalise, unit
from tests.algorithms.actions.bodies import BONES, REST, performances, turned

POSES = np.stack([resample(joints, 6) for joints in performances(each=2)[0]])
seeds = st.integers(0, 999)


@pytest.mark.parametrize("name", REPRESENTATIONS)
@settings(max_examples=15)
@given(seeds)
def test_place_size_and_heading_change_nothing(name, seed):
    random = np.random.default_rng(seed)
    moved = [
        turned(each, random.uniform(0, 7)) * random.uniform(0.01, 1000) + random.normal(size=(6, 1, 3))
        for each in POSES
    ]
    np.testing.assert_allclose(describe(np.stack(moved), BONES, name), describe(POSES, BONES, name), atol=1e-4)


@given(seeds, st.booleans())
def test_the_order_of_the_joints_changes_nothing(seed, with_bones):
    order = np.random.default_rng(seed).permutation(len(REST))
    shuffled = normalise(POSES[:, :, order], order.argsort()[BONES][::-1, ::-1] if with_bones else None)
    expected = normalise(POSES, BONES if with_bones else None).poses[:, :, order]
    np.testing.assert_allclose(shuffled.poses, expected, atol=1e-9)


def test_all_bodies_get_the_same_bones_and_keep_their_angles():
    poses, bones = normalise(POSES, BONES)
    before, after = (each[:, :, bones[:, 1]] - each[:, :, bones[:, 0]] for each in (POSES, poses))
    assert np.ptp(np.linalg.norm(after, axis=3), axis=(0, 1)).max() < 1e-9
    np.testing.assert_allclose(unit(after) @ unit(after).mT, unit(before) @ unit(before).mT, atol=1e-9)


@pytest.mark.parametrize("given_bones", [BONES[:3], [*BONES, [7, 8], [2, 2]]])
def test_too_few_or_too_many_bones_still_make_a_tree(given_bones):
    bones = normalise(POSES, np.array(given_bones)).bones
    assert sorted([bones[0, 0], *bones[:, 1]]) == list(range(len(REST)))
    assert set(map(frozenset, BONES[:3])) <= set(map(frozenset, bones))


def test_a_missing_joint_moves_with_the_body():
    joints = REST + np.arange(9.0)[:, None, None]
    whole = resample(joints, 5)
    joints[5:, 4] = joints[2] = np.nan
    np.testing.assert_allclose(np.diff(resample(joints, 5), axis=1), np.diff(whole, axis=1), atol=1e-6)


def test_irregular_times_are_followed():
    def moving(times):
        return REST * (1 + times[:, None, None])

    times = np.array([0, 0.05, 0.1, 1])
    np.testing.assert_allclose(resample(moving(times), 5, times), resample(moving(np.linspace(0, 1, 5)), 5), atol=1e-12)


def test_joints_that_a_sequence_never_shows_take_their_usual_place():
    poses = np.stack([REST[None, :, :2] * size + size for size in (1, 2, 3, 4)])
    poses[0, :, 7:] = np.nan
    completed = normalise(poses, BONES).poses
    np.testing.assert_allclose(completed[0], completed[1], atol=1e-3)


@given(seeds)
def test_quaternions_turn_each_bone_onto_the_next(seed):
    pose = np.random.default_rng(seed).normal(size=(3, 3))
    quaternions = REPRESENTATIONS["jaq"](pose, np.array([[0, 1], [1, 2]])).reshape(2, 4)
    first, second = unit(np.diff(pose, axis=0))
    turns = Rotation.from_quat(np.roll(quaternions, -1, axis=1))
    np.testing.assert_allclose(turns.apply([[1, 0, 0], first]), [first, second], atol=1e-9)


def ends_of(twist):
    """Where the twist's exponential takes the ends of the unit X axis."""
    generator = np.zeros((4, 4))
    generator[:3] = np.column_stack([np.cross(np.eye(3), twist[:3]), twist[3:]])
    return (expm(generator) @ [[0, 1], [0, 0], [0, 0], [1, 1]])[:3].T


@given(seeds, st.sampled_from([None, (1, 0, 0), (-1, 0, 0)]))
def test_twists_are_logarithms_of_the_motions_onto_the_bones(seed, first_bone):
    pose = np.random.default_rng(seed).normal(size=(3, 3))
    if first_bone:
        pose[1] = pose[0] + first_bone
    bones, directions = np.array([[0, 1], [1, 2]]), unit(np.diff(pose, axis=0))
    for bone, twist in enumerate(REPRESENTATIONS["se3ap"](pose, bones).reshape(2, 6)):
        np.testing.assert_allclose(ends_of(twist), [pose[bone], pose[bone] + directions[bone]], atol=1e-5)
    onto_x, _ = Rotation.align_vectors([[1, 0, 0]], directions[[1]])
    expected = onto_x.apply([pose[0], pose[0] + directions[0]] - pose[1])
    np.testing.assert_allclose(ends_of(REPRESENTATIONS["se3rp"](pose, bones)[6:]), expected, atol=1e-5)


def test_positions_are_those_of_joints_and_between_joints():
    pose, bones = np.array([[0, 0], [1, 2], [4, 8]]), np.array([[0, 1], [1, 2]])
    assert REPRESENTATIONS["ajp"](pose, bones).tolist() == [1, 2, 4, 8]
    assert REPRESENTATIONS["rjp"](pose, bones).tolist() == [1, 2, 4, 8, 3, 6]
