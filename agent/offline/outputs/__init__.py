"""The files that commands write: masks, pictures, videos and poses."""
