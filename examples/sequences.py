"""Find out how long a hidden motif is, from which spectrum kernel gets the weight."""

import numpy as np

import mkl
from mkl.kernels import Spectrum

random = np.random.default_rng(0)
y = np.arange(400) % 2
letters = random.choice(list("ACGT"), size=(len(y), 40))
for row in np.flatnonzero(y):
    start = random.integers(35)
    letters[row, start : start + 5] = list("GATTC")
sequences = ["".join(row) for row in letters]

model = mkl.MKLClassifier({k: Spectrum(k) for k in (1, 2, 3, 5)}).fit(sequences[:300], y[:300])

accuracy = model.score(sequences[300:], y[300:])
print(f"accuracy {accuracy:.3f}")
for k, share in model.share_by_name_.items():
    print(f"{share:6.1%}  substrings of length {k}")
