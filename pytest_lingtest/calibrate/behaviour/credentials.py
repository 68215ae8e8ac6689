"""Which operations refuse a caller without credentials, whatever the spec says."""

from collections import defaultdict
from collections.abc import Collection

from pytest_lingtest.calibrate.behaviour.probes import Prober
from pytest_lingtest.cases.format import UNFITTED, TestCase, Variant
from pytest_lingtest.cases.steps import status_matches
from pytest_lingtest.cases.variants import Expander
from pytest_lingtest.generate.oracles import REFUSED_CALLERS, BaseCase, is_secured, refused_case
from pytest_lingtest.model import Effect
from pytest_lingtest.run.target import SendOptions
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.wording import counted, listed

_ASKS_FOR_NONE = "calibrate: the server was given no credentials, and asks for none"
_IS_OPEN = "calibrate: the spec secures this read, and the server does not"


class CredentialChecks:
    """Gives each happy case the variants that hold. What the spec secures in vain is reported once for each cause."""

    def __init__(self, prober: Prober, confirmed_before: Collection[str]) -> None:
        """An operation that an earlier calibration saw may have lost its guard since, so it gets no `xfail`."""
        self._prober, self._confirmed_before = prober, confirmed_before
        self._open: dict[str, list[tuple[BaseCase, str]]] = defaultdict(list)

    def variants(self, base: BaseCase, deleted: Collection[str]) -> list[Variant]:
        variants = {variant.id: variant for variant in base.case.variants}
        if not base.verdict.may_be_varied or base.case.auth is False:
            return list(variants.values())
        is_anonymous = not self._prober.target.has_credentials(SendOptions(None, base.operation, base.spec))
        for name in REFUSED_CALLERS:
            old, case = variants.get(name), refused_case(base, name)
            if is_anonymous and old and old.skip is None:
                variants[name] = old.changed(skip=_ASKS_FOR_NONE)
            elif (
                not is_anonymous
                and case.id not in deleted
                and (old or name == "no_credentials" or "no_credentials" in variants)
            ):
                variants |= self._tried(base, case, old)
        return list(variants.values())

    def _tried(self, base: BaseCase, case: TestCase, old: Variant | None) -> dict[str, Variant]:
        with self._prober.probe() as probe:
            step = case.step_json() | {"needs": case.needs, "contract": False}
            status, curl = probe.send(step, is_first=True).response.status, probe.curl()
        old = old.changed(skip=ABSENT) if old and (old.skip or "").startswith(UNFITTED) else old
        if status_matches(case.expected_status, status):
            new = old or Expander(base.case).fold(case)
            return {new.id: new.changed(xfail=ABSENT) if new.xfail and _IS_OPEN in str(new.xfail) else new}
        if old is None:
            return {}
        is_read, was_confirmed = base.step.endpoint.effect == Effect.READS, not is_secured(base)
        if status < 300 and not was_confirmed:
            whom = "without credentials" if case.auth is False else "with wrong credentials"
            self._open[f"{'read' if is_read else 'write'} {whom}"].append((base, curl))
        is_known = (
            status < 300
            and is_read
            and not was_confirmed
            and old.xfail is None
            and base.case.id not in self._confirmed_before
        )
        return {old.id: old.changed(xfail={"reason": _IS_OPEN, "checks": [f"status {status}"]}) if is_known else old}

    def report(self) -> None:
        for cause, found in self._open.items():
            names = listed([base.operation.key for base, _ in found], 3)
            problem = f"anyone can {cause}, though the spec secures it, in {counted(len(found), 'operation')}: {names}"
            self._prober.suspect(found[0][0].case, problem, found[0][1])
