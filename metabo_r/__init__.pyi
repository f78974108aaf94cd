from .data.dataset import Dataset as Dataset
from .data.preparation import Preparation as Preparation
from .data.simulation import simulate_dataset as simulate_dataset
from .errors import InputError as InputError
from .panel.minimal import minimal_panel as minimal_panel
from .panel.selection import select_panel as select_panel

__version__: str
