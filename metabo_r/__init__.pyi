from .data.dataset import Dataset as Dataset
from .data.preparation import Preparation as Preparation
from .data.simulation import simulate_dataset as simulate_dataset
from .errors import InputError as InputError

__version__: str
