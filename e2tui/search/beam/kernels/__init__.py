"""The compiled code of the beam search. `row` is shared with the GPU; the rest is for the CPU."""
