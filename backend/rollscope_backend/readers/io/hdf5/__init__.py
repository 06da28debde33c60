"""Reads groups, arrays and attributes from HDF5. Other files that it names are never opened.

h5py does the reading wherever it has a wheel. On a newer Python, pyfive stands in for it.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

MAX_MEMBERS = 10_000
BEST_COMPRESSION = 1100  # Deflate's is 1,032.


def hdf5_module() -> ModuleType:
    """Return `with_h5py` or `with_pyfive`, which have the same functions. Both are slow to load."""
    return import_module(f"{__name__}.with_{'h5py' if find_spec('h5py') else 'pyfive'}")
