"""`uncanny test`: sweeps an operator against a reference."""
