from .writing import atomic_write as atomic_write
from .writing import check_writable as check_writable
from .writing import write_table as write_table
