"""Pictures in a fixed amount of memory."""

from collections import OrderedDict


class Album:
    """When it is full, the picture that was put in longest ago goes."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._pictures: OrderedDict[str, bytes] = OrderedDict()

    def get(self, key: str) -> bytes | None:
        return self._pictures.get(key)

    def put(self, key: str, picture: bytes) -> None:
        self.discard(key)
        self._pictures[key] = picture
        self._room -= len(picture)
        while self._room < 0:
            self.discard(next(iter(self._pictures)))

    def discard(self, key: str) -> None:
        self._room += len(self._pictures.pop(key, b""))
