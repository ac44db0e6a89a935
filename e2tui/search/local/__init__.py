"""Local search: Metropolis chains, parallel tempering, annealing and hill climbing."""
