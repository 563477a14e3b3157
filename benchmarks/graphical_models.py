"""The models that a table of optima lists."""

import csv
from dataclasses import dataclass
from pathlib import Path

from agent.offline.graphical import load_uai
from algorithms.graphical import PairwiseModel, pairwise_model
from algorithms.graphical.synthetic import random_complete_model


@dataclass(frozen=True)
class Instance:
    folder: Path
    name: str
    """A file, `FILE#firstN` for its first N variables, or `synth:VARIABLES:LABELS:COUPLING:SEED`."""
    energy: float
    is_optimal: bool
    """Otherwise the energy is only the best one known."""

    def load(self) -> PairwiseModel:
        if self.name.startswith("synth:"):
            variables, labels, coupling, seed = self.name.split(":")[1:]
            return random_complete_model(int(variables), int(labels), float(coupling), int(seed))
        file, _, kept = self.name.partition("#first")
        model = load_uai(self.folder / file)
        return first_variables(model, int(kept)) if kept else model


def instances(folder: Path) -> list[Instance]:
    with (folder / "optima.tsv").open(newline="") as table:
        return [
            Instance(folder, row["instance"], float(row["energy"]), row["status"] == "optimal")
            for row in csv.DictReader(table, delimiter="\t")
        ]


def first_variables(model: PairwiseModel, count: int) -> PairwiseModel:
    tables = {(a, b): model.table(edge) for edge, (a, b) in enumerate(model.edges) if b < count}
    return pairwise_model(map(model.node, range(count)), tables)
