"""The tables of rules by which the model and the generator read a spec."""

from pytest_lingtest.generate.binding import foreign_keys, paths
from pytest_lingtest.model import api, effects, key_fields, key_producers

# For each table, the module that reads it and the names under which it does.
TABLES = {
    "producer": (api, ["PRODUCER_RULES"]),
    "effect": (effects, ["EFFECT_RULES"]),
    "role": (api, ["ROLE_RULES", "KEY_ROLE_RULES"]),
    "field": (key_fields, ["FIELD_RULES"]),
    "key producer": (key_producers, ["KEY_RULES"]),
    "path group": (paths, ["GROUP_RULES"]),
    "path key": (paths, ["KEY_RULES"]),
    "slot": (foreign_keys, ["SLOT_RULES"]),
}


def function_of(rule):
    return getattr(rule, "find", rule)


def rules_in(table):
    module, names = TABLES[table]
    return {function_of(rule).__name__: rule for rule in getattr(module, names[0])}


def switch_off(patch, table, name):
    """Until the monkeypatch is undone."""
    module, names = TABLES[table]
    for each in names:
        patch.setattr(module, each, tuple(it for it in getattr(module, each) if function_of(it).__name__ != name))
