"""What the Docker back end does when its engine or its own process fails, on the stand-in and on a real engine."""

import os
import signal
import subprocess
import sys
import uuid
from contextlib import closing

import docker
import pytest

from pytest_lingtest.errors import SandboxError
from pytest_lingtest.sandbox import container
from tests.support.docker_engine import eventually, stand_in_engine
from tests.support.isolation import REAL_DOCKER
from tests.support.tls_proxy import tls_proxy

PING = "def test_ping(lingtest_client):\n    assert lingtest_client.get('/ping').json() == {'ok': True}\n"
# A signal from outside could not be timed to a step, so the command sends it to itself.
SIGNAL_AFTER = """
import os, signal, sys, docker
from pytest_lingtest.cli.main import main
step, stop = getattr(docker.APIClient, sys.argv[1]), getattr(signal, sys.argv[2])
create = docker.APIClient.create_container
def announce(*arguments, **options):
    print(options["name"], flush=True)
    return (then_stop if step is create else create)(*arguments, **options)
def then_stop(*arguments, **options):
    step(*arguments, **options)
    os.kill(os.getpid(), stop)
setattr(docker.APIClient, sys.argv[1], then_stop)
docker.APIClient.create_container = announce
main(sys.argv[3:])
"""
real_only = pytest.mark.parametrize("client", ["docker"], indirect=True)


@pytest.fixture(params=["stand-in", "docker"])
def client(request, no_docker, monkeypatch):
    """A client of the engine that the back end will use."""
    if request.param == "stand-in":
        request.getfixturevalue("bubblewrap")
        with stand_in_engine() as engine:
            monkeypatch.setenv("DOCKER_HOST", engine.host)
            with closing(docker.from_env()) as client:
                yield client.api
    elif REAL_DOCKER:
        with closing(docker.from_env()) as client:
            yield client.api
    else:
        pytest.skip("set LINGTEST_TEST_DOCKER=1 to use this machine's Docker engine")


@pytest.fixture
def proxy(client, monkeypatch, tmp_path):
    host = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock")
    if not host.startswith("unix://"):
        pytest.skip("the engine is not on a Unix socket")
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):  # requests prefers them to the engine's own authority
        monkeypatch.delenv(name, raising=False)
    with tls_proxy(host.removeprefix("unix://"), tmp_path) as proxy:
        for name, value in proxy.environment.items():
            monkeypatch.setenv(name, value)
        yield proxy


def exists(client, name):
    return any(f"/{name}" in found["Names"] for found in client.containers(all=True))


@pytest.mark.parametrize(
    ("client", "step", "stop"),
    [
        ("stand-in", "create_container", "SIGKILL"),
        ("docker", "create_container", "SIGKILL"),
        ("docker", "attach_socket", "SIGTERM"),
        ("docker", "start", "SIGKILL"),
    ],
    indirect=["client"],
)
def test_a_killed_command_leaves_no_container(client, step, stop, server, tmp_path):
    (tmp_path / "test_it.py").write_text(PING)
    command = ["sandbox", "test_it.py", "--sandbox", "docker", "--base-url", server.url]
    done = subprocess.run(
        [sys.executable, "-c", SIGNAL_AFTER, step, stop, *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == -getattr(signal, stop), done.stderr
    assert done.stdout.startswith("lingtest-sandbox-")
    assert eventually(lambda: not exists(client, done.stdout.strip()))


@real_only
def test_a_run_removes_old_containers_of_ours_that_never_started(client, run, monkeypatch):
    # A label of this test's own, so that the containers of other runs are left alone.
    monkeypatch.setattr(container, "_LABEL", f"lingtest-test-{uuid.uuid4().hex}")
    with closing(docker.from_env()) as builder:
        image = container._image(builder)
    ours, other = (f"lingtest-test-{uuid.uuid4().hex}" for _ in range(2))
    client.create_container(image, "true", name=ours, labels=[container._LABEL])
    client.create_container(image, "true", name=other)
    try:
        run(PING, sandbox="docker")
        assert exists(client, ours)
        monkeypatch.setattr(container, "_ABANDONED_AFTER", "1ms")
        run(PING, sandbox="docker")
        assert (exists(client, ours), exists(client, other)) == (False, True)
    finally:
        client.remove_container(other)


def test_an_engine_is_reached_over_tls(proxy, run, server):
    server.routes["POST /echo"] = lambda seen: seen.json
    code = """
        def test_echo(lingtest_client):
            for size in (1, 5_000, 300_000):
                assert lingtest_client.post("/echo", json={"text": "x" * size}).json() == {"text": "x" * size}
        """
    sandbox_run = run(code, sandbox="docker", sandbox_time=20)
    assert (sandbox_run.report.stopped, sandbox_run.report.count("passed")) == (None, 1)


def test_an_engine_that_goes_away_during_a_run_gets_one_message(proxy, run, server):
    server.routes["GET /ping"] = lambda _: setattr(proxy, "gone", True)
    with pytest.raises(SandboxError, match=r"^the Docker engine failed, or went away.*docker rm -f lingtest-sandbox-"):
        run(PING, sandbox="docker")


@real_only
def test_a_failed_build_shows_what_its_step_printed(client, run, monkeypatch):
    base = container._dockerfile().partition(b"\nRUN")[0]
    monkeypatch.setattr(container, "_dockerfile", lambda: base + b"\nRUN pip install --no-index pytest==0\n")
    with pytest.raises(SandboxError, match="No matching distribution found for pytest==0"):
        run(PING, sandbox="docker")


@real_only
@pytest.mark.parametrize("then", ["fill()", "os.waitpid(os.fork() or fill(), 0)"], ids=["pytest", "a child"])
def test_a_kill_for_memory_names_the_setting(client, run, then):
    code = f"""
        import os

        def fill():
            for _ in range(400):  # memory that no process has mapped, which only the control group counts
                os.write(os.memfd_create("x"), bytes(3 * 2**20))

        def test_fill():
            {then}
        """
    assert "sandbox_memory_mb" in run(code, sandbox="docker", sandbox_memory_mb=200, sandbox_disk_mb=4).report.stopped
