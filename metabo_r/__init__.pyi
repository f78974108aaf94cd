from .benchmark.screening import screen_features as screen_features
from .benchmark.workflow import benchmark_models as benchmark_models
from .data.dataset import Dataset as Dataset
from .data.preparation import Preparation as Preparation
from .data.simulation import simulate_dataset as simulate_dataset
from .errors import InputError as InputError
from .forest.ion_table import ion_rules as ion_rules
from .forest.ions import group_ions as group_ions
from .forest.margin_map import margin_map as margin_map
from .forest.shared import shared_signals as shared_signals
from .forest.significance import forest_significance as forest_significance
from .learners.linear import ElasticNetClassifier as ElasticNetClassifier
from .learners.linear import LinearSVMClassifier as LinearSVMClassifier
from .learners.linear import PLSDAClassifier as PLSDAClassifier
from .learners.linear import RBFSVMClassifier as RBFSVMClassifier
from .learners.scm import RandomSCMClassifier as RandomSCMClassifier
from .learners.scm import SCMBoostClassifier as SCMBoostClassifier
from .learners.scm import SCMClassifier as SCMClassifier
from .learners.trees import AdaBoostClassifier as AdaBoostClassifier
from .learners.trees import ForestClassifier as ForestClassifier
from .learners.trees import GradientBoostingClassifier as GradientBoostingClassifier
from .learners.trees import TreeClassifier as TreeClassifier
from .learners.trees import XGBoostClassifier as XGBoostClassifier
from .panel.minimal import minimal_panel as minimal_panel
from .panel.selection import select_panel as select_panel

__version__: str
