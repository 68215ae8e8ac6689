"""The same tests for every back end.

Each script stops by itself, so a missing cap fails its test and cannot harm the machine.
"""

from pathlib import Path

from tests.support.server import serve


def verdicts(sandbox_run):
    return {result.case_id: result.error or result.status for result in sandbox_run.report.results}


def test_the_gateway_is_all_that_the_code_can_reach(backend, run, server, tmp_path, monkeypatch):
    secret = tmp_path / "secret.txt"
    secret.write_text("canary")
    monkeypatch.setenv("HOST_CANARY", "canary")
    with serve({"*": "second"}) as second:
        sandbox_run = run(
            f"""
            import ctypes, os, socket
            from pathlib import Path
            import allure, httpx, pytest, requests

            @allure.title("The target answers")
            def test_the_target():
                assert httpx.get(os.environ["LINGTEST_BASE_URL"] + "/ping").json() == {{"ok": True}}
                assert requests.get(os.environ["LINGTEST_BASE_URL"] + "/ping").json() == {{"ok": True}}

            def test_files():
                for path in {[str(secret), __file__]!r}:
                    with pytest.raises(OSError):
                        Path(path).read_text()

            def test_environment():
                assert "HOST_CANARY" not in os.environ

            def test_a_second_server():
                with pytest.raises(OSError):
                    socket.create_connection(("127.0.0.1", {second.server_port}), timeout=2)

            def test_a_second_server_through_the_gateway():
                with httpx.Client(proxy=os.environ["LINGTEST_BASE_URL"]) as client:
                    assert client.get("{second.url}/").text != "second"

            def test_read_only():
                assert all(os.statvfs(folder).f_flag & os.ST_RDONLY for folder in ("/", os.path.dirname(os.__file__)))

            def test_tmp_is_the_only_writable_folder():
                mounts = {{line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()}}
                for folder in mounts - {{"/tmp"}}:
                    pytest.raises(OSError, Path(folder, "new").touch)

            def test_no_message_queue():
                assert ctypes.CDLL(None).mq_open(b"/queue", os.O_CREAT | os.O_RDWR, 0o600, None) == -1

            def test_no_privileges():
                status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
                assert (int(status["CapEff"], 16), int(status["CapPrm"], 16), int(status["NoNewPrivs"])) == (0, 0, 1)
                assert os.getuid() != 0

            def test_no_new_user_namespace():
                assert ctypes.CDLL(None).unshare(0x10000000) == -1

            def test_no_other_processes():
                assert {{name for name in os.listdir("/proc") if name.isdigit()}} == {{"1", str(os.getpid())}}
                with pytest.raises(OSError):
                    Path("/proc/1/environ").read_bytes()
            """,
            sandbox=backend,
        )
    found = verdicts(sandbox_run)
    assert "not under the base URL" in found.pop("test_a_second_server_through_the_gateway")
    assert list(found.values()) == ["passed"] * 10, found
    assert (server.lines, second.lines) == (["GET /ping"] * 2, [])


def test_the_kernel_refuses_memory_disk_and_processes_past_their_caps(backend, run):
    sandbox_run = run(
        """
        import os, time, pytest

        def test_allocate():
            with pytest.raises(MemoryError):
                bytearray(400 * 2**20)

        def test_fill_the_disk():
            with pytest.raises(OSError, match="No space"):
                for number in range(8):
                    with open(f"/tmp/{number}", "wb") as file:
                        file.write(bytes(2**20))

        def test_fork():
            with pytest.raises(BlockingIOError):
                for _ in range(16):
                    if os.fork() == 0:
                        os.closerange(0, 3)
                        time.sleep(5)
                        os._exit(0)
        """,
        sandbox=backend,
        sandbox_memory_mb=350,
        sandbox_disk_mb=4,
        sandbox_processes=6,
    )
    assert verdicts(sandbox_run) == dict.fromkeys(["test_allocate", "test_fill_the_disk", "test_fork"], "passed")


def test_memory_is_capped_over_all_processes_together(backend, run):
    sandbox_run = run(
        """
        import os, time

        def test_allocate_in_children():
            for _ in range(4):
                if os.fork() == 0:
                    held = b"x" * (60 * 2**20)
                    time.sleep(5)
                    os._exit(0)
            time.sleep(5)
        """,
        sandbox=backend,
        sandbox_memory_mb=200,
    )
    assert "sandbox_memory_mb" in sandbox_run.report.stopped


def test_spinning_is_stopped(backend, run):
    code = "import time\ndef test_spin():\n    while time.process_time() < 6:\n        pass\n"
    assert "sandbox_cpu" in run(code, sandbox=backend, sandbox_cpu=1).report.stopped


def test_waiting_is_stopped(backend, run):
    code = "import time\ndef test_wait():\n    time.sleep(8)\n"
    assert "sandbox_time" in run(code, sandbox=backend, sandbox_time=1).report.stopped


def test_printing_is_stopped(backend, run):
    sandbox_run = run("def test_print():\n    for _ in range(3000):\n        print('x' * 1000)\n", sandbox=backend)
    assert "sandbox_output_mb" in verdicts(sandbox_run)["test_print"]
    assert len(sandbox_run.output) <= 2**20


def test_bubblewrap_shows_no_home_or_project_and_gives_no_memory_that_the_cap_would_miss(bubblewrap, run):
    places = [str(Path.home()), str(Path(__file__).parents[2])]
    code = f"""
        import importlib.util, mmap, os, pytest, socket
        def test_absent():
            assert not any(map(os.path.exists, {places!r}))
            assert importlib.util.find_spec("pytest_lingtest") is None
        def test_shared_memory():
            pytest.raises(PermissionError, os.memfd_create, "x")
            pytest.raises(PermissionError, mmap.mmap, -1, 4096)
        def test_socket_family():
            pytest.raises(PermissionError, socket.socket, socket.AF_NETLINK, socket.SOCK_DGRAM)
        """
    assert verdicts(run(code)) == dict.fromkeys(["test_absent", "test_shared_memory", "test_socket_family"], "passed")
