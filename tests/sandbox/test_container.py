"""The Docker back end's calls, made by the real SDK to a stand-in engine."""

import io
import json
import tarfile

import pytest

from pytest_lingtest.errors import SandboxError
from pytest_lingtest.sandbox.gateway import Gateway
from tests.support.docker_engine import Container, eventually, stand_in_engine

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
        "Tmpfs": {"/tmp": "size=8m,mode=1777", "/dev/mqueue": "ro"},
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
    assert ("sandbox_time" in sandbox_run.report.stopped, engine.containers) == (True, {})


def test_an_engine_that_fails_gets_one_message_and_keeps_nothing_but_the_image(
    engine, run, monkeypatch, tmp_path, caplog
):
    engine.failing.add("start")
    monkeypatch.setenv("PATH", str(tmp_path))  # no bwrap, so Docker is chosen
    for _ in range(2):
        with pytest.raises(SandboxError, match=r"could not start the sandbox.*out of order"):
            run(PING)
    assert (engine.containers, engine.calls.count("build")) == ({}, 1)
    assert caplog.text.count("Building the Docker image lingtest-sandbox:") == 1


@pytest.mark.parametrize(
    ("info", "said"),
    [
        ({"OSType": "windows"}, "Switch it to Linux containers"),
        ({"CgroupDriver": "none"}, "cannot enforce sandbox_memory_mb or sandbox_processes. .* rootless"),
        ({"PidsLimit": False}, "cannot enforce sandbox_processes"),
    ],
)
def test_an_engine_that_cannot_confine_the_code_is_refused(engine, run, info, said):
    engine.info |= info
    with pytest.raises(SandboxError, match=said):
        run(PING, sandbox="docker")
    assert engine.created == []


def test_an_engine_without_limits_on_cpu_and_swap_is_used_and_its_warning_shown(engine, run, caplog):
    engine.info["CpuCfsQuota"], engine.warnings = False, ["swap is not limited"]
    assert run(PING, sandbox="docker").report.count("passed") == 1
    assert "NanoCpus" not in engine.created[0]["HostConfig"]
    assert "Docker warns: swap is not limited" in caplog.text


@pytest.mark.parametrize(
    ("last", "said"),
    [
        ({"error": "exit code 1"}, r"could not be built:\n  ERROR: no such package\n  exit code 1$"),
        (None, r"^Docker could not start the sandbox \(.*\). Check the engine"),
    ],
    ids=["a step fails", "the engine goes away"],
)
def test_a_build_that_fails_says_why(engine, run, last, said):
    engine.build_events = [{"stream": "\x1b[91mERROR: no such package\n\x1b[0m"}, last]
    with pytest.raises(SandboxError, match=said):
        run(PING, sandbox="docker")
    assert engine.created == []


def test_a_container_that_is_created_after_ctrl_c_is_removed_too(engine, run, monkeypatch):
    late = []

    def interrupt(*arguments, **options):
        late.append(options["name"])
        raise KeyboardInterrupt

    monkeypatch.setattr("docker.APIClient.create_container", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(PING, sandbox="docker")
    assert eventually(lambda: engine.calls.count("remove") >= 2)  # ours, and the reaper's first
    engine.containers[late[0]] = Container({})
    assert eventually(lambda: not engine.containers)
