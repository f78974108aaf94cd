from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from metabo_r.core.plain import UnknownNameError, from_plain, to_plain
from metabo_r.core.results import Result


def test_a_wide_table_travels_as_few_blocks():
    table = pd.DataFrame(np.ones((3, 5000))).assign(label=["a", "b", "c"])
    assert len(to_plain(table)["blocks"]) == 2


def test_a_value_shares_no_memory_with_its_plain_form():
    values = np.ones((2, 2))
    array, table, series = from_plain(
        to_plain([values, pd.DataFrame(values, copy=False), pd.Series(values[0], copy=False)])
    )
    values[:] = 0
    assert (array.sum(), table.sum().sum(), series.sum()) == (4, 4, 2)


@dataclass(frozen=True, kw_only=True)
class Foreign(Result):
    pass


@pytest.mark.parametrize(
    "value", [{1: 2}, {1}, print, Foreign(classes=(), positive=None, settings={}, seed=None)]
)
def test_only_our_own_types_become_plain(value):
    with pytest.raises(TypeError, match="cannot hold"):
        to_plain(value)


@pytest.mark.parametrize("name", ["Foreign", "Run", "Study", "pathlib.Path"])
def test_only_stored_types_are_built(name):
    with pytest.raises(UnknownNameError):
        from_plain({"type": "object", "name": name, "items": {}})
