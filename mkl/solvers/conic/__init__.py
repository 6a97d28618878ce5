"""General conic solvers, reached through cvxpy."""
