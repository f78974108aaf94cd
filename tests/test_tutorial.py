import json
from pathlib import Path

import altair as alt

NOTEBOOK = Path(__file__).parents[1] / "docs" / "tutorial.ipynb"


def test_the_tutorial_runs_and_shows_what_its_text_says(tmp_path, monkeypatch):
    cells = [c for c in json.loads(NOTEBOOK.read_bytes())["cells"] if c["cell_type"] == "code"]
    assert all(cell["outputs"] for cell in cells)
    monkeypatch.chdir(tmp_path)
    names = {}
    with alt.renderers.enable():  # restores the renderer that the notebook changes
        for cell in cells:
            exec("".join(cell["source"]), names)
    assert names["truth"]["signal"][list(names["result"].recommended.panel)].sum() >= 3
    assert (tmp_path / "report.html").is_file()
