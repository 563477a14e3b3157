"""A small body that does three things, at any pace, size, place and heading."""

import numpy as np
from scipy.spatial.transform import Rotation

BONES = np.array([[0, 1], [1, 2], [1, 3], [3, 4], [1, 5], [5, 6], [0, 7], [0, 8]])
REST = np.array(
    [
        *([0, 0, 0], [0, 0.5, 0], [0, 0.7, 0.1]),
        *([-0.3, 0.4, 0], [-0.35, 0.15, 0.1], [0.3, 0.4, 0], [0.35, 0.15, 0.1]),
        *([-0.15, -0.8, 0], [0.15, -0.8, 0]),
    ]
)
MOVES = [(4, [-0.1, 0.5, 0]), (6, [0.1, 0.5, 0]), (7, [-0.4, 0.2, 0.1])]


def turned(joints, angle):
    return joints @ Rotation.from_euler("y", angle).as_matrix().T


def performances(each=8, seed=0, flat=False):
    random = np.random.default_rng(seed)
    actions = random.permutation(np.arange(each * len(MOVES)) % len(MOVES))
    sequences = []
    for action in actions:
        joint, reach = MOVES[action]
        phase = np.linspace(0, 1, random.integers(12, 40)) ** random.uniform(0.7, 1.4)
        joints = REST + random.normal(0, 0.01, (len(phase), *REST.shape))
        joints[:, joint] += np.sin(np.pi * phase)[:, None] * reach
        joints = joints * random.uniform(0.5, 2) + random.normal(size=3) + phase[:, None, None] * random.normal(size=3)
        sequences.append(joints[..., :2] if flat else turned(joints, random.uniform(0, 2 * np.pi)))
    return sequences, actions
