"""Optima on public data that two independent algorithms agree on, with scale="trace"."""

import pytest

import mkl
from problems.cases import load

P1, P2, SIGNED = mkl.NonNegative(), mkl.NonNegative(2), mkl.Signed()
# Margin, centred alignment and classical alignment.
OPTIMA = {
    "heart-3": {P1: (68.36005, 0.328296, 0.328500), P2: (52.13759,)},
    "sonar-793": {P1: (38.40922, 0.310848, 0.167239), P2: (6.65651,)},
    "pima-117": {P1: (51.06148, 0.279815, 0.240556), P2: (42.81250,)},
    "spam-linear": {P1: (231.69754, 0.317056, 0.307457), P2: (193.51522,)},
    "spam-widths": {P1: (352.39557, 0.202952, 0.095585), P2: (178.59495,)},
    "spam-views": {P1: (360.73299, 0.306645, 0.188560), P2: (194.27324,)},
    "spam-stiff": {P1: (3585.1933,), P2: (2351.1079,)},
    "magic-views": {P1: (10764.929,), P2: (9555.532,)},
    "sonar-signed": {SIGNED: (55.6247, 0.121523, 0.096367), P1: (58.3969, 0.120935, 0.092559)},
    "pima-signed": {SIGNED: (205.3909, 0.135276, 0.162591), P1: (209.3345, 0.134939, 0.158123)},
    "spam-signed": {SIGNED: (434.0773, 0.182389, 0.060137), P1: (434.0819, 0.182389, 0.060137)},
}


@pytest.mark.parametrize("name", OPTIMA)
def test_the_known_optima_are_reached_and_certified(name, shared):
    K, y, C = load(name, shared / "data")
    stack, criteria = mkl.as_stack(K), [mkl.Margin(C), mkl.Alignment(), mkl.Alignment(False)]
    for weights, optima in OPTIMA[name].items():
        for criterion, optimum in zip(criteria, optima, strict=False):
            fit = mkl.learn(stack, y, criterion, weights, "trace")
            assert fit.converged
            assert fit.objective == pytest.approx(optimum, rel=1e-4)
            assert fit.bound == pytest.approx(optimum, rel=1e-4)
