"""What docs/make_api.py writes is current, and says in R what Python's docstrings say."""

import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

import metabo_r
from metabo_r.core.options import SHARED, options_of, with_shared_docs
from metabo_r.r_bridge import in_r_words

ROOT = Path(__file__).parents[1]
STALE = "run docs/make_api.py"


@pytest.fixture(scope="module")
def generator():
    return runpy.run_path(ROOT / "docs/make_api.py")


def test_the_api_page_and_the_r_functions_are_current(generator):
    for file, content in generator["generated"]().items():
        assert (ROOT / file).read_text("utf-8") == content, STALE


@pytest.mark.usefixtures("with_r")
def test_the_help_pages_and_the_namespace_are_current(generator, tmp_path):
    def written(root):
        return {path.name: path.read_bytes() for path in [root / "NAMESPACE", *root.glob("man/*")]}

    shutil.copytree(ROOT / "R", tmp_path / "R")
    for file in ("DESCRIPTION", "NAMESPACE", "pyproject.toml"):
        shutil.copy(ROOT / file, tmp_path)
    subprocess.run(generator["ROXYGENISE"], cwd=tmp_path, check=True, capture_output=True)
    assert written(ROOT) == written(tmp_path), STALE


def test_a_parameter_is_described_once():
    assert options_of("analyze")["trials"].text == options_of("benchmark_models")["trials"].text

    def function(data, *, seed=None):
        """Does it.

        Parameters
        ----------
        data
            Its own words.
        """

    completed = with_shared_docs(with_shared_docs(function)).__doc__
    assert completed.count(SHARED["seed"]) == 1
    assert SHARED["data"] not in completed
    assert options_of("check_design")["data"].text


def test_messages_take_r_words_but_users_text_stays():
    with pytest.raises(metabo_r.InputError) as refused:
        metabo_r.simulate_dataset(polarity=None)
    assert in_r_words(str(refused.value)).endswith("got NULL.")
    said = "None of 'a dict', 'x=True' is a DataFrame. Give target=False or classes=['a]', 'None']."
    assert in_r_words(said) == (
        "None of 'a dict', 'x=True' is a data frame. Give target=FALSE or classes=c('a]', 'None')."
    )
