"""Uncanny's CUDA back end beside PyTorch's."""
