"""The servers: how each is installed, configured and started, and which of its routes are left out."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

PORT = 8400  # always free, since each server has a network namespace of its own
ORIGIN = f"http://127.0.0.1:{PORT}"
USER = "benchmark"
PASSWORD = "benchmark-password-1"


class Seed(NamedTuple):
    """A request that creates data, and the path at which the data can be read."""

    method: str
    path: str
    body: dict
    read_path: str


@dataclass(frozen=True, kw_only=True)
class Server:
    """Commands run in a new data folder. Paths are relative to `base_path`, except `spec_path`."""

    title: str
    package: str
    version: str
    from_conda: bool = False
    files: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    setup_commands: Sequence[str] = ()
    start_command: str
    ready_path: str = ""  # answers 2xx once the server can be used, if that is later than its first answer
    sign_up: Seed | None = None
    authorization: str = ""  # {token} is the last word that the setup commands print
    base_path: str = ""
    spec_path: str
    excluded: Sequence[str]  # glob patterns for the spec's paths
    seeds: Sequence[Seed]
    listings: Sequence[str] = ()  # requests that list things, besides each GET that has no path parameter


GITEA_INI = f"""\
RUN_MODE = prod

[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL

[security]
INSTALL_LOCK = true

[server]
ROOT_URL = {ORIGIN}/
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {PORT}
OFFLINE_MODE = true
DISABLE_SSH = true

[log]
LEVEL = Warn

; The rest turns off calls to other hosts.
[repository]
DISABLE_MIGRATIONS = true

[mirror]
ENABLED = false

[cron.update_checker]
ENABLED = false

[webhook]
ALLOWED_HOST_LIST = loopback
"""

GITEA = Server(
    title="Gitea",
    package="gitea",
    version="1.25.5",
    from_conda=True,
    files={"custom/conf/app.ini": GITEA_INI},
    environment={"GITEA_WORK_DIR": "{folder}", "USER": "nobody"},
    setup_commands=[
        "gitea migrate",
        f"gitea admin user create --username {USER} --password {PASSWORD} --email {USER}@example.invalid"
        " --admin --must-change-password=false",
        f"gitea admin user generate-access-token --username {USER} --scopes all --raw",
    ],
    start_command="gitea web",
    authorization="token {token}",
    base_path="/api/v1",
    spec_path="/swagger.v1.json",
    excluded=[
        # These can lock the test user out.
        "/admin/users/{username}",
        "/admin/users/{username}/rename",
        # These make the server call other hosts.
        "/admin/cron/*",
        "/repos/migrate",
        "*mirror*",
        "*/hooks/{id}/tests",
    ],
    seeds=[
        Seed("POST", "/orgs", {"username": "existing-org"}, "/orgs/existing-org"),
        Seed("POST", "/user/repos", {"name": "existing", "auto_init": True}, f"/repos/{USER}/existing"),
        Seed("POST", f"/repos/{USER}/existing/issues", {"title": "Existing"}, f"/repos/{USER}/existing/issues/1"),
    ],
    listings=["GET /topics/search?q="],
)

PREFECT = Server(
    title="Prefect",
    package="prefect",
    version="3.9.1",
    environment={
        "PREFECT_HOME": "{folder}",
        "PREFECT_API_URL": f"{ORIGIN}/api",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        "DO_NOT_TRACK": "1",
    },
    # The services would schedule runs and carry out automations.
    start_command=f"prefect server start --no-services --no-ui --host 127.0.0.1 --port {PORT}",
    base_path="/api",
    spec_path="/api/openapi.json",
    excluded=["/collections/views/*"],  # downloads from the internet
    seeds=[
        Seed("POST", "/flows/", {"name": "existing"}, "/flows/name/existing"),
        Seed("POST", "/variables/", {"name": "existing", "value": "1"}, "/variables/name/existing"),
        Seed("POST", "/work_pools/", {"name": "existing", "type": "process"}, "/work_pools/existing"),
    ],
    listings=[
        f"POST /{collection}/filter"
        for collection in (
            *("artifacts", "automations", "block_documents", "block_schemas", "block_types", "concurrency_limits"),
            *("deployments", "flow_runs", "flows", "logs", "saved_searches", "task_runs", "v2/concurrency_limits"),
            *("variables", "work_pools", "work_queues"),
        )
    ],
)

KINTO_INI = f"""\
[app:main]
use = egg:kinto
kinto.cache_backend = kinto.core.cache.memory
kinto.permission_backend = kinto.core.permission.memory
kinto.storage_backend = kinto.core.storage.memory
kinto.userid_hmac_secret = benchmark
kinto.includes = kinto.plugins.accounts
kinto.account_create_principals = system.Everyone
kinto.account_write_principals = account:{USER}
kinto.bucket_create_principals = account:{USER}
multiauth.policies = account
multiauth.policy.account.use = kinto.plugins.accounts.AccountsPolicy

[server:main]
use = egg:waitress#main
listen = 127.0.0.1:{PORT}
"""

KINTO = Server(
    title="Kinto",
    package="kinto",
    version="26.5.0",
    files={"server.ini": KINTO_INI},
    start_command="kinto start --ini server.ini",
    sign_up=Seed("PUT", f"/accounts/{USER}", {"data": {"password": PASSWORD}}, f"/accounts/{USER}"),
    authorization="Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode(),
    base_path="/v1",
    spec_path="/v1/__api__",
    excluded=["/accounts*", "/__user_data__*"],  # can lock the test user out
    seeds=[
        Seed("PUT", path, {}, path)
        for path in (
            "/buckets/existing",
            "/buckets/existing/collections/a",
            "/buckets/existing/collections/a/records/b",
        )
    ],
)

JUPYTER = Server(
    title="Jupyter Server",
    package="jupyter-server",
    version="2.21.1",
    files={"contents/.keep": ""},
    start_command=(
        f"jupyter-server --no-browser --ip=127.0.0.1 --port={PORT} --ServerApp.port_retries=0"
        f" --IdentityProvider.token={PASSWORD} --ServerApp.root_dir=contents"
        " --FileContentsManager.delete_to_trash=False"
        # No request may run code or stop the server.
        " --KernelSpecManager.allowed_kernelspecs=none --KernelSpecManager.ensure_native_kernel=False"
        " --ServerApp.terminals_enabled=False --ServerApp.quit_button=False"
    ),
    authorization=f"token {PASSWORD}",
    spec_path="/api/spec.yaml",
    excluded=["/api/kernels", "/api/kernels/*", "/api/sessions*", "/api/terminals*"],  # start processes
    seeds=[
        Seed("PUT", "/api/contents/existing", {"type": "directory"}, "/api/contents/existing"),
        Seed("PUT", "/api/contents/a.txt", {"type": "file", "format": "text", "content": "a"}, "/api/contents/a.txt"),
    ],
    listings=["GET /api/contents"],
)

NAMESPACE = "/api/v1/namespaces/default"
WORKFLOW = {"workflowType": {"name": "existing"}, "taskQueue": {"name": "existing"}}
SCHEDULE = {"spec": {}, "action": {"startWorkflow": {"workflowId": "scheduled", **WORKFLOW}}}

TEMPORAL = Server(
    title="Temporal CLI",
    package="temporalio-cli",
    version="1.7.0",
    from_conda=True,
    start_command=f"temporal server start-dev --headless --ip 127.0.0.1 --http-port {PORT} --log-level error",
    ready_path=f"{NAMESPACE}/workflows",
    spec_path="/openapi.yaml",
    excluded=["/[!a]*"],  # the spec has each operation twice, with and without /api/v1
    seeds=[
        Seed("POST", path, body, path)
        for path, body in (
            (f"{NAMESPACE}/workflows/existing", WORKFLOW),
            (f"{NAMESPACE}/schedules/existing", {"requestId": "existing", "schedule": SCHEDULE}),
        )
    ],
    listings=[f"GET {NAMESPACE}/workflows", f"GET {NAMESPACE}/schedules"],
)

# The API cannot create a DAG, and most of its operations need one.
AIRFLOW_DAG = """\
from airflow.sdk import DAG, Asset, BaseOperator

with DAG("existing", schedule="@daily", is_paused_upon_creation=False):
    BaseOperator(task_id="existing", outlets=[Asset("existing")])
"""

AIRFLOW = Server(
    title="Airflow",
    package="apache-airflow",
    version="3.3.2",
    files={"dags/existing.py": AIRFLOW_DAG},
    environment={
        "AIRFLOW_HOME": "{folder}",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "True",  # a request needs no token
    },
    setup_commands=["airflow db migrate", "airflow dags reserialize"],
    # There is no scheduler, so no task runs.
    start_command=f"airflow api-server --host 127.0.0.1 --port {PORT} --workers 1",
    spec_path="/openapi.json",
    excluded=["/api/v2/auth/logout"],  # revokes the caller's token
    seeds=[
        Seed("POST", f"/api/v2/{collection}", body, f"/api/v2/{collection}/existing")
        for collection, body in (
            ("variables", {"key": "existing", "value": "1"}),
            ("connections", {"connection_id": "existing", "conn_type": "generic"}),
            ("pools", {"name": "existing", "slots": 1}),
            ("dags/existing/dagRuns", {"dag_run_id": "existing", "logical_date": None}),
        )
    ],
    listings=["GET /api/v2/dags/~/dagRuns"],
)

SERVERS = {
    "gitea": GITEA,
    "prefect": PREFECT,
    "kinto": KINTO,
    "jupyter": JUPYTER,
    "temporal": TEMPORAL,
    "airflow": AIRFLOW,
}
