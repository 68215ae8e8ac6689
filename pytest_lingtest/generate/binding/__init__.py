"""Binds the keys of requests to resources, by what the model says, and gives each creation its cleanup."""

from pytest_lingtest.generate.binding.building import (
    happy_step,
    pinned_key,
    reason_to_skip,
    resource_factory,
    with_pins,
)
from pytest_lingtest.generate.binding.cleanups import (
    has_parent_with_cleanup,
    with_cleanup,
    with_preconditions,
    with_proof,
)
from pytest_lingtest.generate.binding.entries import as_resource, graph_of, outputs_read, pruned, step_of
from pytest_lingtest.generate.binding.factory import ResourceFactory
from pytest_lingtest.generate.binding.graph import ResourceGraph
from pytest_lingtest.generate.binding.outputs import Observed
from pytest_lingtest.generate.binding.paths import bound_to
from pytest_lingtest.generate.binding.proofs import is_new, is_under_new, proof_kind
from pytest_lingtest.generate.binding.sources import is_key_of_its_target, judge_step, source_of
from pytest_lingtest.generate.binding.step import BoundStep, Output, free_name, owner_of
from pytest_lingtest.generate.binding.unique import (
    FAR_DATE,
    PASSWORD,
    UNIQUE,
    holds_unique,
    is_marked,
    made_unique,
    randomised,
)
