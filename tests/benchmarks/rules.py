"""Switch off one rule at a time, and count the operations of some specs for which that changes anything.

python -m tests.benchmarks.rules SPEC... [--rule NAME]...
"""

import argparse
from collections import Counter
from pathlib import Path

import pytest

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.generate.explanation import explanation_of
from pytest_lingtest.generate.happy import happy_cases
from pytest_lingtest.model import ApiModel
from pytest_lingtest.spec.load import load_spec
from tests.support.rule_tables import TABLES, rules_in, switch_off


def findings(spec):
    """For each operation: its case with the resources that it needs, its effect, and the role of each input."""
    happy = happy_cases(ApiModel(spec, Settings()))
    explained, found = explanation_of(happy).operations, {}
    for case in happy.cases:
        step, said = happy.steps.get(case.operation), explained[case.operation]
        resources = [happy.resources[name] for name in happy.graph.lineage(step)] if step else []
        found[case.operation] = (case, resources), (said.effect, [each.role for each in said.inputs])
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="+", type=Path)
    parser.add_argument("--rule", action="append", help="only this one")
    args = parser.parse_args()
    rules = [(table, name) for table in TABLES for name in rules_in(table) if not args.rule or name in args.rule]
    cases, models = Counter(), Counter()
    for spec in map(load_spec, args.specs):
        before = findings(spec)
        for rule in rules:
            with pytest.MonkeyPatch.context() as patch:
                switch_off(patch, *rule)
                after = findings(spec)
            cases[rule] += sum(after[key][0] != before[key][0] for key in before)
            models[rule] += sum(after[key][1] != before[key][1] for key in before)
    print("| table | rule | cases changed | effects or roles changed |\n|---|---|---|---|")
    for (table, name), changed in cases.items():
        print(f"| {table} | {name} | {changed} | {models[table, name]} |")


if __name__ == "__main__":
    main()
