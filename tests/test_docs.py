"""Every code block of the README and the docs runs, and every link leads somewhere."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, code) for language, code in found if not languages or language in languages]


def pages_with(*languages):
    chosen = [page for page in PAGES if blocks(page, *languages)]
    return pytest.mark.parametrize("page", chosen, ids=[page.name for page in chosen])


@pytest.fixture
def beside_the_studies(real_data, repositories, tmp_path, monkeypatch):
    """An empty folder but for the public studies, which the loopback server also has."""
    for path in [*real_data.glob("tables/**/*"), *real_data.glob("reference/*")]:
        if not (tmp_path / path.name).exists():
            (tmp_path / path.name).symlink_to(path.resolve())
    for study in real_data.glob("isatab/*"):
        (tmp_path / f"{study.name}_files").symlink_to(study.resolve())
        repositories.publish(study.name, {file.name: file.read_bytes() for file in study.iterdir()})
    monkeypatch.chdir(tmp_path)


@pages_with("python", "sh")
@pytest.mark.usefixtures("beside_the_studies")
def test_python_and_shell_blocks_run_in_order(page):
    names = {"__name__": "__main__"}
    for language, code in blocks(page, "python", "sh"):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            subprocess.run(["bash", "-e", "-c", code], check=True)


@pages_with("r")
@pytest.mark.usefixtures("with_r")
@pytest.mark.usefixtures("beside_the_studies")
def test_r_blocks_run_in_order(page):
    Path("blocks.R").write_text("".join(code for _, code in blocks(page, "r")), encoding="utf-8")
    subprocess.run(["Rscript", "blocks.R"], check=True)


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_no_block_escapes_and_no_link_is_dead(page):
    assert {language for language, _ in blocks(page)} <= {"python", "r", "sh", "json"}
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
