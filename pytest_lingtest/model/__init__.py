"""What an API's entities and operations are, and which requests are safe. Nothing else guesses this from names."""

from pytest_lingtest.model import queries, traits
from pytest_lingtest.model.api import ApiModel
from pytest_lingtest.model.composition import compose, may_find_by
from pytest_lingtest.model.effects import Effect
from pytest_lingtest.model.endpoint import Endpoint
from pytest_lingtest.model.entities import Entity
from pytest_lingtest.model.families import Verb
from pytest_lingtest.model.index import success_schema
from pytest_lingtest.model.key_fields import Field, Score, capture_of, declared_fields, observed_fields, ranked
from pytest_lingtest.model.key_producers import nearest_first
from pytest_lingtest.model.keys import UNUSED_INT32, UNUSED_INT64, WantedKey, is_unused, nouns_in, nouns_of_parameter
from pytest_lingtest.model.links import Link, parse_link
from pytest_lingtest.model.names import Words, generalisations, is_plural, snake, words
from pytest_lingtest.model.pins import PinnedFixture, effect_pin, find_operation, pin_advice, pin_evidence, pin_name
from pytest_lingtest.model.producers import Producer
from pytest_lingtest.model.references import collections_meant, is_own_key, is_reference
from pytest_lingtest.model.roles import Role, RoleKind
from pytest_lingtest.model.routes import CHOICE, KEY, PathKey, Route, Shape, literals, noun_of
from pytest_lingtest.model.rules import Evidence, evidence_of, first_match
from pytest_lingtest.model.safety import ComposedRequest, Pin, Refusal, SentKey, Source, Use, Verdict, judge
