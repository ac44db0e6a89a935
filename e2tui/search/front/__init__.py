"""Population annealing behind a front: a temperature gradient that moves across the board."""
