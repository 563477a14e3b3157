"""Accuracy and speed beside the peers, on one thread: `python -m benchmarks DATASET`."""

import os

# Thread pools read these when their library loads, which is after this package does.
for _pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[_pool] = "1"
