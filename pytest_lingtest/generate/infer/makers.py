"""Which producers could make the thing that a key names, most likely first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_lingtest.generate.infer.catalog import Catalog, Producer
from pytest_lingtest.generate.infer.routes import KEY, Key, Route, Shape, noun_of
from pytest_lingtest.generate.infer.words import Words, endings, split_key, words


@dataclass(frozen=True)
class Candidate:
    """With `guess`, the producer is so surely the right one that a weakly named key will do."""

    producer: Producer
    guess: bool = True


def candidates(
    catalog: Catalog, route: Route, run: Sequence[Key], held: set[Shape], *, for_write: bool
) -> Iterator[Candidate]:
    """Path hierarchy first, then the schema that the route returns, then nouns. `held` are the collections at hand."""
    item = route.shape[: run[-1].index + 1]
    collection = route.collection_of(run[0])
    above = [producer for producer in catalog.adding_to(collection) if not producer.named]
    named = [producer for producer in catalog.adding_to(item[:-1]) if producer.named]
    yield from (Candidate(producer, guess=False) for producer in above)
    yield from (Candidate(producer) for producer in (*named, *above))
    yield from map(Candidate, nearest_first(catalog.returning(catalog.schema_at(item)), held))
    own = noun_of(collection)
    for noun in nouns_of_key(run[-1]):
        if noun != own:
            yield from map(Candidate, nearest_first(catalog.making(noun), held))
    for producer in nearest_first(catalog.making(own), held):
        if catalog.may_be_same_kind(producer, item):
            yield Candidate(producer)
    # Only a read may gamble that /wiki/revisions/{name} names what POST /wiki made.
    if not for_write and len(collection) > 1 and KEY not in collection[-2:]:
        yield from map(Candidate, catalog.adding_to(collection[:-1]))


def nouns_of_key(key: Key) -> list[Words]:
    """What a parameter's name, or a description such as "username of the target", says that it names."""
    nouns = endings(split_key(key.name)[0])
    if words(key.parameter.description)[:2] == ("user", "name"):
        nouns.append(("user",))
    return nouns


def nearest_first(producers: Sequence[Producer], held: set[Shape]) -> list[Producer]:
    """Those that add to something at hand come first, so that all keys are of one lineage."""
    return sorted(producers, key=lambda producer: held.isdisjoint(producer.parent_collections))
