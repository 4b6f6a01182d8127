"""A real `densitas serve` or `densitas worker` process, for tests and benchmarks."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

COMMAND = str(Path(sys.executable).with_name("densitas"))


def until(condition, seconds=60.0, interval=0.02):
    """Wait for `condition()` to be true, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(interval)
    return value


def environment(**settings):
    """This process's variables with only these settings: `api_key` as DENSITAS_API_KEY, and `AWS_REGION` as it is."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("DENSITAS_", "AWS_"))}
    return inherited | {
        name if name.isupper() else f"DENSITAS_{name.upper()}": str(value) for name, value in settings.items()
    }


def command(*arguments, **settings):
    """Run `densitas` to its end, with these settings."""
    return subprocess.run(
        [COMMAND, *map(str, arguments)], env=environment(**settings), capture_output=True, text=True, timeout=120
    )


class Worker:
    """`densitas worker`, in a process group of its own. A context manager; it can also be started again."""

    _arguments = ("worker",)
    _ready = "worker ready"

    def __init__(self, data_dir, *flags, under=(), **settings):
        """`under` is a command that runs it, such as `prlimit` with its flags."""
        self.data_dir, self.flags, self.under, self.settings = Path(data_dir), flags, under, settings
        self.process = None
        self._scratch = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.kill()
        self._scratch.cleanup()

    def start(self):
        """Start it, and return once it says that it is ready."""
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="densitas-test-")
        self._log = Path(self._scratch.name, "log")
        with self._log.open("ab") as log:
            start = log.tell()
            self.process = subprocess.Popen(
                [*self.under, COMMAND, *self._arguments, *map(str, self.flags)],
                env=environment(data_dir=self.data_dir, TMPDIR=self._scratch.name, **self.settings),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

        def announced():
            text = self._log.read_bytes()[start:].decode(errors="replace")
            assert self.process.poll() is None, f"densitas exited:\n{text}"
            return re.search(self._ready, text)

        self._announcement = until(announced, seconds=600)  # a first start compiles the numerical code
        return self

    def stop(self, how=signal.SIGTERM):
        """Signal the supervisor alone, and return its exit code."""
        self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self):
        """SIGKILL every process at once, like a power cut."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def log(self):
        """All that it has logged, over every start."""
        return self._log.read_text(errors="replace")

    def events(self, message):
        """The log's entries with this message."""
        lines = self.log().split("\n")[:-1]
        return [json.loads(line) for line in lines if f'"message":"{message}"' in line]

    def pids(self):
        """The live processes of the group, the supervisor included. Linux only."""
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, _, group = path.read_text().rpartition(")")[2].split()[:3]
                if int(group) == self.process.pid and state != "Z":
                    found.append(int(path.parent.name))
        return found


class Server(Worker):
    """`densitas serve` on a free loopback port, which it keeps when started again. `http` is a client for it."""

    _arguments = ("serve",)
    _ready = r"serving on (http://[^:]+:(\d+))"

    def __init__(self, data_dir, *flags, **settings):
        super().__init__(data_dir, *flags, **{"port": 0, **settings})
        self.http = None

    def __exit__(self, *_):
        if self.http:
            self.http.close()
        super().__exit__()

    def start(self):
        """Start it, and return once it answers."""
        super().start()
        self.url, self.settings["port"] = self._announcement.groups()
        if self.http is None:
            headers = {"Authorization": f"Bearer {key}"} if (key := self.settings.get("api_key")) else {}
            self.http = httpx.Client(base_url=self.url, headers=headers, timeout=150, trust_env=False, verify=False)
        assert self.http.get("/healthz").status_code == 200
        return self

    def unready(self):
        """Why /readyz refuses, or "" if it does not."""
        response = self.http.get("/readyz")
        assert response.status_code in (200, 503), response.text
        return response.json().get("detail", "")

    def submit(self, data, **options):
        """Post rows as JSON, and return the accepted model's id."""
        response = self.http.post("/models", json={"data": getattr(data, "tolist", lambda: data)(), **options})
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def wait(self, model_id):
        """The model, once its fit has ended."""
        return self.http.get(f"/models/{model_id}", headers={"Prefer": "wait=120"}).raise_for_status().json()

    def fit(self, data, **options):
        """Post rows as JSON, and return the ready model."""
        model = self.wait(self.submit(data, **options))
        assert model["status"] == "ready", model
        return model
