"""Fit the tracker's classifier on generated scenes, and write its weights."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch

from algorithms.objects import tracking
from training.tracker.fitting import fit
from training.tracker.looks import looks_of


def main() -> None:
    parser = argparse.ArgumentParser("python -m training.tracker", description=__doc__)
    parser.add_argument("--clips", type=int, default=7000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=Path(tracking.__file__).with_name("classifier.npz"))
    parser.add_argument("--looks", type=Path, help="a .npy file that keeps the labelled looks, to fit them again")
    options = parser.parse_args()
    if options.looks and options.looks.exists():
        looks = np.load(options.looks)
    else:
        with ProcessPoolExecutor() as workers:
            looks = np.concatenate(
                list(workers.map(partial(looks_of, options.seed), range(options.clips), chunksize=20))
            )
        if options.looks:
            np.save(options.looks, looks)
    torch.set_num_threads(1)
    np.savez(options.output, allow_pickle=False, **fit(looks, options.clips, options.seed)._asdict())


if __name__ == "__main__":
    main()
