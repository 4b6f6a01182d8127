"""One walk through the console in Firefox.

Playwright cannot drive Debian's build, so this speaks WebDriver BiDi, the standard protocol, to it directly.
"""

import itertools
import json
import shutil
import subprocess

import pytest
from websockets.sync.client import connect

from tests.harness import until
from tests.service.console.helpers import rides

pytestmark = pytest.mark.system

OFFLINE = {"network.dns.disabled": True}  # so that Firefox itself calls nobody


class Tab:
    """Firefox's one tab. Each step waits for the element that its CSS selector names."""

    def __init__(self, socket):
        self.socket, self.ids, self.errors = socket, itertools.count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.getTree")["contexts"][0]["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(timeout=60)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def evaluate(self, expression):
        outcome = self.send(
            "script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=False
        )
        assert outcome["type"] == "success", outcome
        return outcome["result"]

    def find(self, selector, text=""):
        matches = f"[...document.querySelectorAll({json.dumps(selector)})]"
        expression = f"{matches}.find(node => node.textContent.includes({json.dumps(text)}))"
        shared_id = until(lambda: self.evaluate(expression).get("sharedId"), interval=0.1)
        return expression, {"sharedId": shared_id}

    def click(self, selector, text=""):
        self.evaluate(f"{self.find(selector, text)[0]}.click()")

    def choose_file(self, selector, path):
        self.send("input.setFiles", context=self.context, element=self.find(selector)[1], files=[str(path)])


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "this test needs Firefox on the PATH"
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text("".join(f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in OFFLINE.items()))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            announcement = profile / "WebDriverBiDiServer.json"
            port = json.loads(until(lambda: announcement.exists() and announcement.read_text()))["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


def test_a_file_is_previewed_fitted_plotted_asked_and_checked(firefox, server, tmp_path):
    rides(100).to_csv(path := tmp_path / "in-firefox.csv", index=False)
    firefox.send("browsingContext.navigate", context=firefox.context, url=server.url, wait="complete")
    firefox.choose_file("#new input", path)
    firefox.find("#columns td", "2 levels: card, cash")
    firefox.click("#draft .primary")
    firefox.find("#plot img")
    firefox.find("#methods td", "%")
    firefox.find("#models [aria-current]", "in-firefox.csv")
    firefox.click("#ask button", "Draw a row")
    firefox.find("#answer th", "Log-density")
    firefox.choose_file("#check input[type=file]", path)
    firefox.find("#check .verdict", "of 100 rows flagged")
    firefox.click("#check button", "Fill blanks")
    firefox.find("#check mark")
    assert firefox.errors == []
