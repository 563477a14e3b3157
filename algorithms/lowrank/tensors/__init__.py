"""Tensor completion and robust PCA. Each solver takes data on 2 to 4 axes, of which the first counts frames."""
