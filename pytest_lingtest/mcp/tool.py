"""How a method is declared to be a tool, and the function that the MCP SDK gets for it."""

import functools
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from inspect import Parameter, Signature, signature
from typing import Any, TypeVar

from mcp.types import ToolAnnotations

from pytest_lingtest.errors import InputError
from pytest_lingtest.mcp.arguments import LaterPage
from pytest_lingtest.mcp.results import PagedResult, paged
from pytest_lingtest.mcp.session import Session

Result = dict[str, Any]
F = TypeVar("F", bound=Callable[..., Result | PagedResult])


def tool(
    *, reads_only: bool, destructive: bool = False, idempotent: bool = True, network: bool = True
) -> Callable[[F], F]:
    """The hints say the worst that the tool can do, with any arguments, on the API or on the disk."""

    def declare(method: F) -> F:
        method.__dict__["hints"] = ToolAnnotations(
            read_only_hint=reads_only, destructive_hint=destructive, idempotent_hint=idempotent, open_world_hint=network
        )
        return method

    return declare


def tool_function(method: Callable[..., Any], session: Session) -> Callable[..., Result]:
    """The method as an agent calls it.

    Each field of a dataclass parameter is an argument of its own. A method that returns a `PagedResult` also takes
    `page`, and runs only for the first one.
    """
    declared = signature(method)
    groups: dict[str, Any] = {
        name: each.annotation for name, each in declared.parameters.items() if is_dataclass(each.annotation)
    }
    parameters: list[Parameter] = []
    for name, parameter in declared.parameters.items():
        parameters += signature(groups[name]).parameters.values() if name in groups else [parameter]
    is_paged = declared.return_annotation is PagedResult
    if is_paged:
        parameters.append(Parameter("page", Parameter.KEYWORD_ONLY, default=1, annotation=LaterPage))

    last: PagedResult | None = None

    @functools.wraps(method)
    def function(**arguments: Any) -> Any:
        nonlocal last
        for name, group in groups.items():
            arguments[name] = group(**{field.name: arguments.pop(field.name) for field in fields(group)})
        if not is_paged:
            return method(**arguments)
        if (page := arguments.pop("page")) == 1:
            # Masked now, since the call that asks for a later page does not know this call's secrets.
            summary, name, items, lead = method(**arguments)
            last = PagedResult(session.masked(summary), name, session.masked(items), lead)
        if last is None:
            remedy = f"Call {method.__name__} without a page first."
            raise InputError("there is no earlier result to page through", remedy=remedy)
        return (last.summary if page == 1 else {}) | paged(last.name, last.items, page, last.lead)

    keywords = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    function.__dict__["__signature__"] = Signature(keywords, return_annotation=Result)
    return function
