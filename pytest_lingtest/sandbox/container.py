"""Isolation by a Docker engine, through its Python SDK. Nothing is mounted, so the engine may be anywhere."""

import contextlib
import hashlib
import io
import logging
import re
import uuid
from collections.abc import Iterator, Sequence
from http.client import HTTPException
from importlib import resources
from typing import Any

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import MissingExtraError, SandboxError
from pytest_lingtest.sandbox.attachment import Attachment
from pytest_lingtest.sandbox.reaper import reaped
from pytest_lingtest.sandbox.session import Channel

_SUPERVISOR_TASKS = 4
_SUPERVISOR_MB = 64
_LABEL = "lingtest-sandbox"
_ABANDONED_AFTER = "10m"
_BUILD_LINES_SHOWN = 12
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# what `docker info` calls a limit: the setting that rests on it
_NEEDED_LIMITS = {"MemoryLimit": "sandbox_memory_mb", "PidsLimit": "sandbox_processes"}

# With no logging configured, Python prints a warning on standard error, which suits every face.
_log = logging.getLogger(__name__)


class Docker:
    name = "docker"
    counted_by_cgroup = True

    def __init__(self) -> None:
        try:
            import docker
        except ImportError:
            raise MissingExtraError.of("agent", "the Docker back end") from None
        with (
            _engine_errors("no engine answers", "Install and start Docker, or set DOCKER_HOST."),
            contextlib.closing(docker.from_env()) as client,
        ):
            engine = client.info()
        _check_engine(engine)
        # A rootless engine often lacks this limit, and then refuses it. The supervisor keeps `sandbox_cpu` without it.
        self._limits_cpu = bool(engine.get("CpuCfsQuota"))

    @contextlib.contextmanager
    def start(self, arguments: Sequence[str], caps: Settings) -> Iterator[Channel]:
        import docker

        # We choose the name, so that the container can be removed even if the engine's answer never reaches us.
        name = f"lingtest-sandbox-{uuid.uuid4().hex[:12]}"
        with contextlib.ExitStack() as stack:
            with _engine_errors("Docker could not start the sandbox", "Check the engine with `docker info`."):
                client = stack.enter_context(contextlib.closing(docker.from_env()))
                image = _image(client)
                _remove_abandoned(client)
                stack.enter_context(reaped(name))
                stack.callback(_remove, client, name)
                created = client.api.create_container(
                    image,
                    ["python", *arguments],
                    name=name,
                    labels=[_LABEL],
                    user="65534:65534",
                    hostname="sandbox",
                    stdin_open=True,
                    use_config_proxy=False,  # the SDK would copy the user's proxy URLs, passwords and all
                    host_config=_host_config(client, caps, limits_cpu=self._limits_cpu),
                )
                for warning in created.get("Warnings") or ():  # such as a limit on swap that it dropped
                    _log.warning("Docker warns: %s", warning)
                stream = client.api.attach_socket(name, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
                attachment = stack.enter_context(contextlib.closing(Attachment(stream)))
                client.api.start(name)
            # Hanging up needs no answer from the engine. The container is removed as the context ends.
            yield Channel(attachment.output(), attachment.send, attachment.hang_up)


def _check_engine(engine: dict[str, Any]) -> None:
    if (system := engine.get("OSType")) != "linux":
        raise SandboxError(f"the engine runs {system} containers", remedy="Switch it to Linux containers.")
    # With no cgroup driver, an engine accepts every limit and applies none.
    has_cgroups = engine.get("CgroupDriver") != "none"
    if ignored := [setting for limit, setting in _NEEDED_LIMITS.items() if not (has_cgroups and engine.get(limit))]:
        remedy = "Give it the memory and pids cgroup controllers; rootless Docker needs cgroup v2 and systemd for that."
        raise SandboxError(f"the engine cannot enforce {' or '.join(ignored)}", remedy=remedy)


@contextlib.contextmanager
def _engine_errors(problem: str, remedy: str) -> Iterator[None]:
    from docker.errors import APIError, DockerException, StreamParseError
    from urllib3.exceptions import HTTPError

    # The SDK lets the errors of the layers below it through, most of all while it streams.
    kinds = (DockerException, StreamParseError, HTTPError, HTTPException, OSError)
    try:
        yield
    except kinds as error:
        cause: BaseException = error
        while not isinstance(cause, APIError) and isinstance(cause.__context__, kinds):
            cause = cause.__context__
        reason = getattr(cause, "explanation", None) or getattr(cause, "strerror", None) or cause
        raise SandboxError(f"{problem} ({reason})", remedy=remedy) from None


def _dockerfile() -> bytes:
    return resources.files("pytest_lingtest.sandbox").joinpath("Dockerfile").read_bytes()


def _image(client: Any) -> str:
    """The tag of our image, which is built the first time and whenever its Dockerfile changes."""
    from docker.errors import ImageNotFound

    dockerfile = _dockerfile()
    tag = f"lingtest-sandbox:{hashlib.sha256(dockerfile).hexdigest()[:12]}"
    with contextlib.suppress(ImageNotFound):
        client.images.get(tag)
        return tag
    _log.warning("Building the Docker image %s. This is done once, and can take a few minutes.", tag)
    printed = ""
    for event in client.api.build(fileobj=io.BytesIO(dockerfile), tag=tag, rm=True, forcerm=True, decode=True):
        printed += event.get("stream", "")
        if "error" in event:
            raise _build_error(printed + "\n" + event["error"])
    return tag


def _build_error(printed: str) -> SandboxError:
    """The engine's own error has only the exit code of the step, whose output says what went wrong."""
    lines = [line for line in _COLOUR.sub("", printed).splitlines() if line.strip()]
    shown = "".join(f"\n  {line}" for line in lines[-_BUILD_LINES_SHOWN:])
    return SandboxError(f"the sandbox's image, which needs the network once, could not be built:{shown}")


def _host_config(client: Any, caps: Settings, *, limits_cpu: bool) -> Any:
    memory = f"{caps.sandbox_memory_mb + caps.sandbox_disk_mb + _SUPERVISOR_MB}m"  # files in /tmp count as memory
    return client.api.create_host_config(
        network_mode="none",
        ipc_mode="none",
        read_only=True,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        mem_limit=memory,
        memswap_limit=memory,
        nano_cpus=1_000_000_000 if limits_cpu else None,
        pids_limit=caps.sandbox_processes + _SUPERVISOR_TASKS,
        tmpfs={"/tmp": f"size={caps.sandbox_disk_mb}m,mode=1777", "/dev/mqueue": "ro"},
        log_config={"type": "none"},
        init=False,
        auto_remove=True,
    )


def _remove(client: Any, name: str) -> None:
    from docker.errors import APIError

    remedy = f"When it works again, run `docker rm -f {name}` if that container is still there."
    with _engine_errors("the Docker engine failed, or went away", remedy):
        try:
            client.api.remove_container(name, force=True)
        except APIError as error:
            if error.status_code not in (404, 409):  # it is gone, or the engine is already removing it
                raise


def _remove_abandoned(client: Any) -> None:
    """Containers that are left when the reaper dies too, as with a whole CI job. None that runs is pruned."""
    from docker.errors import APIError

    with contextlib.suppress(APIError):  # the engine takes one such request at a time
        client.api.prune_containers({"label": _LABEL, "until": _ABANDONED_AFTER})
