from . import plots as plots
from .results import Evaluation as Evaluation
