"""Accuracy and speed beside the peers, on one thread: `python -m benchmarks DATASET`."""

import os

from agent.thread_pools import THREAD_POOLS

# Thread pools read these when their library loads, which is after this package does.
for _pool in THREAD_POOLS:
    os.environ[_pool] = "1"
