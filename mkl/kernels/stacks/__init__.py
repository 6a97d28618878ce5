"""Stacks: the m base kernels, behind the few operations that solvers need."""
