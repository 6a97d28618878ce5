from . import io as io
from . import kernels as kernels
from . import machines as machines
from .errors import ConvergenceWarning as ConvergenceWarning
from .errors import InputError as InputError
from .errors import SolverError as SolverError
