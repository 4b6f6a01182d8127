"""The compose file, as docker-compose reads it. Its S3 services run here from their own commands, with no engine."""

import json
import os
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.fits import QUICK, ask, rows
from tests.harness import Server, until
from tests.system.parts import free_ports, program

pytestmark = pytest.mark.system


def services(*flags):
    command = [program("docker-compose"), *flags, "config", "--format=json"]
    text = subprocess.check_output(command, cwd=Path(__file__).parents[2], env=os.environ | {"S3_SECRET": "secret"})
    return json.loads(text)["services"]


def test_compose_runs_one_container_by_default_and_the_cluster_under_a_profile():
    assert list(services()) == ["densitas"]
    cluster = services("--profile=cluster")
    assert {"api", "worker", "postgres", "s3"} <= cluster.keys()
    assert {port["host_ip"] for service in cluster.values() for port in service.get("ports", [])} == {"127.0.0.1"}


def test_seaweedfs_has_no_network_and_is_reached_only_as_s3_with_its_key(tmp_path):
    if os.geteuid():
        pytest.skip("a network namespace needs root")
    cluster, [port] = services("--profile=cluster"), free_ports(1)
    weed, gateway = cluster["seaweedfs"], cluster["s3"]
    assert weed["network_mode"] == "none"
    assert [name for name, service in cluster.items() if "seaweedfs" in service.get("image", "")] == ["seaweedfs"]

    def here(service):
        changes = {"$$": "$", "=/data": "=/tmp", "/socket/": "./", "LISTEN:8333": f"LISTEN:{port},bind=127.0.0.1"}
        words = service["entrypoint"]
        for old, new in changes.items():
            words = [word.replace(old, new) for word in words]
        return [program(words[0]), *words[1:]]

    # As `network_mode: none` does it, with a /tmp of its own for its data and its other sockets.
    prelude = f'{program("ip", "/sbin")} link set lo up && mount -t tmpfs -o size=16g tmpfs /tmp && exec "$@"'
    alone = ["unshare", "--net", "--mount", "sh", "-c", prelude, "sh"]
    keys = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_REGION": "us-east-1", **weed["environment"]}

    def works():
        with suppress(BaseError):
            options = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
            return S3Store("densitas", config=keys, **options).put("probe", b".")

    with ExitStack() as stack, (tmp_path / "log").open("w") as log:
        for command in ([*alone, *here(weed)], here(gateway)):
            variables = {"PATH": os.environ["PATH"], **weed["environment"]}
            process = subprocess.Popen(command, cwd=tmp_path, env=variables, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
        until(works, 90, interval=0.3)
        assert httpx.get(f"{keys['AWS_ENDPOINT_URL']}/densitas/probe", trust_env=False).status_code == 403
        with Server(tmp_path / "data", storage_url="s3://densitas", **keys) as server:
            assert ask(server, server.fit(rows(), **QUICK)["id"]).status_code == 200
