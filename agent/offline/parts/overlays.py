"""A folder of pictures with their poses drawn on."""

from collections.abc import Sequence
from pathlib import Path

from agent.files import explaining_failure
from agent.offline.outputs.files import refuse_input_folder, refuse_overwriting
from agent.offline.outputs.image_files import encode
from algorithms.arrays import Image

_MAX_STEM = 50
"""Characters, so that a name stays within any file system's limit."""


class OverlayFolder:
    """Names each overlay by its number and its picture, as two pictures may share a name. Checks all at once."""

    def __init__(self, folder: Path, pictures: Sequence[Path], *, overwrite: bool) -> None:
        self._paths = [folder / f"{number:04}-{path.stem[:_MAX_STEM]}.png" for number, path in enumerate(pictures, 1)]
        refuse_input_folder(folder, pictures, "--overlays")
        for path in self._paths:
            refuse_overwriting(path, (), overwrite=overwrite)
        with explaining_failure(folder):
            folder.mkdir(parents=True, exist_ok=True)

    def write(self, index: int, overlay: Image) -> None:
        with explaining_failure(self._paths[index]):
            self._paths[index].write_bytes(encode(overlay)[1])
