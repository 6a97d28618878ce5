"""Denoise digits by kernel PCA on a learned kernel."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline

import mkl
from mkl.kernels import Gaussian

X, y = load_digits(return_X_y=True)
train, y_train, clean = X[:1000:2] / 16, y[:1000:2], X[1:400:2] / 16
noisy = clean + np.random.default_rng(0).normal(0, 0.25, clean.shape)

kernel = mkl.MKLTransformer([Gaussian(gamma) for gamma in (0.01, 0.02, 0.04)])
pca = mkl.machines.KernelPCA(32)
pipeline = make_pipeline(kernel, pca).fit(train, y_train, kernelpca__originals=train)
denoised = pca.preimages(pipeline.transform(noisy))

before, after = (np.mean((images - clean) ** 2) for images in (noisy, denoised))
print(f"mean squared error {before:.4f} before, and {after:.4f} after")
