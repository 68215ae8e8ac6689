"""Isolation by a Docker engine, through its Python SDK. Nothing is mounted, so the engine may be anywhere."""

import contextlib
import hashlib
import io
import uuid
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import Any

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import MissingExtraError, SandboxError
from pytest_lingtest.sandbox.session import Channel

_SUPERVISOR_TASKS = 4
_SUPERVISOR_MB = 64


class Docker:
    name = "docker"
    counted_by_cgroup = True

    def __init__(self) -> None:
        try:
            import docker
        except ImportError:
            raise MissingExtraError.of("agent", "the Docker back end") from None
        with _engine_errors("no engine answers", "Install and start Docker, or set DOCKER_HOST."):
            with contextlib.closing(docker.from_env()) as client:
                system = client.version().get("Os")
            if system != "linux":
                raise SandboxError(f"the engine runs {system} containers", remedy="Switch it to Linux containers.")

    @contextlib.contextmanager
    def start(self, arguments: Sequence[str], caps: Settings) -> Iterator[Channel]:
        import docker
        from docker.utils.socket import frames_iter

        # We choose the name, so that the container can be removed even if Ctrl-C comes before the engine's answer.
        name = f"lingtest-sandbox-{uuid.uuid4().hex[:12]}"
        with contextlib.ExitStack() as stack:
            with _engine_errors("Docker could not start the sandbox"):
                client = stack.enter_context(contextlib.closing(docker.from_env()))
                image = _image(client)
                stack.callback(_remove, client, name)
                client.api.create_container(
                    image,
                    ["python", *arguments],
                    name=name,
                    user="65534:65534",
                    hostname="sandbox",
                    stdin_open=True,
                    use_config_proxy=False,  # the SDK would copy the user's proxy URLs, passwords and all
                    host_config=_host_config(client, caps),
                )
                stream = client.api.attach_socket(name, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
                connection = getattr(stream, "_sock", stream)  # on a Unix socket the SDK gives a read-only wrapper
                stack.callback(connection.close)
                stack.callback(stream.close)
                if hasattr(stream, "_response"):  # collected after its stream has closed, it would print an error
                    stack.callback(stream._response.close)
                client.api.start(name)

            def kill() -> None:
                with contextlib.suppress(docker.errors.DockerException, OSError):
                    client.api.kill(name)

            yield Channel((data for _, data in frames_iter(stream, tty=False)), connection.sendall, kill)


@contextlib.contextmanager
def _engine_errors(problem: str, remedy: str | None = None) -> Iterator[None]:
    from docker.errors import DockerException

    try:
        yield
    except (DockerException, OSError) as error:
        raise SandboxError(f"{problem} ({error})", remedy=remedy) from None


def _image(client: Any) -> str:
    """The tag of our image, which is built the first time and whenever its Dockerfile changes."""
    from docker.errors import ImageNotFound

    dockerfile = resources.files("pytest_lingtest.sandbox").joinpath("Dockerfile").read_bytes()
    tag = f"lingtest-sandbox:{hashlib.sha256(dockerfile).hexdigest()[:12]}"
    try:
        client.images.get(tag)
    except ImageNotFound:
        client.images.build(fileobj=io.BytesIO(dockerfile), tag=tag, rm=True, forcerm=True)
    return tag


def _host_config(client: Any, caps: Settings) -> Any:
    memory = f"{caps.sandbox_memory_mb + caps.sandbox_disk_mb + _SUPERVISOR_MB}m"  # files in /tmp count as memory
    return client.api.create_host_config(
        network_mode="none",
        ipc_mode="none",
        read_only=True,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        mem_limit=memory,
        memswap_limit=memory,
        nano_cpus=1_000_000_000,
        pids_limit=caps.sandbox_processes + _SUPERVISOR_TASKS,
        tmpfs={"/tmp": f"size={caps.sandbox_disk_mb}m,mode=1777"},
        log_config={"type": "none"},
        init=False,
        auto_remove=True,
    )


def _remove(client: Any, name: str) -> None:
    from docker.errors import APIError

    with _engine_errors(f"the container {name} could not be removed", f"Run `docker rm -f {name}`."):
        try:
            client.api.remove_container(name, force=True)
        except APIError as error:
            if error.status_code not in (404, 409):  # it is gone, or the engine is already removing it
                raise
