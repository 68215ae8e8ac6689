"""The pytest fixtures that a case needs, and where it reads them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.cases.lineage import lineage, templated_strings
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.cases.suite import Suite, with_includes
from pytest_lingtest.text.jsontext import Location
from pytest_lingtest.text.wording import listed


def fixture_names(entry: Step, resources: Mapping[str, Resource]) -> list[str]:
    """The fixtures in the lineage of a case or a resource, each once, in the order in which a run asks for them."""
    return fixtures_among(resources[name] for name in lineage(entry, resources))


def fixtures_among(resources: Iterable[Resource]) -> list[str]:
    return list(dict.fromkeys(resource.fixture for resource in resources if resource.fixture))


def needs_pytest(fixtures: Iterable[str]) -> str:
    """Why a case with these fixtures is skipped outside pytest."""
    names = [f'"{name}"' for name in fixtures]
    return f"it needs the pytest fixture{'s' * (len(names) > 1)} {listed(names, 3)}, so only pytest can run it"


def place_of_placeholder(placeholder: str, case: TestCase, suite: Suite) -> str | None:
    """The file, line and field in which a flat case, or one of its resources, has a placeholder."""
    for home, start, written in _written_entries(case, suite):
        for location, text in templated_strings(written, start):
            if placeholder in text:
                return home.source.place(location)
    return None


def _written_entries(flat: TestCase, suite: Suite) -> Iterator[tuple[Suite, Location, dict[str, Any]]]:
    """The nearest first. The resources outside the lineage are for one that is a copy by `like`."""
    for index, case in enumerate(suite.file.cases):
        for number, variant in enumerate(case.variants):
            if case.id_of(variant) == flat.id:
                yield suite, ("cases", index, "variants", number), variant.to_json()
        if flat.id in case.parts():
            yield suite, ("cases", index), case.content("variants")
    homes = {name: home for home in with_includes([suite]) for name in home.file.resources}
    for name in dict.fromkeys([*lineage(flat, suite.resources), *homes]):
        if name in homes:
            yield homes[name], ("resources", name), homes[name].file.resources[name].to_json()
