"""The tools that work from a spec alone and leave no file."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal
from urllib.parse import urljoin

from pydantic import BaseModel

from pytest_lingtest.ai.operations import describe_operation
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.http.address import Address
from pytest_lingtest.mcp import results
from pytest_lingtest.mcp.arguments import BaseUrl, ClientOptions, IncludeMutating, RetryingClientOptions, described
from pytest_lingtest.mcp.bounds import origin
from pytest_lingtest.mcp.results import PagedResult, first_few, non_empty, paged
from pytest_lingtest.mcp.session import LoadedSpec, Session
from pytest_lingtest.mcp.tool import Result, tool
from pytest_lingtest.report.explanation import render_json
from pytest_lingtest.report.text import one_line
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.diff.rules import LEVELS
from pytest_lingtest.spec.sources import display_name, is_url
from pytest_lingtest.text.access import access_policy
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.wording import clip
from pytest_lingtest.workflows.call import CallResult, call, check_response, find_operation, find_operations, step_for
from pytest_lingtest.workflows.diff import diff
from pytest_lingtest.workflows.generate import explain
from pytest_lingtest.workflows.health import check_health, health_steps
from pytest_lingtest.workflows.hooks import open_spec
from pytest_lingtest.workflows.run_spec import run_spec

_MAX_WITH_DETAILS = 5
_OVERVIEW = ("operation", "effect", "evidence", "skip")
Source = Annotated[str, described("A file, a URL, or REVISION:PATH in git.")]
Page = Annotated[int, described("The page to return.", ge=1)]
Method = Annotated[str, described("Such as GET.")]
EndpointPath = Annotated[str, described("A template such as /users/{id}, or a path such as /users/7.")]


class Endpoint(BaseModel, extra="forbid"):
    method: str = "GET"
    path: str


@dataclass(frozen=True, repr=False)
class EndpointRequest:
    method: Method
    path: EndpointPath
    pathParams: Annotated[dict[str, Any] | None, described("Values for the template.")] = None
    query: dict[str, Any] | None = None
    headers: dict[str, Any] | None = None
    body: Annotated[Any, described("JSON, a form's fields or text; sent in the documented media type.")] = None


@dataclass(frozen=True)
class ApiTools:
    session: Session

    @tool(reads_only=True)
    def load_api_spec(
        self,
        source: Annotated[str, described("A file or a URL, in JSON or YAML.")],
        baseUrl: BaseUrl = None,
        *,
        client: ClientOptions,
    ) -> Result:
        """Load an OpenAPI or Swagger spec for the other tools, and return its title, servers and endpoints.

        Without baseUrl, the configured one is used, or else the spec's first server. auth is kept for later calls.
        """
        session = self.session
        if baseUrl:
            session.bounds.address(baseUrl)
        with session.reading_specs(client, source) as settings:
            spec = open_spec(source, settings)
            base_url = baseUrl or settings.base_url or _documented_base_url(spec, source)
            address, notes = self._usable_address(base_url)
            base_url = base_url if address else None
            # Credentials that fetched a spec from one host are not sent to another.
            auth = client.auth if not is_url(source) or origin(source) == origin(base_url or "") else None
            endpoints = [results.endpoint(operation) for operation in spec.operations]
            schemes = [f"{each.type} in {each.location} {each.parameter}" for each in spec.security_schemes.values()]
            session.loaded = LoadedSpec(source, spec, base_url, auth, access_policy.get())
        about = {"title": one_line(spec.title), "version": one_line(spec.version), "servers": first_few(spec.servers)}
        extras = non_empty(securitySchemes=first_few(schemes), notes=notes, warnings=first_few(spec.warnings))
        extras |= non_empty(identities=first_few([*session.settings.identities]))
        return about | {"baseUrl": address and address.text} | extras | paged("endpoints", endpoints, 1)

    @tool(reads_only=True, network=False)
    def list_endpoints(
        self,
        filter: Annotated[str, described("Words that must all be in the method, path, tags, id or summary.")] = "",
        page: Page = 1,
        *,
        client: ClientOptions,
    ) -> Result:
        """List the loaded spec's endpoints. When few match, as with "POST /users", each shows its schemas."""
        with self.session.loaded_spec() as spec:
            found = find_operations(spec, filter)
            endpoints = [results.endpoint(operation) for operation in found]
            if len(found) <= _MAX_WITH_DETAILS:
                for entry, operation in zip(endpoints, found, strict=True):
                    entry["details"] = clip(describe_operation(operation, spec), 4000)
        note = None if found else "Nothing matches. Try fewer words, or no filter."
        return paged("endpoints", endpoints, page) | non_empty(note=note)

    @tool(reads_only=True, network=False)
    def explain_api(
        self,
        operation: Annotated[str | None, described('"METHOD /path" or an operationId. By default, all.')] = None,
        *,
        client: ClientOptions,
    ) -> PagedResult:
        """Say what each operation does, why it is skipped, where its ids come from, and which pin changes that."""
        with self.session.loaded_spec() as spec:
            found = render_json(explain(spec, self.session.settings, operation))
        operations = [{"operation": key, **each} for key, each in found.pop("operations").items()]
        if operation is None:  # an overview; the details of hundreds would fill the agent's context
            found = {"entities": first_few([entity["name"] for entity in found["entities"]], 100)}
            operations = [non_empty(**{key: each[key] for key in _OVERVIEW}) for each in operations]
        return PagedResult(found, "operations", operations)

    @tool(reads_only=False, destructive=True, idempotent=False)
    def call_endpoint(self, request: EndpointRequest, client: RetryingClientOptions) -> Result:
        """Send one real request to a documented endpoint, and return the status, headers and body."""
        return results.response(self._call(request, client, contract=False))

    @tool(reads_only=True, network=False)
    def validate_response(
        self,
        method: Method,
        path: EndpointPath,
        status: Annotated[int, described("The response's status.", ge=100, le=599)],
        body: Annotated[Any, described("The response's body.")] = None,
        *,
        client: ClientOptions,
    ) -> Result:
        """Check a response body against the spec's schema for that endpoint and status. Sends nothing."""
        with self.session.loaded_spec() as spec:
            operation = find_operation(spec, method, path)
            failures = check_response(spec, operation, status, body, self.session.redactor)
            documented = operation.response_for(status)
        note = "The spec describes no body here, so none was checked." if documented and not documented.media else None
        about = non_empty(operation=operation.key, note=note or operation.read_error)
        return results.verdict("valid", failures) | about

    @tool(reads_only=False, destructive=True, idempotent=False)
    def test_endpoint(
        self,
        request: EndpointRequest,
        expectedStatus: Annotated[
            int | None, described("By default, any documented status below 500.", ge=100, le=599)
        ] = None,
        *,
        client: RetryingClientOptions,
    ) -> Result:
        """Send one real request, and check its status, headers and body against the spec. Returns every mismatch."""
        result = self._call(request, client, **non_empty(expected_status=expectedStatus))
        verdict = results.verdict("passed", result.failures)
        if not result.failures and not expectedStatus and result.response.status >= 400:
            verdict["note"] = "The request was refused, in a way that the spec documents. Its success is not tested."
        return verdict | results.response(result)

    @tool(reads_only=False, destructive=True, idempotent=False)
    def run_all_tests(self, includeMutating: IncludeMutating = False, *, client: RetryingClientOptions) -> PagedResult:
        """Test every endpoint against the spec, with reads only by default. Returns counts and reasons."""
        session = self.session
        with session.loaded_spec() as spec, session.target(client, writes=includeMutating) as target:
            report, guessed = run_spec(spec, target)
        return results.of_run(report, guessed, mutating=includeMutating)

    @tool(reads_only=True)
    def check_health(
        self,
        endpoints: Annotated[
            list[str | Endpoint] | None, described('Such as "GET /users/7". By default, every GET that needs no input.')
        ] = None,
        *,
        client: RetryingClientOptions,
    ) -> PagedResult:
        """Check reachability and latency. An endpoint is up, reachable (4xx), or down (5xx or no answer)."""
        session = self.session
        named = [each if isinstance(each, str) else f"{each.method} {each.path}" for each in endpoints or ()]
        with session.loaded_spec() as spec:
            steps = health_steps(spec, session.settings, named)
            with session.target(client) as target:
                checks = check_health(steps, spec, target)
        states = ("down", "reachable", "up")
        counts = {state: sum(check.state == state for check in checks) for state in states}
        rows = [
            non_empty(endpoint=c.endpoint, state=c.state, status=c.status, latencyMs=c.latency_ms, reason=c.reason)
            for c in sorted(checks, key=lambda check: states.index(check.state))
        ]
        return PagedResult({"healthy": not counts["down"]} | counts, "endpoints", rows)

    @tool(reads_only=True)
    def diff_api_specs(
        self,
        old: Source,
        new: Source,
        cases: Annotated[str | None, described("Case files, to name the cases that each change touches.")] = None,
        level: Annotated[Literal["breaking", "warning", "safe"] | None, described("List this level alone.")] = None,
        page: Page = 1,
        *,
        client: ClientOptions,
    ) -> Result:
        """Compare two specs. Each change is breaking, a warning or safe for existing clients; gravest first."""
        session = self.session
        suites = [session.bounds.readable(cases)] if cases else []
        with session.reading_specs(client, old, new) as settings:
            found = diff(old, new, settings, cases=suites)
        changes = [
            replace(change, cases=change.cases and tuple(first_few(change.cases))).to_json()
            for change in found.changes
            if level in (None, change.level)
        ]
        counts = {name: found.count(name) for name in LEVELS}
        return counts | non_empty(specFlaws=first_few(found.warnings)) | paged("changes", changes, page)

    def _usable_address(self, base_url: str | None) -> tuple[Address | None, list[str]]:
        """The address, if the bounds allow it, and notes about it for the agent."""
        session, missing = self.session, "There is no base URL: to send requests, load the spec with baseUrl."
        if not base_url:
            return None, [missing]
        try:
            address = session.bounds.address(base_url)
        except LingtestError as error:
            return None, [error.problem, missing]
        if session.has_credentials and not session.bounds.is_trusted(address.url):
            return address, ["The configured credentials are not sent here, but only to the server's own --base-url."]
        return address, []

    def _call(self, request: EndpointRequest, client: RetryingClientOptions, **step_keys: Any) -> CallResult:
        with self.session.loaded_spec() as spec:
            step = step_for(
                spec,
                request.method,
                request.path,
                path_values=request.pathParams,
                query=request.query,
                headers=request.headers,
                body=ABSENT if request.body is None else request.body,
            )
            with self.session.target(client, writes=step.writes) as target:
                return call(step.changed(**step_keys, **non_empty(auth=client.identity)), spec, target)


def _documented_base_url(spec: Spec, source: str) -> str | None:
    """A relative server, or none at all, is relative to where the spec came from."""
    first = spec.servers[0] if spec.servers else "/"
    url = urljoin(display_name(source), first) if is_url(source) else first
    return url if is_url(url) else None
