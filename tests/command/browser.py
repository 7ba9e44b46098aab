"""Headless Chromium, driven through the DevTools protocol with real keys, clicks and history."""

import json
import os
import select
import subprocess
import tempfile
from pathlib import Path

from support import PATIENCE_SECONDS

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--window-size=1280,900",
         "--remote-debugging-pipe"]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", "chromium", *FLAGS,
             *sandbox, f"--user-data-dir={self.profile.name}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread, self.count, self.session, self.events = b"", 0, {}, []
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        self.send("Page.enable")
        self.send("Runtime.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        with self.process:
            self.process.terminate()
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0], "no answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        assert message.get("method") != "Runtime.exceptionThrown", message
        self.events.append(message.get("method"))
        return message

    def send(self, method, **parameters):
        self.count += 1
        request = {"id": self.count, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.count:
            pass
        assert "result" in answer, answer
        return answer["result"]

    def send_and_wait(self, event, method, **parameters):
        self.events.clear()
        self.send(method, **parameters)
        while event not in self.events:
            self.receive()

    def open(self, path):
        self.send_and_wait("Page.loadEventFired", "Page.navigate",
                           url=Path(path).resolve().as_uri())

    def back(self, event="Page.navigatedWithinDocument"):
        history = self.send("Page.getNavigationHistory")
        self.send_and_wait(event, "Page.navigateToHistoryEntry",
                           entryId=history["entries"][history["currentIndex"] - 1]["id"])
        self.value("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def value(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression):
        """The expression's value for each `node` that the selector finds."""
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          f".map((node) => {expression})")

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def point_at(self, selector, text="", across=0.5):
        """Moves the mouse to the first such element whose text starts with `text`."""
        x, y = self.value(f"""(() => {{
            const node = [...document.querySelectorAll({json.dumps(selector)})]
                .find((node) => node.textContent.startsWith({json.dumps(text)}));
            node.scrollIntoView({{ block: "center" }});
            const box = node.getClientRects()[0];
            return [box.left + box.width * {across}, box.top + box.height / 2];
        }})()""")
        self.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        return {"x": x, "y": y}

    def click(self, selector, text=""):
        place = self.point_at(selector, text)
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, *keys):
        for key in keys:
            for kind in ("keyDown", "keyUp"):
                self.send("Input.dispatchKeyEvent", type=kind, key=key,
                          windowsVirtualKeyCode=KEY_CODES[key], text="\r" * (key == "Enter"))

    def type_in(self, selector, text):
        self.click(selector)
        self.value("document.execCommand('selectAll'), document.execCommand('delete')")
        for character in text:
            self.send("Input.insertText", text=character)
