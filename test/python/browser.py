"""Headless Chromium, driven through its DevTools pipe. It can resolve no host."""

import base64
import json
import os
import shutil
import socket
import subprocess

CHROMIUM = shutil.which("chromium")
FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]


class Browser:
    def __init__(self, profile):
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(120)
        # It reads descriptor 3 and writes descriptor 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&0', "sh", CHROMIUM, *FLAGS, f"--user-data-dir={profile}"]
        environment = os.environ | {"HOME": str(profile)}
        self._process = subprocess.Popen(command, stdin=theirs, stderr=subprocess.DEVNULL, env=environment)
        theirs.close()
        self._unread, self._sent, self._session = b"", 0, {}
        self.events = []
        page = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **page)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")
        self.send("Emulation.setDeviceMetricsOverride", width=1100, height=800, deviceScaleFactor=1, mobile=False)

    def close(self):
        """It exits when its pipe closes."""
        self._channel.close()
        self._process.wait(60)

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._channel.recv(1 << 20)
            assert more, "Chromium has exited"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def send(self, method, **parameters):
        self._sent += 1
        request = {"id": self._sent, "method": method, "params": parameters, **self._session}
        self._channel.sendall(json.dumps(request).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._sent:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path):
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        self.await_load()

    def await_load(self):
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def evaluate(self, expression):
        outcome = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in outcome, outcome
        return outcome["result"].get("value")

    def each(self, selector, expression="each.textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(each => {expression})")

    def point_at(self, selector, click=False):
        x, y = self.evaluate(
            f"""{{ const element = document.querySelector({json.dumps(selector)});
                element.scrollIntoView({{block: "center"}});
                const box = element.getBoundingClientRect();
                [box.x + box.width / 2, box.y + box.height / 2] }}"""
        )
        self.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for action in ("mousePressed", "mouseReleased") if click else ():
            self.send("Input.dispatchMouseEvent", type=action, x=x, y=y, button="left", clickCount=1)

    def complaints(self):
        """Errors in the page's script, and whatever its policy has blocked."""
        return self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded")

    def screenshot(self):
        """A PNG of the whole page."""
        whole = self.send("Page.getLayoutMetrics")["cssContentSize"] | {"scale": 1}
        return base64.b64decode(self.send("Page.captureScreenshot", clip=whole, captureBeyondViewport=True)["data"])
