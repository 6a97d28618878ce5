"""Label a fifth of the wines, and get the rest from the same fit.

Signed weights need the learned kernel to be positive semidefinite on the samples that it will
judge, so those take part, unlabelled.
"""

import numpy as np
from sklearn.datasets import load_wine

import mkl
from mkl.kernels import Widths

X, truth = load_wine(return_X_y=True)
hidden = np.arange(len(X)) % 5 > 0
y = np.where(hidden, -1, truth)

model = mkl.MKLClassifier(Widths(4), weights=mkl.Signed(), unlabelled=-1).fit(X, y)

accuracy = np.mean(model.transduction_[hidden] == truth[hidden])
print(f"accuracy {accuracy:.3f} on {hidden.sum()} unlabelled wines, with weights {model.mu_}")
