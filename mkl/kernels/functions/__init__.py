"""Kernel functions on raw data, and the bank that computes them.

A `Kernel` holds parameters only. Given training rows it yields `Term`s, one for each matrix. A
term is a `Profile` (such as exp(-γ·)) of a `Measure` (such as the squared distance on some
columns), and terms with the same measure share its values.
"""
