from .clustering import SpectralClustering as SpectralClustering
from .embedding import Embedding as Embedding
from .logistic import KernelLogisticRegression as KernelLogisticRegression
from .pca import KernelPCA as KernelPCA
from .projections import FisherProjection as FisherProjection
from .scorer import Scorer as Scorer
from .sparse_margin import SparseMarginClassifier as SparseMarginClassifier
