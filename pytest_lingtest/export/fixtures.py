"""A case's marks as decorators, and the project's own fixtures as its resources."""

import keyword

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.cases.lineage import needs_of, references
from pytest_lingtest.cases.marks import Mark
from pytest_lingtest.export.source import call, literal
from pytest_lingtest.export.values import Scope


def decorators(case: TestCase) -> list[str]:
    skip = [f"@pytest.mark.skip(reason={literal(case.skip)})"] if case.skip else []
    return [*skip, *map(_decorator, case.marks)]


def _decorator(mark: Mark) -> str:
    """The loader admits only a Python name as that of a mark."""
    decorator, arguments = f"@pytest.mark.{mark.name}", [*map(literal, mark.args)]
    if all(name.isascii() and name.isidentifier() and not keyword.iskeyword(name) for name in mark.kwargs):
        arguments += [f"{name}={literal(value)}" for name, value in mark.kwargs.items()]
    else:
        arguments.append(f"**{literal(mark.kwargs)}")
    return call(decorator, *arguments) if arguments else decorator


def values_statement(resource: Resource, scope: Scope) -> str:
    """The body of the fixture that reads the project's own."""
    name, value = literal(resource.fixture), str(resource.fixture)
    if value not in scope.users_fixtures:
        value = call(f"{scope.use('request')}.getfixturevalue", name)
    count = {"count": str(resource.count)} if resource.count else {}
    return f"return {call('FixtureValues', name, value, **count)}"


def early_reads(case: TestCase, scope: Scope) -> list[str]:
    """As the engine does, read before the first request the values that only assertions and later steps use."""
    if not scope.from_fixtures:
        return []
    sent = placeholders.find([case.path, case.query, case.body])
    later = dict.fromkeys(found for found in references(case) if found not in sent)
    names = {owner: [it.name for it in later if it.owner == owner] for owner in needs_of(case)}
    return [
        call(f"{scope.fixtures[owner]}.read_now", *map(literal, read))
        for owner, read in names.items()
        if read and owner in scope.from_fixtures
    ]
