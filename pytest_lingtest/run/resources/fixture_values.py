"""Reads what a pytest fixture gives, as JSON values.

`lingtest export` copies this module beside its tests, so it imports only the standard library.
"""

import dataclasses
import inspect
import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from enum import Enum
from functools import partial
from typing import Any
from uuid import UUID

_PLAIN = (str, int, float, UUID, Decimal, date, time, Enum, type(None))
_COLLECTIONS = (list, tuple, set, frozenset)
_MAX_LISTED = 20


class FixtureProblem(Exception):
    """A fixture does not give what is asked of it."""


class FixtureValues:
    """`values["address.city"]` is an attribute or a key. With `count`, write "0.id", or "*.id" for all.

    A function or a class is a factory, and is called once for each instance.
    """

    def __init__(self, fixture: str, value: Any, count: int | None = None) -> None:
        if count and not is_factory(value):
            raise FixtureProblem(f'"count" needs a factory, and the fixture "{fixture}" gives {_a(value)}')
        things = [_made(fixture, value) for _ in range(count or 1)] if is_factory(value) else [value]
        self._is_group, self._instances = bool(count), [_Instance(fixture, thing) for thing in things]

    def __getitem__(self, name: str) -> Any:
        if not self._is_group:
            return self._instances[0].read(name)
        index, _, name = name.partition(".")
        if index == "*":
            return [instance.read(name) for instance in self._instances]
        return self._instances[int(index)].read(name)

    def read_now(self, *names: str) -> None:
        """Before a request changes or deletes the thing. Each value stays as it was first read."""
        for name in names:
            self[name]

    @property
    def exchange(self) -> Any:
        """What snapshots refer to: the values that were read, and the thing's fields in the place of a reply."""
        each = [{"values": instance.values, "reply": instance.fields} for instance in self._instances]
        return each if self._is_group else each[0]


class _Instance:
    def __init__(self, fixture: str, thing: Any) -> None:
        self.values: dict[str, Any] = {}
        self.fields = _plain_fields(thing)
        self._fixture, self._thing = fixture, thing

    def read(self, name: str) -> Any:
        if name not in self.values:
            is_first = not self.values
            self.values[name] = _as_json(self._find(name), name)
            if is_first:  # an ORM loads an expired row when one of its columns is read
                self.fields.update(_plain_fields(self._thing) | self.fields)
        return self.values[name]

    def _find(self, name: str) -> Any:
        value, holder = self._thing, f'the fixture "{self._fixture}"'
        if isinstance(value, _PLAIN + _COLLECTIONS) and name in ("value", "id", self._fixture.rpartition("_")[2]):
            return getattr(value, name) if name in getattr(value, "_fields", ()) else value
        if isinstance(value, _PLAIN):
            raise FixtureProblem(f'{holder} gives {_a(value)}, which has no "{name}"; its one name is "value"')
        for key in name.split("."):
            value, holder = _member(value, key, holder), f'"{key}"'
        return value


def is_factory(value: Any) -> bool:
    return inspect.isroutine(value) or isinstance(value, type | partial)


def _made(fixture: str, factory: Any) -> Any:
    try:
        thing = factory()
    except Exception as error:
        problem = f'the factory "{fixture}", called with no arguments, raised {type(error).__name__}: {error}'
        raise FixtureProblem(problem) from error
    if inspect.iscoroutine(thing):
        thing.close()
        raise FixtureProblem(f'the factory "{fixture}" is async; name a fixture that awaits it and gives the thing')
    return thing


def _member(value: Any, key: str, holder: str) -> Any:
    """Private names are refused, since they lead from any object to the process's globals and secrets."""
    try:
        if isinstance(value, Mapping):
            return value[int(key) if key.isdecimal() and key not in value else key]
        if isinstance(value, list | tuple) and key.isdecimal():
            return value[int(key)]
        if not key.startswith("_"):
            return getattr(value, key)
    except (AttributeError, LookupError):
        pass
    except Exception as error:
        raise FixtureProblem(f'reading "{key}" of {holder} raised {type(error).__name__}: {error}') from error
    raise FixtureProblem(f'{holder} gives {_a(value)}, which has no "{key}" ({_contents(value)})')


def _as_json(value: Any, name: str) -> Any:
    if isinstance(value, Enum):
        return _as_json(value.value, name)
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {str(_as_json(key, name)): _as_json(item, name) for key, item in value.items()}
    if isinstance(value, _COLLECTIONS):
        items = [_as_json(item, name) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=str)
    # An ObjectId or a URL is its text. The text of a row is only its label.
    has_text = any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])
    if has_text and not (isinstance(value, float | bytes) or hasattr(value, "pk") or hasattr(value, "id")):
        return str(value)
    raise FixtureProblem(f'"{name}" is {_a(value)}, and not a JSON value ({_contents(value)})')


def _stored(thing: Any) -> dict[str, Any]:
    """What an object holds. No property is run, since one may query a database."""
    if isinstance(thing, Mapping):
        return {str(key): item for key, item in thing.items()}
    names = [it.name for it in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
    names += getattr(thing, "_fields", ()) if isinstance(thing, tuple) else ()
    held = {name: getattr(thing, name, None) for name in names} or dict(getattr(thing, "__dict__", {}))
    return {name: item for name, item in held.items() if not name.startswith("_")}


def _plain_fields(thing: Any) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in _stored(thing).items():
        with suppress(FixtureProblem):
            fields |= {name: _as_json(value, name)} if isinstance(value, _PLAIN) else {}
    return {"id": fields["pk"]} | fields if "pk" in fields else fields


def _contents(value: Any) -> str:
    if type(value) in _COLLECTIONS:
        return f"it has {len(value)} items, numbered from 0"
    names = [] if isinstance(value, (*_PLAIN, bytes)) else sorted(_stored(value))
    if not names and not isinstance(value, (*_PLAIN, bytes, Mapping)):
        names = [name for name in dir(value) if not name.startswith("_")]
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return f"it has {', '.join(names[:_MAX_LISTED]) or 'no fields'}{more}"


def _a(value: Any) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"
