"""The Docker back end's calls, made by the real SDK to a stand-in engine."""

import io
import json
import tarfile

import pytest

from pytest_lingtest.errors import SandboxError
from pytest_lingtest.sandbox.gateway import Gateway
from tests.support.docker_engine import stand_in_engine

PING = "def test_ping(lingtest_client):\n    assert lingtest_client.get('/ping').json() == {'ok': True}\n"


@pytest.fixture
def engine(bubblewrap, no_docker, monkeypatch):
    with stand_in_engine() as engine:
        monkeypatch.setenv("DOCKER_HOST", engine.host)
        yield engine


def test_a_run_builds_the_image_confines_the_container_and_removes_it(engine, run, monkeypatch, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"proxies": {"default": {"httpProxy": "http://u:pw@p.invalid"}}}))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))

    sandbox_run = run(PING, sandbox="docker", sandbox_memory_mb=300, sandbox_disk_mb=8, sandbox_processes=10)

    assert sandbox_run.report.count("passed") == 1
    assert engine.calls[-4:] == ["create", "attach", "start", "remove"]
    assert engine.containers == {}
    (config,) = engine.created
    with tarfile.open(fileobj=io.BytesIO(engine.images[config["Image"]])) as context:
        dockerfile = context.extractfile("Dockerfile").read().decode()
    assert all(f" {package}==" in dockerfile for package in ("pytest", "httpx", "requests", "allure-pytest"))
    assert (config["User"], config["StdinOnce"]) == ("65534:65534", True)
    assert not config.keys() & {"Env", "Volumes"}
    assert config["HostConfig"] == {
        "NetworkMode": "none",
        "IpcMode": "none",
        "ReadonlyRootfs": True,
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "Memory": (300 + 8 + 64) * 2**20,
        "MemorySwap": (300 + 8 + 64) * 2**20,
        "NanoCpus": 10**9,
        "PidsLimit": 14,
        "Tmpfs": {"/tmp": "size=8m,mode=1777"},
        "LogConfig": {"Type": "none", "Config": {}},
        "Init": False,
        "AutoRemove": True,
    }


def test_ctrl_c_removes_the_container(engine, run, monkeypatch):
    def interrupt(*_):
        assert len(engine.containers) == 1
        raise KeyboardInterrupt

    monkeypatch.setattr(Gateway, "note", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(PING, sandbox="docker")
    assert engine.containers == {}


def test_the_host_kills_a_container_that_outlives_its_deadline(engine, run, monkeypatch):
    monkeypatch.setattr("pytest_lingtest.sandbox.session._GRACE_S", -29.8)
    sandbox_run = run("import time\ntime.sleep(8)\n", sandbox="docker", sandbox_time=30)
    assert ("sandbox_time" in sandbox_run.report.stopped, engine.calls[-2:]) == (True, ["kill", "remove"])


def test_an_engine_that_fails_gets_one_message_and_keeps_nothing_but_the_image(engine, run, monkeypatch, tmp_path):
    engine.failing.add("start")
    monkeypatch.setenv("PATH", str(tmp_path))  # no bwrap, so Docker is chosen
    for _ in range(2):
        with pytest.raises(SandboxError, match=r"could not start the sandbox.*out of order"):
            run(PING)
    assert (engine.containers, engine.calls.count("build")) == ({}, 1)


def test_an_engine_for_windows_containers_is_refused(engine, run):
    engine.system = "windows"
    with pytest.raises(SandboxError, match="Switch it to Linux containers"):
        run(PING, sandbox="docker")
