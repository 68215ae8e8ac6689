"""What an operation's own words say that it does: its summary and its id, which usually start with their verb."""

from pytest_lingtest.model import vocabulary
from pytest_lingtest.model.names import Words, words
from pytest_lingtest.spec.model import Operation


def titles(operation: Operation) -> list[Words]:
    """The comment on a gRPC method starts with its name, as in "LeaseGrant creates a lease", and the verb is next."""
    name = operation.operation_id or ""
    first, _, rest = operation.summary.partition(" ")
    is_a_comment = bool(rest) and first == name.rpartition("_")[2].rstrip("0123456789") and rest[0].islower()
    is_a_comment = is_a_comment and rest.partition(" ")[0].endswith("s")
    return [title for title in (words(rest if is_a_comment else operation.summary), words(name)) if title]


def title_verbs(operation: Operation) -> set[str]:
    return {title[0] for title in titles(operation)}


def says_it_makes(operation: Operation, noun: Words) -> bool:
    """True of "Start a new workflow" and of `CreateWorkflow`; not of "Add a step to a workflow"."""
    for verb, *rest in titles(operation):
        thing = tuple(word for word in rest if word not in vocabulary.ARTICLES | vocabulary.UPDATE | {"or"})
        if verb in vocabulary.CREATE | vocabulary.START and noun and (thing[: len(noun)] == noun or rest[:1] == ["or"]):
            return True
    return False
