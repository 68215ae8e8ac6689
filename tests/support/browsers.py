"""The system's Chromium and Firefox, offline and headless, behind one interface with a real mouse and keyboard.

Playwright drives Chromium. It cannot open a page in Firefox ESR, so that is driven through WebDriver BiDi directly.
"""

import json
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest

_PATIENCE = 60
_VISITS = count()
_KEY_CODES = {"Tab": "\ue004", "Enter": "\ue007", "Shift": "\ue008", "Control": "\ue009", "ArrowDown": "\ue015"}
# Both browsers are set up to use little CPU: fewer processes, and no features that a test does not need.
_CHROMIUM_FLAGS = ["--disable-gpu", "--in-process-gpu", "--disable-site-isolation-trials"]
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtab.preload": False,
    "browser.sessionhistory.max_total_viewers": 0,
    "browser.newtabpage.enabled": False,
    "browser.formfill.enable": False,
    "signon.rememberSignons": False,
    "places.history.enabled": False,
    "ui.prefersReducedMotion": 1,
    "browser.translations.enable": False,
    "reader.parse-on-load.enabled": False,
}
_WATCH = """() => {
  window.trouble = [];
  addEventListener("error", (event) => trouble.push(event.message));
  addEventListener("unhandledrejection", (event) => trouble.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => trouble.push(`blocked: ${event.blockedURI}`));
}"""
_CENTRE = """(selector, text) => {
  const visible = [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());
  const node = visible.find((it) => it.innerText.includes(text));
  if (!node) throw new Error(`nothing visible matches ${selector} with "${text}"`);
  node.scrollIntoView({ block: "nearest" });
  const box = node.getClientRects()[0];
  return [Math.round(box.x + box.width / 2), Math.round(box.y + box.height / 2)];
}"""
_TEXTS = """(selector) => {
  const visible = [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());
  return visible.map((it) => it.innerText);
}"""
# A <details> announces its toggle in a later task.
_AFTER_PENDING_EVENTS = """async () => {{
  await new Promise((done) => setTimeout(done));
  return JSON.stringify([await ({function})(...{arguments}) ?? null, window.trouble ?? []]);
}}"""


class Browser(ABC):
    """Whatever is read from a page also checks that the page has had no error, and has asked for no other file."""

    _size = (0, 0)

    def run(self, function: str, *arguments: Any) -> Any:
        script = _AFTER_PENDING_EVENTS.format(function=function, arguments=json.dumps(arguments))
        value, trouble = json.loads(self._evaluate(script))
        assert trouble == []
        return value

    def open(self, url: str, width: int = 900, height: int = 600) -> None:
        """As in a new tab. The query is new each time, since a change of the fragment alone loads nothing."""
        if self._size != (width, height):
            self._size = (width, height)
            self._resize(width, height)
        self._navigate(urlsplit(url)._replace(query=str(next(_VISITS))).geturl())

    def texts(self, selector: str) -> list[str]:
        """Of the visible matches, each on one line."""
        return [" ".join(text.split()) for text in self.run(_TEXTS, selector)]

    def text(self, selector: str) -> str:
        """Of the one visible match, as it is laid out."""
        (text,) = self.run(_TEXTS, selector)
        return text

    def click(self, selector: str, text: str = "") -> None:
        self._click_at(*self.run(_CENTRE, selector, text))

    def type(self, selector: str, text: str) -> None:
        self.click(selector)
        self.press(*text)

    def choose(self, selector: str, value: str) -> None:
        """The list of a <select> is outside the page, where no mouse event reaches."""
        change = "it.focus(); it.value = value; it.dispatchEvent(new Event('change', { bubbles: true }))"
        self.run(f"(selector, value) => {{ const it = document.querySelector(selector); {change} }}", selector, value)

    def back(self) -> None:
        self.run("() => new Promise((done) => { onhashchange = () => done(); history.back() })")

    @property
    def address(self) -> str:
        return self.run("() => location.href")

    @abstractmethod
    def press(self, *keys: str) -> None:
        """One after the other, each such as "a", "Enter" or "Shift+Tab"."""

    @abstractmethod
    def reload(self) -> None: ...

    @abstractmethod
    def _navigate(self, url: str) -> None: ...

    @abstractmethod
    def _resize(self, width: int, height: int) -> None: ...

    @abstractmethod
    def _evaluate(self, function: str) -> str: ...

    @abstractmethod
    def _click_at(self, x: int, y: int) -> None: ...


class Chromium(Browser):
    def __init__(self, page: Any) -> None:
        self.page = page
        page.add_init_script(f"({_WATCH})()")

    def press(self, *keys: str) -> None:
        for key in keys:
            self.page.keyboard.press(key)

    def reload(self) -> None:
        self.page.reload()

    def _navigate(self, url: str) -> None:
        self.page.goto(url)

    def _resize(self, width: int, height: int) -> None:
        self.page.set_viewport_size({"width": width, "height": height})

    def _evaluate(self, function: str) -> str:
        return self.page.evaluate(function)

    def _click_at(self, x: int, y: int) -> None:
        self.page.mouse.click(x, y)


class Firefox(Browser):
    def __init__(self, socket: Any) -> None:
        self._socket, self._ids = socket, count()
        self.send("session.new", capabilities={})
        self.tab = self.send("browsingContext.create", type="tab")["context"]
        self.send("script.addPreloadScript", functionDeclaration=_WATCH)

    def send(self, method: str, **parameters: Any) -> Any:
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": parameters}))
        reply = json.loads(self._socket.recv(_PATIENCE))
        assert reply["type"] == "success", reply
        return reply["result"]

    def press(self, *keys: str) -> None:
        actions = []
        for key in keys:
            held = [_KEY_CODES.get(name, name) for name in re.split(r"(?<=\w)\+", key)]
            actions += [{"type": "keyDown", "value": code} for code in held]
            actions += [{"type": "keyUp", "value": code} for code in reversed(held)]
        self._perform("key", actions)

    def reload(self) -> None:
        self.send("browsingContext.reload", context=self.tab, wait="complete")

    def _navigate(self, url: str) -> None:
        self.send("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def _resize(self, width: int, height: int) -> None:
        self.send("browsingContext.setViewport", context=self.tab, viewport={"width": width, "height": height})

    def _evaluate(self, function: str) -> str:
        outcome = self.send(
            "script.evaluate", expression=f"({function})()", target={"context": self.tab}, awaitPromise=True
        )
        assert outcome["type"] == "success", outcome["exceptionDetails"]["text"]
        return outcome["result"]["value"]

    def _click_at(self, x: int, y: int) -> None:
        button = [{"type": step, "button": 0} for step in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", "x": x, "y": y}, *button])

    def _perform(self, device: str, actions: list[dict[str, Any]]) -> None:
        self.send(
            "input.performActions", context=self.tab, actions=[{"type": device, "id": device, "actions": actions}]
        )


def _program(*names: str) -> str:
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {' or '.join(names)} on PATH")


@contextmanager
def chromium() -> Iterator[Chromium]:
    program = _program("chromium", "chromium-browser", "google-chrome")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=_CHROMIUM_FLAGS)
        yield Chromium(browser.new_page(offline=True))
        browser.close()


@contextmanager
def firefox(profile: Path, frames_a_second: int = 5) -> Iterator[Firefox]:
    program = _program("firefox-esr", "firefox")
    connect = pytest.importorskip("websockets.sync.client").connect
    preferences = _FIREFOX_PREFERENCES | {"layout.frame_rate": frames_a_second}
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(it)});' for name, it in preferences.items())
    )
    command = [program, "--headless", "--no-remote", "--offline", "--remote-debugging-port=0", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next((line.split()[-1] for line in process.stderr if "BiDi listening on" in line), None)
            assert address, "Firefox ended before it listened"
            with connect(f"{address}/session", proxy=None, max_size=None, open_timeout=_PATIENCE) as socket:
                yield Firefox(socket)
        finally:
            process.kill()
