"""`prepare_dataset`: the matrix that the models see."""

from dataclasses import replace

import numpy as np
import pandas as pd

from metabo_r.data.dataset import Dataset
from metabo_r.prepare.correction.dataset import correct_by_qcs
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import check_preparation, code_study


def prepare_dataset(
    data: Dataset, *, preparation: PreparationLike = None, correct: bool = True, scaled: bool = True
) -> pd.DataFrame:
    """The table after filtering, normalising and filling, to look at or to take to another tool.

    The steps are learned from all samples here. To score a model, give `analyze` the data set
    itself, so that it learns them from the training samples alone.

    Parameters
    ----------
    correct
        First correct drift and batch effects if QC injections show that it helps, as `analyze`
        does.
    scaled
        Also take logs and scale. Otherwise the values keep their units.

    Returns
    -------
    DataFrame
        Samples by the features that were kept, in the order of ``data``. Write it with
        ``to_csv`` in Python or ``write.csv`` in R.
    """
    if isinstance(data, Dataset) and data.y is None:
        data = replace(data, y=pd.Series("all", data.x.index), classes=("all",))
    study = code_study(correct_by_qcs(data) if correct else data, preparation=preparation)
    check_preparation(study)
    fitted = study.prepare(scaled)
    values = fitted.scaled(study.x) if scaled else fitted.filled(study.x)
    columns = np.argsort(study.columns[fitted.kept])
    return pd.DataFrame(
        values[np.ix_(np.argsort(study.rows), columns)],
        data.x.index.rename("sample"),
        pd.Index(list(study.features[fitted.kept[columns]])),
    )
