"""The examples in the README and the docs run as they are written, page by page, against a live server."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.harness import COMMAND, Server, environment

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh|bash)\n(.*?)^```", re.MULTILINE | re.DOTALL)
ADDRESS = re.compile(r"(localhost|127\.0\.0\.1):8000")
ELSEWHERE = re.compile(r"\w://(?!(localhost|127\.0\.0\.1):8000)")
USES_DENSITAS = re.compile(r"\b(curl|densitas) ")
SETS_UP = re.compile(r"\b(make|pip|docker|git|densitas (serve|worker)|benchmarks)\b")
# A refused request fails the test. Every variable is handed on to the page's next block.
SHELL = (
    'set -aeo pipefail\ncurl() {{ command curl --silent --show-error --fail-with-body "$@"; }}\n{}\nenv -0 > .variables'
)


def examples(page):
    return [
        (language, code)
        for language, code in BLOCK.findall(page.read_text(encoding="utf-8"))
        if not ELSEWHERE.search(code)
        and (language == "python" or (USES_DENSITAS.search(code) and not SETS_UP.search(code)))
    ]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if examples(page)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.mark.system
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_of_a_page_run(page, server, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DENSITAS_URL", server.url)
    variables = environment(url=server.url, PATH=f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for language, written in examples(page):
        code = ADDRESS.sub(server.url.removeprefix("http://"), written)
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
            continue
        shell = ["bash", "-c", SHELL.format(code)]
        done = subprocess.run(shell, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
        assert done.returncode == 0, f"{written}\n{(done.stdout[-2000:] + done.stderr).decode(errors='replace')}"
        variables = dict(entry.split("=", 1) for entry in Path(".variables").read_text().split("\0") if entry)
