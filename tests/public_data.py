"""The data sets that docs/benchmarks.md lists. They are not part of the project, so their tests skip without them."""

from pathlib import Path

import pytest

DATA = Path(__file__).parents[2] / "shared/data"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the public data sets")
