"""Operating system services: atomic writes, clocks and resource limits."""
