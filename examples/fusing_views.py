"""Fuse four views of breast tumours, and see which count.

One view is noise. It still gets some weight, since to the margin it serves as a ridge.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import mkl
from mkl.kernels import PerGroup

X, y = load_breast_cancer(return_X_y=True)
X = np.hstack([X, np.random.default_rng(0).normal(size=(len(X), 10))])
train, test, y_train, y_test = train_test_split(X, y, random_state=0)

views = {"mean": slice(10), "error": slice(10, 20), "worst": slice(20, 30), "noise": slice(30, 40)}
model = mkl.MKLClassifier(PerGroup(views)).fit(train, y_train)

accuracy = model.score(test, y_test)
print(f"accuracy {accuracy:.3f}")
for name, share in model.share_by_name_.items():
    print(f"{share:6.1%}  {name}")
