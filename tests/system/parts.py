"""Real Postgres and S3 servers on loopback, each in a folder of its own."""

import http.client
import os
import shutil
import socket
import subprocess
import threading
import time
import uuid
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psycopg
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.harness import until


def program(name, *folders):
    """A missing program fails the test: skipping it would hide that nothing was checked."""
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    assert path, f"the system tests need {name} on PATH; .ci/run shows how to install it"
    return path


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


class Postgres:
    def __init__(self, folder):
        self._folder, [self._port] = folder, free_ports(1)
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self._control("init", "--options=--auth=trust --username=postgres --encoding=UTF8 --no-sync")

    def start(self):
        self._control("start", "--log=log", f"--options=-h 127.0.0.1 -p {self._port} -k ''")

    def crash(self):
        self._control("stop", "--mode=immediate")

    def new_database(self, folder=None):
        """The URL of an empty database. If a `folder` is given, its tables are kept there."""
        server, name = f"postgresql://postgres@127.0.0.1:{self._port}", f"test_{uuid.uuid4().hex}"
        with psycopg.connect(server, autocommit=True) as connection:
            if folder:
                shutil.chown(folder, self._user or os.geteuid())
                connection.execute(f"CREATE TABLESPACE {name} LOCATION '{folder}'")
            connection.execute(f"CREATE DATABASE {name}" + (f" TABLESPACE {name}" if folder else ""))
        return f"{server}/{name}"

    def _control(self, *arguments):
        pg_ctl = program("pg_ctl", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        subprocess.run([pg_ctl, "--silent", "--pgdata=data", *arguments], cwd=self._folder, user=self._user, check=True)


class S3:
    """SeaweedFS, which makes a bucket on its first write. `settings` point a densitas at it, with explicit keys."""

    def __init__(self, folder):
        self._folder = folder
        services = ["master", "volume", "filer", "s3"]
        flags = [f"{service}.port{kind}" for service in services for kind in ("", ".grpc")]
        self._ports = dict(zip(flags, free_ports(len(flags)), strict=True))
        self.port = self._ports["s3.port"]
        self.settings = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "test-access",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_REGION": "us-east-1",
        }

    def start(self):
        command = [program("weed"), "server", "-s3", "-dir=.", "-s3.port.iceberg=0"]
        command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=256"]
        command += [f"-{service}.localSocket={service}.sock" for service in ("filer", "s3")]
        command += [f"-{flag}={port}" for flag, port in self._ports.items()]
        with (self._folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, cwd=self._folder, env=self.settings, stdout=log, stderr=log)
        until(self._works, 90, interval=0.3)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def store(self, url):
        options = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
        return S3Store.from_url(url, config=self.settings, **options)

    def _works(self):
        assert self.process.poll() is None, (self._folder / "log").read_text()
        with suppress(BaseError):
            self.store("s3://models/probe").put("probe", b".")
            return self.store("s3://models/probe").get("probe").bytes() == b"."


class Proxy(ThreadingHTTPServer):
    """Passes HTTP to a port on loopback. It gives 501 where `refuses(method, path)`, and can read uploads slowly."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Forward)
        self.target, self.refuses, self.upload_seconds = port, lambda method, path: False, 0
        self.settings = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server_port}"}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Forward(BaseHTTPRequestHandler):
    def forward(self):
        size, body = int(self.headers.get("Content-Length", 0)), b""
        while len(body) < size:
            body += (chunk := self.rfile.read(min(size - len(body), 2**18)))
            time.sleep(self.server.upload_seconds * len(chunk) / size)
            assert chunk, "the upload was given up"
        if self.server.refuses(self.command, self.path):
            return self.send_error(501)
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.target)) as connection:
            connection.request(self.command, self.path, body, dict(self.headers))
            response = connection.getresponse()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.read())

    do_GET = do_PUT = do_POST = do_DELETE = forward

    def log_message(self, *_):
        pass
