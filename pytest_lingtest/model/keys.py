"""What the name and the schema of a parameter or a property say about the key that it wants."""

import re
from dataclasses import dataclass, field, replace
from typing import Self

from pytest_lingtest.model import vocabulary
from pytest_lingtest.model.names import Words, generalisations, is_id, snake, split_key, words
from pytest_lingtest.request.slots import Slot, type_of
from pytest_lingtest.spec.model import Parameter, Schema
from pytest_lingtest.spec.schemas import Schemas

# Numbers that no real thing has as its key: the largest that a 32-bit column holds, and that JSON readers keep exact.
UNUSED_INT32 = 2**31 - 1
UNUSED_INT64 = 2**53 - 1
_DESCRIPTION_WORDS = 3
"""How far into a description the word for its key is looked for."""


@dataclass(frozen=True, slots=True)
class WantedKey:
    """`flow_run_id` has the noun ("flow", "run") and the suffix ("id",)."""

    name: str
    type: str | None = None
    format: str | None = None
    schema: Schema = field(default=True, compare=False)
    written: Words | None = None
    """The name in the spec, where `name` has a suffix from the description."""
    is_in_a_name: bool = False
    """Whether the spec has it as a segment of a resource name."""

    @classmethod
    def of_slot(cls, slot: Slot, schemas: Schemas) -> Self:
        """For a list, what each item wants."""
        return cls._of(slot.name, slot.schema.get("items", True) if slot.type == "array" else slot.schema, schemas)

    @classmethod
    def of_parameter(cls, parameter: Parameter, schemas: Schemas) -> Self:
        """A bare {tag} takes its suffix from a description such as "name of the tag"."""
        if parameter.part_of:
            return cls(parameter.name, "string", is_in_a_name=True)
        said = [it for it in words(parameter.description)[:_DESCRIPTION_WORDS] if it in vocabulary.DESCRIBED_KEY]
        is_bare = not split_key(parameter.name)[1] and not vocabulary.PERSON.intersection(words(parameter.name))
        want = cls._of(parameter.name, parameter.schema, schemas)
        return replace(want, name=f"{want.name}_{said[0]}", written=words(want.name)) if said and is_bare else want

    @classmethod
    def _of(cls, name: str, schema: Schema, schemas: Schemas) -> Self:
        flat = schemas.flatten(schema)
        return cls(name, type_of(flat), flat.get("format"), schema)

    @property
    def noun(self) -> Words:
        return split_key(self.name)[0]

    @property
    def suffix(self) -> Words:
        return split_key(self.name)[1]

    @property
    def nouns(self) -> list[Words]:
        """The entities that the name may refer to, most exact first."""
        return generalisations(self.noun)

    @property
    def is_id(self) -> bool:
        return is_id(self.name)

    @property
    def is_person(self) -> bool:
        return bool(self.noun) and (self.noun[-1] in vocabulary.PERSON or self.noun == vocabulary.USER)

    @property
    def is_scalar(self) -> bool:
        return self.type in ("string", "integer", "number", None)

    def of_entity(self, noun: Words) -> Self:
        """The name as the entity itself would have it: `new_owner_id` of a user is `user_id`."""
        is_username = not self.suffix and noun == vocabulary.USER and self.type == "string"
        return replace(self, name=snake(vocabulary.USERNAME if is_username else (*noun, *self.suffix)))

    def refers_to(self, collection: str) -> bool:
        """Whether it is a key of what a path segment names. A bare `id` may be of anything."""
        return not self.noun or words(collection) in self.nouns

    def named(self, name: str) -> Self:
        return replace(self, name=name)

    def without_noun(self) -> Self:
        """`node_id` as an item of a list of nodes would have it."""
        return replace(self, name=snake(self.suffix) or self.name)


def is_unused(key: object) -> bool:
    """Whether a key that we made up is a number that nothing has."""
    return bool(re.fullmatch(r"-?[0-9]{1,400}", str(key))) and not 0 <= int(str(key)) < UNUSED_INT32


def nouns_of_parameter(parameter: Parameter) -> list[Words]:
    """What a path parameter refers to, by its name or by a description such as "username of the target"."""
    nouns = generalisations(split_key(parameter.name)[0])
    return [*nouns, vocabulary.USER] if words(parameter.description)[:2] == vocabulary.USERNAME else nouns


def nouns_in(text: str) -> list[Words]:
    """The phrases of one or two words in a text, any of which may be the noun of an entity."""
    said = words(text)
    phrases = [said[start : start + size] for start in range(len(said)) for size in (2, 1)]
    return list(dict.fromkeys(noun for phrase in phrases for noun in generalisations(phrase)[:: len(phrase)]))
