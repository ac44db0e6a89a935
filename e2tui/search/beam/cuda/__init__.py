"""The beam search back end for NVIDIA GPUs."""
