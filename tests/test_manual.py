"""The manual says what the product does."""

import re
import subprocess
from pathlib import Path

import pytest

from foveate.images import read_scene
from foveate.server.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/service.md"])
def test_the_curl_lines_work(page, server, tmp_path):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    for line in re.findall(r"^curl .*@docs/.*", "".join(blocks(page, "sh")), re.MULTILINE):
        command = f"{line.replace('localhost:8000', server.url)} --fail --noproxy '*'"
        subprocess.run(command, shell=True, check=True, cwd=tmp_path, capture_output=True)
    assert read_scene(tmp_path / "rebuilt.png").shape == (224, 224, 3)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}


def test_the_readme_leads_to_every_page():
    readme, *pages = PAGES
    assert [page for page in pages if f"](docs/{page.name})" not in readme.read_text("utf-8")] == []


def test_every_setting_is_listed():
    page = (ROOT / "docs" / "deployment.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []
