"""From masks to objects, and masks in a form that travels."""

from algorithms.objects.blobs import Blobs, find_blobs
from algorithms.objects.rle import decode_rle, encode_rle

__all__ = ["Blobs", "decode_rle", "encode_rle", "find_blobs"]
