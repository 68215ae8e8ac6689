"""The default `lingtest_client`."""

from typing import Any

from pytest_lingtest.run.client import TargetClient
from pytest_lingtest.run.target import Target


class LazyClient(TargetClient):
    """A client that is built at its first use. Every case gets one, few use it, and building it is slow."""

    def __init__(self, target: Target) -> None:
        vars(self)["_pending"] = target

    def __getattr__(self, name: str) -> Any:
        self._build()
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._build()
        super().__setattr__(name, value)

    @property
    def is_customised(self) -> bool:
        """Whether a fixture has added something that the case's requests must carry."""
        return "_pending" not in vars(self) and bool(self.headers or self.params or self.cookies or self.auth)

    def _build(self) -> None:
        if target := vars(self).pop("_pending", None):
            vars(self).update(vars(target.client()))
