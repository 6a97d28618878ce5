"""The solver protocol, the Newton solver, conic back ends, and the certificate."""
