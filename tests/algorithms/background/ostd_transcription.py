"""Algorithms 3 and 4 of Sobral (2017), line by line in NumPy and float64, with a basis for every mode.

It shares no code with the product. Tests compare answers with it, and the benchmark compares time.
"""

import cv2
import numpy as np


def vec_of_unfolding(tensor, mode):
    return np.moveaxis(tensor, mode, 0).ravel()


def fold(vector, mode, shape):
    return np.moveaxis(vector.reshape(shape[mode], *np.delete(shape, mode)), 0, mode)


def bilateral_random_projection(x, rank, rng):
    """(6.15). The pseudo-inverse allows for a matrix of lower rank."""
    a1, a2 = rng.standard_normal((x.shape[1], rank)), rng.standard_normal((x.shape[0], rank))
    y1, y2 = x @ a1, x.T @ a2
    return y1 @ np.linalg.pinv(a2.T @ y1, rtol=1e-9) @ y2.T


class Mode:
    def __init__(self, basis):
        size, self.rank = basis.shape
        self.basis = basis
        self.a, self.b = np.zeros((self.rank, self.rank)), np.zeros((size, self.rank))
        self.lambda1 = 1 / np.sqrt(size)
        self.lambda2 = 10 * self.lambda1

    def step(self, y):
        r, e = self.project(y)
        low_rank = self.basis @ r
        self.a += np.outer(r, r)  # (6.11)
        self.b += np.outer(y - e, r)  # (6.12)
        self.update_basis()
        return low_rank, e

    def project(self, y):
        """(6.10)"""
        projector = np.linalg.inv(self.basis.T @ self.basis + self.lambda1 * np.eye(self.rank)) @ self.basis.T
        r, e = np.zeros(self.rank), np.zeros(y.size)
        for _ in range(100):
            old_r, old_e = r, e
            r = projector @ (y - e)  # (6.8)
            m = y - self.basis @ r
            e = np.sign(m) * np.maximum(np.abs(m) - self.lambda2, 0)  # (6.9)
            if max(np.linalg.norm(r - old_r), np.linalg.norm(e - old_e)) / y.size < 1e-6:
                break
        return r, e

    def update_basis(self):
        """Algorithm 4"""
        a = self.a + self.lambda1 * np.eye(self.rank)
        for j in range(self.rank):
            column = (self.b[:, j] - self.basis @ a[:, j]) / a[j, j] + self.basis[:, j]  # (6.14)
            self.basis[:, j] = column / max(np.linalg.norm(column), 1)


class AllModesOstd:
    """Takes (H, W, bands) uint8 frames. `low_rank` and `sparse` hold each mode's result, with white at 1."""

    def __init__(self, rank=10, start="projection", seed=0):
        self.rank, self.start, self.seed = rank, start, seed
        self.modes = []

    def first_basis(self, tensor, mode):
        rng = np.random.default_rng(self.seed)
        if self.start == "random":
            return np.column_stack([vec_of_unfolding(rng.random(tensor.shape), mode) for _ in range(self.rank)])
        return bilateral_random_projection(
            np.column_stack([vec_of_unfolding(tensor, mode)] * self.rank), self.rank, rng
        )

    def apply(self, frame):
        tensor = frame / 255
        self.modes = self.modes or [Mode(self.first_basis(tensor, i)) for i in range(tensor.ndim)]
        self.low_rank, self.sparse = [], []
        for i, mode in enumerate(self.modes):
            low_rank, e = mode.step(vec_of_unfolding(tensor, i))
            self.low_rank.append(fold(low_rank, i, tensor.shape))
            self.sparse.append(fold(e, i, tensor.shape))
        e = np.mean(self.sparse, axis=0).mean(axis=2)
        return cv2.medianBlur(np.where(np.abs(e) > e.std(), 255, 0).astype(np.uint8), 5)
