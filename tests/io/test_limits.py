import tracemalloc

import openpyxl
import pytest

from metabo_r import InputError, as_dataset, read_dataset, simulate_dataset

TABLE = "id,group,alanine,serine\n" + "".join(
    f"s{i},{'ab'[i % 2]},{i * 7 % 13}.5,{i % 11}.25\n" for i in range(2000)
)


@pytest.fixture
def in_little_memory():
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.usefixtures("in_little_memory")
@pytest.mark.parametrize("tail", [",1" * 20_000, "," * 20_000 + "x"], ids=["full", "stray"])
def test_one_very_wide_row_is_named(tmp_path, tail):
    (tmp_path / "t.csv").write_text(f"{TABLE}z,a,1,2{tail}\n")
    with pytest.raises(InputError, match="row 2002"):
        read_dataset(tmp_path / "t.csv", target="group")


@pytest.mark.usefixtures("in_little_memory")
def test_empty_cells_at_the_end_of_one_row_cost_nothing(tmp_path):
    (tmp_path / "t.csv").write_text(f"{TABLE}z,a,1,2{',' * 20_000}\n")
    assert read_dataset(tmp_path / "t.csv", target="group").x.loc["z"].tolist() == [1, 2]


def test_a_sheet_just_past_the_limit_is_told_the_limit(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "id"
    book.active.cell(10_001, 10_000, 1)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="limit of 100,000,000 cells"):
        read_dataset(tmp_path / "t.xlsx")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("factor", [1e160, 1e300, 1e-170])
def test_values_of_an_extreme_size_are_refused_as_they_are_read(tmp_path, factor):
    data = simulate_dataset(subjects=10, features=20, seed=1)
    (data.x * factor).assign(group=data.y).to_csv(tmp_path / "t.csv")
    with pytest.raises(InputError, match="the limit of 1e"):
        read_dataset(tmp_path / "t.csv", target="group")
    with pytest.raises(InputError, match="the limit of 1e"):
        as_dataset(data.x * factor, data.y)
