"""The default model's F on the public data must not fall. After a gain, run `python -m tests.test_baselines`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.public_data import DATA, needs_data

FILE = Path(__file__).with_name("baselines.json")
BASELINES = json.loads(FILE.read_text())
TOLERANCE = 0.01  # Another processor or JPEG decoder rounds differently.


def f_measure(sequence):
    command = [sys.executable, "-m", "stillwatch", "evaluate", DATA / sequence, "--json", "--jobs", "1"]
    scores = json.loads(subprocess.check_output([*command, "--fps", str(BASELINES[sequence]["fps"])]))
    return round(scores["models"][0]["mean"]["f_measure"], 3)


@needs_data
@pytest.mark.parametrize("sequence", BASELINES)
def test_the_default_model_keeps_its_score(sequence):
    assert f_measure(sequence) >= BASELINES[sequence]["f_measure"] - TOLERANCE


if __name__ == "__main__":
    lines = [f'  "{name}": {json.dumps(old | {"f_measure": f_measure(name)})}' for name, old in BASELINES.items()]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
