"""Pictures in a fixed amount of memory."""

from collections import OrderedDict


class PictureCache:
    """When it is full, the oldest picture is evicted."""

    def __init__(self, capacity: int) -> None:
        self._free_bytes = capacity
        self._pictures: OrderedDict[str, bytes] = OrderedDict()

    def get(self, key: str) -> bytes | None:
        return self._pictures.get(key)

    def put(self, key: str, picture: bytes) -> None:
        self.discard(key)
        self._pictures[key] = picture
        self._free_bytes -= len(picture)
        while self._free_bytes < 0:
            self.discard(next(iter(self._pictures)))

    def discard(self, key: str) -> None:
        self._free_bytes += len(self._pictures.pop(key, b""))
