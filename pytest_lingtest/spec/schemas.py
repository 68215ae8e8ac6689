"""Validates values against the schemas of one spec. Everything is compiled on first use."""

import json
import threading
import weakref
from functools import partial
from itertools import islice
from typing import Any

from pytest_lingtest.errors import CaseError
from pytest_lingtest.spec.compiling import OnUnchecked, ReportingUnchecked, compile_schema, sound_parts
from pytest_lingtest.spec.definitions import Definitions
from pytest_lingtest.spec.dialect import Dialect
from pytest_lingtest.spec.keywords import DEFS, UNCHECKED
from pytest_lingtest.spec.mismatch import MAX_ERRORS, Mismatch, distinct, explain, gave_up, sample
from pytest_lingtest.spec.model import Direction, Schema
from pytest_lingtest.spec.subtypes import Subtypes
from pytest_lingtest.spec.views import View
from pytest_lingtest.text.pointers import pointer

_DEFERRED = "x-lingtest-later"
# In some specs every schema reaches thousands of others. Those past this count are compiled when a value gets there.
_COMPILED_TOGETHER = {"request": 1, "response": 150}
_MAX_VALIDATORS = 4096


class Schemas(Definitions):
    def __init__(self, dialect: Dialect, lock: threading.RLock) -> None:
        super().__init__(dialect, lock)
        self.strict = dialect.strict
        self._subtypes = Subtypes(self, dialect)
        self._views = {it: View(self, it, dialect, self._subtypes) for it in ("request", "response")}
        self._validators: dict[tuple[object, ...], tuple[Schema, Any]] = {}

    def is_valid(self, schema: Schema, value: Any, direction: Direction) -> bool:
        if isinstance(schema, bool):
            return schema
        try:
            return bool(self._validator(schema, direction).is_valid(value))
        except (ValueError, RecursionError):
            return False  # It is not JSON that can be sent: half a surrogate pair, say.

    def mismatches(
        self, schema: Schema, value: Any, direction: Direction, on_unchecked: OnUnchecked | None = None
    ) -> list[Mismatch]:
        """What is wrong with a value, in reading order; nothing if it is valid.

        Raises CaseError if a pattern gives up on a response that is otherwise right.
        """
        with ReportingUnchecked(on_unchecked):
            if self.is_valid(schema, value, direction):
                return []
            try:
                validator = self._validator(schema, direction, whole=True)
                errors = list(islice(validator.iter_errors(_well_formed(value)), MAX_ERRORS))
                found = sample(distinct(explain(errors, strict=self.strict)), lambda mismatch: mismatch.fault)
            except (ValueError, RecursionError) as error:
                return [Mismatch("", f"the value cannot be checked: {error}", "type", "well-formed JSON", "")]
        if on_unchecked and len(errors) == MAX_ERRORS:
            on_unchecked(f"checking stops after {MAX_ERRORS:,} mismatches in one body")
        if not found and direction == "response" and (undecided := next(filter(gave_up, errors), None)):
            place = f" at {pointer(*undecided.instance_path)}" if undecided.instance_path else ""
            problem = f"the response cannot be judged: a pattern in the spec takes too many steps on a text{place}"
            raise CaseError(problem, remedy='Simplify the pattern, or set "contract": false.')
        return found

    def subtypes(self, schema: Schema) -> list[dict[str, Any]]:
        """References to the schemas that a parent's discriminator can pick."""
        with self.lock:
            return self._subtypes.of(schema)

    def standalone(self, schema: Schema, direction: Direction) -> dict[str, Any]:
        """A self-contained 2020-12 schema that gives the same verdicts."""
        root, definitions = self._views[direction].closure(schema)
        return self.flatten(root) if isinstance(root, bool) else root | ({"$defs": definitions} if definitions else {})

    def _validator(self, schema: Schema, direction: Direction, *, whole: bool = False) -> Any:
        bare = isinstance(schema, dict) and len(schema) == 1 and schema.get("$ref")
        key = (bare or id(schema), direction, whole)
        if (cached := self._validators.get(key)) is None:
            with self.lock:
                if len(self._validators) > _MAX_VALIDATORS:
                    self._validators = {key: kept for key, kept in self._validators.items() if isinstance(key[0], str)}
                cached = self._validators[key] = (schema, self._compile(schema, direction, whole))
        return cached[1]

    def _compile(self, schema: Schema, direction: Direction, whole: bool) -> Any:
        view = self._views[direction]
        try:
            root, found = view.closure(schema, None if whole else _COMPILED_TOGETHER[direction])
            if None in found.values() and view.has_unevaluated:
                root, found = view.closure(schema)  # Those keywords must see into every definition.
            definitions = {name: {_DEFERRED: name} if item is None else item for name, item in found.items()}
            keywords = {_DEFERRED: self._deferred_keyword(direction)} if None in found.values() else None
            try:
                return compile_schema({"allOf": [root], "$defs": definitions}, direction, keywords, strict=self.strict)
            except ValueError as error:
                prune = partial(sound_parts, direction=direction, reason=self._warn_uncompiled(schema, error))
                sound = {name: prune(item) for name, item in definitions.items()}
                return compile_schema({"allOf": [prune(root)], "$defs": sound}, direction, keywords, strict=self.strict)
        except (ValueError, RecursionError) as error:
            return compile_schema({UNCHECKED: [self._warn_uncompiled(schema, error)]}, direction)

    def _warn_uncompiled(self, schema: Schema, error: Exception) -> str:
        reason = f"{self.name_of(schema) or 'a schema'} cannot be compiled in full: {str(error).splitlines()[0][:160]}"
        self._dialect.warn(reason)
        return reason

    def _deferred_keyword(self, direction: Direction) -> Any:
        # The garbage collector cannot see into a compiled validator, so a strong reference would leak the spec.
        schemas = weakref.proxy(self)

        class Deferred:
            def __init__(self, parent_schema: Any, value: str, schema_path: Any) -> None:
                self.schema = {"$ref": DEFS + value}

            def validate(self, instance: Any) -> None:
                if not schemas.is_valid(self.schema, instance, direction):
                    raise ValueError("it does not fit")

        return Deferred


def _well_formed(value: Any) -> Any:
    """JSON may hold half a surrogate pair, as text that was cut short does. The validator cannot read one."""
    return json.loads(json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace"))
