import re
import tempfile

import pytest

from metabo_r import InputError, load_result, simulate_dataset
from metabo_r.core.rescue import rescuing


@pytest.mark.parametrize("home_is_usable", [True, False])
@pytest.mark.parametrize("error", [InputError, ZeroDivisionError])
def test_the_error_names_a_private_copy(tmp_path, monkeypatch, home_is_usable, error):
    home, temporary = tmp_path / "home", tmp_path / "temporary"
    temporary.mkdir()
    if not home_is_usable:
        home.touch()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    data = simulate_dataset(subjects=5, features=5, signals=1, seed=1)
    with pytest.raises(error, match=re.compile("No room.*is kept in", re.S)), rescuing(data):
        raise error("No room.")
    (path,) = (home if home_is_usable else temporary).rglob("*.zip")
    assert load_result(path).x.equals(data.x)
    assert path.parent.stat().st_mode & 0o077 == 0
