"""The system's Chromium and Firefox, offline and headless, behind one interface with a real mouse and keyboard.

Each is driven over its own WebSocket, with no driver in between: the DevTools protocol, and WebDriver BiDi.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
import pytest
from websockets.sync.client import connect

_PATIENCE = 60
_VISITS = count()
_FIREFOX_KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Shift": "\ue008", "Control": "\ue009"}
_CHROMIUM_KEYS = {
    "Tab": {"key": "Tab", "windowsVirtualKeyCode": 9},
    "Shift+Tab": {"key": "Tab", "windowsVirtualKeyCode": 9, "modifiers": 8},
    "Enter": {"key": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"},
    "Control+v": {"key": "v", "modifiers": 2, "commands": ["paste"]},
}
# Both browsers are set up to use little CPU: fewer processes, and no features that a test does not need.
_CHROMIUM_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--no-sandbox",  # it cannot start as root, or in most containers
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-gpu",
    "--in-process-gpu",
    "--kiosk",
    "--window-size=100,100",  # `open` sets the size of the page
    "--disable-features=BackForwardCache,RenderDocument,MediaRouter,Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
]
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

    def __init__(self, socket: Any) -> None:
        self._socket, self._ids, self._size = socket, count(), (0, 0)

    def send(self, method: str, until: str | None = None, **parameters: Any) -> Any:
        """Waits for the reply, and for the event that `until` names."""
        number, reply = next(self._ids), None
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while reply is None or until:
            message = json.loads(self._socket.recv(_PATIENCE))
            assert "error" not in message, message
            reply = message if message.get("id") == number else reply
            until = None if message.get("method") == until else until
        return reply["result"]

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
    def __init__(self, socket: Any) -> None:
        super().__init__(socket)
        self.send("Page.enable")
        self.send("Page.addScriptToEvaluateOnNewDocument", source=f"({_WATCH})()")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def press(self, *keys: str) -> None:
        for key in keys:
            for step in ("keyDown", "keyUp"):
                self.send("Input.dispatchKeyEvent", type=step, **_CHROMIUM_KEYS.get(key, {"key": key, "text": key}))

    def reload(self) -> None:
        self.send("Page.reload", until="Page.loadEventFired")

    def _navigate(self, url: str) -> None:
        self.send("Page.navigate", until="Page.loadEventFired", url=url)

    def _resize(self, width: int, height: int) -> None:
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def _evaluate(self, function: str) -> str:
        outcome = self.send("Runtime.evaluate", expression=f"({function})()", awaitPromise=True)
        assert "exceptionDetails" not in outcome, outcome["result"]
        return outcome["result"]["value"]

    def _click_at(self, x: int, y: int) -> None:
        for step in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=step, x=x, y=y, button="left", clickCount=1)


class Firefox(Browser):
    def __init__(self, socket: Any) -> None:
        super().__init__(socket)
        self.send("session.new", capabilities={})
        self.tab = self.send("browsingContext.create", type="tab")["context"]
        self.send("script.addPreloadScript", functionDeclaration=_WATCH)

    def press(self, *keys: str) -> None:
        actions = []
        for key in keys:
            held = [_FIREFOX_KEYS.get(name, name) for name in re.split(r"(?<=\w)\+", key)]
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
def _started(program: str, profile: Path, *arguments: str) -> Iterator[str]:
    """Gives the WebSocket address that the browser announces."""
    log, deadline = profile / "log.txt", time.monotonic() + _PATIENCE
    with (
        log.open("wb") as output,
        subprocess.Popen([program, *arguments], stdout=output, stderr=output, start_new_session=True) as process,
    ):
        try:
            while not (found := re.search(r"listening on (ws:\S+)\n", said := log.read_text(errors="replace"))):
                assert process.poll() is None, said
                assert time.monotonic() < deadline, said
                time.sleep(0.05)
            yield found[1]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _connect(address: str) -> Any:
    return connect(address, proxy=None, max_size=None, open_timeout=_PATIENCE)


@contextmanager
def chromium(profile: Path) -> Iterator[Chromium]:
    program = _program("chromium", "chromium-browser", "google-chrome")
    flags = ["--headless", "--remote-debugging-port=0", f"--user-data-dir={profile}", *_CHROMIUM_FLAGS]
    with _started(program, profile, *flags, "about:blank") as address:
        new_tab = httpx.put(f"http://{urlsplit(address).netloc}/json/new", trust_env=False, timeout=_PATIENCE).json()
        with _connect(new_tab["webSocketDebuggerUrl"]) as socket:
            yield Chromium(socket)


@contextmanager
def firefox(profile: Path) -> Iterator[Firefox]:
    program = _program("firefox-esr", "firefox")
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in _FIREFOX_PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    flags = ["--headless", "--no-remote", "--offline", "--remote-debugging-port=0", "--profile", str(profile)]
    with _started(program, profile, *flags) as address, _connect(f"{address}/session") as socket:
        yield Firefox(socket)
