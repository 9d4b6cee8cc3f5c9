"""Headless Chromium, driven by its DevTools protocol over two pipes."""

import base64
import contextlib
import json
import os
import shutil
import signal
import subprocess

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


class Browser(contextlib.AbstractContextManager):
    def __init__(self, profile, width=1440, height=900):
        flags = [
            "--headless",
            "--remote-debugging-pipe",
            f"--user-data-dir={profile}",
            "--disable-gpu",
            "--disable-background-networking",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),  # it has none for root
        ]
        # It reads from descriptor 3 and writes to 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM, *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self.received = b""
        self.events = []
        self.session = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", targetId=tab["targetId"], flatten=True)
        self.resize(width, height)
        self.call("Runtime.enable")
        self.call("Log.enable")

    def __exit__(self, *error):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def call(self, method, **parameters):
        self.process.stdin.write(json.dumps({"id": 1, "method": method, "params": parameters} | self.session).encode())
        self.process.stdin.write(b"\0")
        self.process.stdin.flush()
        while True:
            while b"\0" not in self.received:
                more = self.process.stdout.read1()
                assert more, "Chromium has ended"
                self.received += more
            text, _, self.received = self.received.partition(b"\0")
            message = json.loads(text)
            if "id" in message:
                assert "error" not in message, message
                return message["result"]
            self.events.append(message)

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="it.textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((it) => {expression})")

    def screenshot(self):
        """A PNG."""
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def complaints(self):
        """Uncaught errors, refused loads and all else that the console shows."""
        kinds = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
        return [event["params"] for event in self.events if event["method"] in kinds]
