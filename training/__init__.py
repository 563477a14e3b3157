"""Makes the weights of the default model from generated footage. README.md is their model card."""
