"""A list that is valid only while it is empty would be green or red by what other cases happen to leave in it."""

from pytest_lingtest.calibrate.stock import Stock
from pytest_lingtest.calibrate.trials import Trial, Trials
from pytest_lingtest.generate.infer.sketch import Sketch


def with_a_faulty_member(listing: Trial, stock: Stock, trials: Trials) -> Trial | None:
    """The listing with a member of its own, if that shows a fault. Other lists stay as they are, and need no write."""
    if listing.breaks_contract or not listing.works:
        return None
    for maker in _makers(listing.sketch, stock):
        base, name = stock.attached(listing.sketch, maker)
        trial = trials.run(base.needing(name))
        if trial.breaks_contract or trial.crashed:
            return trial
    return None


def _makers(listing: Sketch, stock: Stock) -> list[Sketch]:
    catalog = stock.binder.catalog
    if listing.parents or catalog.producer(listing.operation):
        return []
    producers = catalog.returning(catalog.listed_schema(listing.operation))
    makers = (stock.working.get(producer.operation.key) for producer in producers)
    return [maker for maker in makers if maker][:1]
