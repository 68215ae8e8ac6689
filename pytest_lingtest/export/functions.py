"""A case as a test function, and a resource as a yield fixture."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_lingtest.cases.format import Resource, TestCase, known_failure
from pytest_lingtest.cases.lineage import direct_needs, needs_of, references
from pytest_lingtest.cases.placeholders import find
from pytest_lingtest.cases.steps import BODY_KEYS, Binary, Pages, Part, Step, Wait, status_matches
from pytest_lingtest.export.checks import assertion_lines, capture, known_assertion_lines, status_condition
from pytest_lingtest.export.fixtures import decorators, early_reads, values_statement
from pytest_lingtest.export.jsonpath import translate
from pytest_lingtest.export.snapshots import Recorded
from pytest_lingtest.export.source import Names, call, dict_of, docstring, indented, list_of, literal
from pytest_lingtest.export.values import NotExportable, Scope
from pytest_lingtest.run.resources.proofs import field_of, key_name
from pytest_lingtest.text.record import ABSENT

ContractCheck = Callable[[Step, Scope], str | None]
"""Gives the call that checks a step's response against the spec, or None if it is not checked."""

_COMMON_FIXTURES = ("api", "contract", "snapshot", "variables", "undo_later", "request")
_SHORTHANDS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_CURSOR = "-cursor-"  # stands for the cursor in a step, and is no likely name of a capture


@dataclass
class _FunctionWriter:
    """Writes the statements of one function. `holder` names the dict in which a resource keeps its values."""

    scope: Scope
    holder: str | None = None
    is_from_a_tool: bool = False
    read_by_cleanup: set[str] = field(default_factory=set)
    maker: str | None = None
    """In the function of a cleanup, the identity that made the thing."""

    def assign(self, name: str, value: str) -> str:
        """A test's values are variables. One that an earlier cleanup reads is not assigned again."""
        if self.holder:
            self.scope.own[name] = f"{self.holder}[{literal(name)}]"
        elif name not in self.scope.own or name in self.read_by_cleanup:
            is_taken = name.lower() in self.scope.names.taken
            self.scope.own[name] = self.scope.names.new(f"new_{name}" if is_taken else name)
            self.read_by_cleanup.discard(name)
        return f"{self.scope.own[name]} = {value}"

    def send(self, step: Step, used: set[str], *, strict: bool) -> Iterator[str]:
        """A step's `let`, request and captures. If `strict`, a polling loop raises its last failure."""
        if step.cleanup:
            self.read_by_cleanup = set(self.scope.own)
        yield from (self.assign(name, self.scope.value(value)) for name, value in step.let.items() if name in used)
        statements = [f"before = shown({look})" for look in self._look_before(step)]
        statements += [f"response = {request(step, self.scope, self.maker)}"]
        if step.pages:
            statements += [f"listing = {_read_pages(step, step.pages, self.scope)}", "response = listing.joined()"]
        for name, source in step.capture.items():
            if name in used or _must_capture(step):
                statements.append(self.assign(name, capture(source, self.scope)))
        statements += [f"doubt = {self._doubt(step)}"] if self._is_proven(step) else []
        if not step.poll:
            yield from statements
            return
        times = {"timeout_s": literal(step.poll.timeout_s), "every_s": literal(step.poll.every_s)}
        yield f"for attempt in {call('polling', **times, **{} if strict else {'strict': 'False'})}:"
        yield from indented(["with attempt:", *indented([*statements, *self.expectations(step)])])

    def _is_proven(self, step: Step) -> bool:
        """A proof by a parent, or by a key that the step itself chose, holds as it is written."""
        proof, name = step.full_proof, key_name(step, self.scope.name)
        if proof is None:
            return self.is_from_a_tool and step.proof is None and step.cleanup is not None and name in step.capture
        is_needed = step.cleanup is not None or self.holder is not None
        return is_needed and proof.by != "parent" and (proof.by == "absence" or name in step.capture)

    def _look_before(self, step: Step) -> list[str]:
        proof = step.full_proof
        if proof is None or proof.by != "absence" or not self._is_proven(step):
            return []
        return [self._request_about(step, proof.steps.get("list") or proof.steps["read"])]

    def _maker_for(self, creation: Step, step: Step) -> str | None:
        """As `Thing.maker_for` of the engine: `step` is a proof or the cleanup of `creation`."""
        named = None if step.has("auth") else creation.identity
        return named or self.scope.usual_sender(creation, self.maker) or None

    def _request_about(self, creation: Step, step: Step) -> str:
        return request(step, self.scope, self._maker_for(creation, step))

    def _doubt(self, step: Step) -> str:
        proof, name, scope = step.full_proof, key_name(step, self.scope.name) or "", self.scope
        marked = (
            key for key, value in step.let.items() if any(it.is_marker and it.name != "unique" for it in find(value))
        )
        drawn = [scope.own[key] for key in marked if key in scope.own]
        looks = {key: f"lambda: {self._request_about(step, it)}" for key, it in (proof.steps if proof else {}).items()}
        keys = {{"list": "listing"}.get(key, key): look for key, look in looks.items()}
        keys |= {"before": "before"} if self._look_before(step) else {}
        keys |= {"shows": scope.value(proof.shows)} if proof and proof.shows else {}
        about = [literal(proof and proof.by), literal(field_of(step.capture.get(name))), scope.own.get(name, "None")]
        return call("doubt_about", "response", *about, list_of([scope.text("${unique}"), *drawn]), **keys)

    def expectations(self, step: Step, *, xfail: bool = False) -> Iterator[str]:
        """If `xfail`, a failure is recorded under its check and its fault, and the test goes on."""

        def checked(context: str, statement: str) -> list[str]:
            return [f"with {context}:", *indented([statement])] if xfail else [statement]

        yield from checked("known.status(response)", f"assert {status_condition(step.expected_status)}, response.text")
        for name in step.capture if _must_capture(step) else ():
            unless_refused = "response.is_error or " if max(_statuses(step)) >= 400 else ""
            context = call("known.check", literal("capture"), literal(name))
            yield from checked(context, f"assert {unless_refused}{self.scope.own[name]} is not MISSING")
        for index, assertion in enumerate(step.assertions):
            if xfail:
                yield from known_assertion_lines(f"assertion[{index}]", assertion, self.scope)
            else:
                yield from assertion_lines(assertion, self.scope)
        if step.pages:
            yield from checked('known.check("pages", listing.fault)', "assert not listing.problem")
        if self._is_proven(step):
            yield "assert not doubt"

    def differences(self, recorded: Recorded) -> str:
        """The call that compares a step's reply with its snapshot. It gets only the values that snapshots refer to."""
        values = [(name, it) for name, it in self.scope.own.items() if recorded.refers_to("values", name)]
        keys = {"unique": self.scope.text("${unique}")} if recorded.refers_to("unique") else {}
        return call(f"{self.scope.use('snapshot')}.differences", "response", *[dict_of(values)] * bool(values), **keys)

    def cleanup(self, step: Step, function: str, *conditions: str) -> list[str]:
        cleanup, own = step.cleanup, dict(self.scope.own)
        if cleanup is None:
            return []
        if cleanup.cleanup:
            send = self.scope.names.new("clean_up")
            statements = ["", f"def {send}():", *indented(self._chained_cleanup(step, cleanup)), ""]
        else:
            statements = [self.assign(name, self.scope.value(value)) for name, value in cleanup.let.items()]
            send = f"lambda: {self._request_about(step, cleanup)}"
        release = (
            {"if_refused": f"lambda: {self._request_about(step, cleanup.if_refused)}"} if cleanup.if_refused else {}
        )
        conditions += (status_condition(cleanup.after_status),) if cleanup.after_status else ()
        conditions += ("not doubt",) * self._is_proven(step)
        when = {"when": " and ".join(conditions)} if conditions else {}
        self.scope.own |= own
        return [*statements, call(function, "response", send, **when, **release)]

    def _chained_cleanup(self, step: Step, cleanup: Step) -> list[str]:
        """The body of a function that sends a cleanup and then, if that worked, the cleanup's own."""
        inner, own = replace(self, maker=self._maker_for(step, cleanup)), dict(self.scope.own)
        used = {found.name for found in references(cleanup)}
        statements = [*inner.send(cleanup, used, strict=False)]
        statements += inner.cleanup(cleanup, "api.undo", "not response.is_error")
        self.scope.own = own  # the function's variables are local to it
        return [*statements, "return response"]

    def function(self, name: str, title: str, statements: Sequence[str], needs: Sequence[str]) -> list[str]:
        parameters = [*(fixture for fixture in _COMMON_FIXTURES if fixture in self.scope.used), *needs]
        body = [*([docstring(title)] if title.strip() else []), *self.scope.preamble(), *statements]
        return [f"def {call(name, *parameters)}:", *indented(body)]


def _statuses(step: Step) -> list[int]:
    return [status for status in range(100, 600) if status_matches(step.expected_status, status)]


def _must_capture(step: Step) -> bool:
    return bool(step.capture) and min(_statuses(step)) < 400


def _read_pages(step: Step, pages: Pages, scope: Scope) -> str:
    path = translate(pages.items, scope, expand=False)
    found = call("select", "body", *path.steps)
    if pages.into:
        with_cursor = replace(scope, own=scope.own | {_CURSOR: "cursor"})
        send, keys = f"lambda cursor: {request(step.with_cursor(f'${{this.{_CURSOR}}}'), with_cursor)}", {}
    else:
        headers = {name: value for name, value in step.headers.items() if name.lower() != "content-type"}
        rest = dict.fromkeys(("query", "content_type", *BODY_KEYS), ABSENT)
        by_link = Step.model_validate(step.step_json()).changed(method="GET", headers=headers, **rest)
        send, keys = f"lambda link: {_call(by_link, scope, 'link', _caller(step, scope))}", {"base_url": "api.base_url"}
    if error := scope.next_error(step):
        keys["if_no_next"] = literal(str(error))
    if pages.first:
        keys["stop_after"] = str(pages.first)
    items = f"lambda body: {found if path.singular else f'[{found}]'}"
    return call("read_pages", "response", items, _following(step, pages, scope), send, most=str(pages.max), **keys)


def _following(step: Step, pages: Pages, scope: Scope) -> str:
    """What leads from one page to the next."""
    if pages.by:
        return call("Counting", literal(pages.by), start=literal(step.page_start))
    is_link_header = pages.next.lower().replace(" ", "") == "header:link"
    return "next_link" if is_link_header else f"lambda page: {capture(pages.next, scope, 'page')}"


def write_fixture(name: str, resource: Resource, scope: Scope, *, shared: bool, remembered: bool) -> list[str]:
    """If `remembered`, it keeps its request and its reply, for the snapshots that refer to them."""
    needs = [scope.fixtures[need] for need in direct_needs(resource, name)]
    if resource.fixture:
        statements, needs = [values_statement(resource, scope)], [*scope.users_fixtures, *needs]
    elif resource.is_group:
        statements = _group_statements(resource, scope, remembered=remembered)
    else:
        statements = _instance_statements(resource, scope, resource, is_member=False, remembered=remembered)
    return [
        '@pytest.fixture(scope="session")' if shared else "@pytest.fixture",
        *_FunctionWriter(scope).function(scope.fixtures[name], "", statements, needs),
    ]


def _group_statements(resource: Resource, scope: Scope, *, remembered: bool) -> list[str]:
    """A generator function for each different instance, so that each has its own ${unique} and its own cleanup."""
    statements, makers = [], []
    for member in resource.members if resource.each else [resource]:
        makers.append(scope.names.new("make"))
        own = replace(scope, names=Names(scope.names.taken), own={})
        body = _instance_statements(member, own, resource, is_member=True, remembered=remembered)
        statements += [f"def {makers[-1]}():", *indented([*own.preamble(), *body]), ""]
    arguments = makers if resource.each else [f"*[{makers[0]}] * {resource.count}"]
    return [*statements, f"yield from {call('instances', *arguments)}"]


def _instance_statements(
    step: Step, scope: Scope, resource: Resource, *, is_member: bool, remembered: bool
) -> list[str]:
    writer = _FunctionWriter(scope, scope.names.new("made"), resource.origin is not None)
    values = {*step.let, *step.capture}
    strict = step.poll is not None and step.cleanup is None
    statements = [f"{writer.holder} = {{}}"] if values else []
    statements += writer.send(step, values, strict=strict)
    checks = [] if strict else list(writer.expectations(step))
    result = writer.holder if values else "{}" if is_member else "response"
    if remembered:
        keys = {"unique": scope.unique} if scope.unique else {}
        result = call("Remembered", "response", *[str(writer.holder)] * bool(values), **keys)
    if not step.cleanup:
        return [*statements, *checks, f"{'yield' if is_member else 'return'} {result}"]
    statements += ["try:", *indented([*checks, f"yield {result}"])]
    return [*statements, "finally:", *indented(writer.cleanup(step, "api.undo"))]


def write_test(name: str, case: TestCase, scope: Scope, contract_check: ContractCheck, recorded: Recorded) -> list[str]:
    known = known_failure(case)
    writer = _FunctionWriter(scope, is_from_a_tool=case.origin is not None)
    used = {found.name for found in references(case) if found.owner == "this"}
    used |= {name for step in case.steps for name in (*step.let, *step.capture) if recorded.refers_to("values", name)}
    needs = [scope.fixtures[need] for need in needs_of(case)]
    made = set(needs)
    statements = [f"known = {call('KnownFailure', *map(literal, [known.reason, *known.checks]))}"] if known else []
    statements += early_reads(case, scope)
    for index, step in enumerate(case.steps):
        if index:
            statements += ["known.next_step()", ""] if known else [""]
            # The earlier steps must not see these resources, so they are not the test's parameters.
            for fixture in (scope.fixtures[need] for need in direct_needs(step)):
                if fixture not in made:
                    statements.append(f"{fixture} = {scope.use('request')}.getfixturevalue({literal(fixture)})")
                    made.add(fixture)
        strict = step.poll is not None and step.cleanup is None and not known
        statements += writer.send(step, used, strict=strict)
        statements += writer.cleanup(step, scope.use("undo_later")) if step.cleanup else ()
        statements += () if strict else writer.expectations(step, xfail=bool(known))
        if check := contract_check(step, scope):
            statements.append(f"known.contract({check})" if known else f"assert not {check}")
        if recorded.steps:
            check = writer.differences(recorded)
            statements.append(f"known.snapshot({check})" if known else f"assert not {check}")
    if recorded.gap:
        check = f"{scope.use('snapshot')}.gap()"
        statements.append(f"known.gap({check})" if known else f"assert not {check}")
    statements += ["known.finish()"] if known else []
    return [*decorators(case), *writer.function(name, case.title, statements, [*scope.users_fixtures, *needs])]


def write_failing_stub(name: str, reason: str, case: TestCase | None = None) -> list[str]:
    """A test, or with no case a fixture, that fails in place of one that cannot be exported."""
    marks = decorators(case) if case else ["@pytest.fixture"]
    return [*marks, f"def {name}():", *indented([call("pytest.fail", literal(f"not exported: {reason}"))])]


def request(step: Step, scope: Scope, maker: str | None = None) -> str:
    path = scope.text(step.path.partition("#")[0], lambda expression, _: f"segment({expression})")
    sent = _call(step, scope, path, _caller(step, scope, maker))
    return _awaited(sent, step, step.wait, scope, maker) if step.wait else sent


def _awaited(sent: str, step: Step, wait: Wait, scope: Scope, maker: str | None) -> str:
    identity = step.identity or scope.usual_sender(step, maker)
    read = call("api.get", "place", **{"auth": literal(identity)} if identity else {})
    keys = {key: scope.value(it) for key, it in wait.content("task", "state").items() if not key.startswith("x-")}
    keys |= {"state": f"lambda task: {capture(wait.state, scope, 'task')}"} if wait.state else {}
    task = f"lambda reply: {capture(wait.task, scope, 'reply')}"
    return call("awaited", sent, task, f"lambda place: {read}", "api.base_url", **keys)


def _caller(step: Step, scope: Scope, maker: str | None = None) -> dict[str, str]:
    """The arguments that say who sends a request. There are none for the default identity."""
    usual = scope.usual_sender(step, maker)
    if step.auth == "invalid" and (pinned := scope.usual_sender(step, None)):
        return {"auth": literal(step.auth), "like": literal(pinned)}
    if (auth := usual if step.auth is None else step.auth) is not None:
        return {"auth": literal(auth)}
    return {"public": "True"} if scope.is_public(step) else {}


def _call(step: Step, scope: Scope, path: str, caller: dict[str, str]) -> str:
    for name in step.headers:
        if name.lower() in ("host", "transfer-encoding"):
            raise NotExportable(f"a step cannot set the {name} header")
    headers = {name: value for name, value in step.headers.items() if name.lower() != "content-length"}
    keys = {"params": _fields(step, "query", scope)} if step.query else {}
    keys |= {key: scope.value(values) for key, values in (("headers", headers), ("cookies", step.cookies)) if values}
    keys |= _body(step, scope)
    if step.content_type:
        keys["content_type"] = scope.text(step.content_type)
    if step.has_effect:
        keys["writes"] = "True"
    keys |= caller
    api = scope.use("api")
    if step.method in _SHORTHANDS:
        return call(f"{api}.{step.method.lower()}", path, **keys)
    return call(f"{api}.request", literal(step.method), path, **keys)


def _fields(step: Step, key: str, scope: Scope) -> str:
    """Those of the step's `query` or `form`."""
    fields = {name: scope.value(value) for name, value in getattr(step, key).items()}
    for name, style in step.styles_in(key).items():
        fields[name] = call("Styled", fields[name], **{option: literal(it) for option, it in style.items()})
    return dict_of(fields.items())


def _body(step: Step, scope: Scope) -> dict[str, str]:
    if step.has("body"):
        return {"json": scope.value(step.body)}
    if step.form is not None:
        return {"data": _fields(step, "form", scope)}
    if isinstance(step.multipart, list):
        return {"files": _part(step.multipart, scope)}
    if step.multipart is not None:
        return {"files": dict_of((name, _part(part, scope)) for name, part in step.multipart.items())}
    if isinstance(step.raw, Binary):
        return {"content": call("base64.b64decode", scope.text(step.raw.base64))}
    return {} if step.raw is None else {"content": scope.text(step.raw)}


def _part(part: Any, scope: Scope) -> str:
    if isinstance(part, list):
        return list_of(_part(item, scope) for item in part)
    if not isinstance(part, Part):
        return scope.value(part)
    if part.base64 is not None:
        content = call("base64.b64decode", scope.text(part.base64))
    elif part.text is not None:
        content = scope.text(part.text)
    else:
        content = call("compact", scope.value(part.json_value))
    labels = {"filename": part.filename, "content_type": part.content_type or part.default_type}
    keys = {key: scope.text(text) for key, text in labels.items() if text is not None}
    return call("Part", content, **keys, **{"headers": scope.value(part.headers)} if part.headers else {})
