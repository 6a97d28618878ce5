"""Numerical building blocks that know nothing of kernels: box-constrained QP and Cholesky."""
