"""A headless Chromium, driven by real pointer and key events, and what page_test.py asks of it."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.common.action_chains import ActionChains
except ImportError:
    webdriver = None

if not (webdriver and shutil.which("chromium") and shutil.which("chromedriver")):
    print("SKIPPED: this needs chromium, chromedriver and Python's selenium")
    sys.exit(77)


class Browser:
    def __init__(self, folder: Path) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ["headless", "disable-gpu", "disable-background-networking",
                     "disable-component-update", "host-resolver-rules=MAP * ~NOTFOUND",
                     f"user-data-dir={folder}/profile"]:
            options.add_argument(f"--{flag}")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # The sandbox cannot start as root.
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)

    def open(self, path: Path, width: int = 1200, scheme: str = "light") -> None:
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.driver.get(f"file://{path}")
        self.settle()

    def console(self) -> list[str]:
        """What was logged since the last call, but for advice on how pixel_row() reads."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if "getImageData" not in entry["message"]]

    def value(self, expression: str, *arguments: object) -> Any:
        return self.driver.execute_script(f"return {expression}", *arguments)

    def settle(self) -> None:
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def all(self, selector: str) -> Any:
        return self.driver.find_elements("css selector", selector)

    def text(self, selector: str) -> str:
        """What a reader sees there, with white space made single. Nothing, if it is hidden."""
        return " ".join(self.value("""[...document.querySelectorAll(arguments[0])]
            .filter((one) => one.checkVisibility()).map((one) => one.innerText).join(' ')""",
                                   selector).split())

    def rows(self, selector: str) -> Any:
        return self.value("""[...document.querySelectorAll(arguments[0] + ' tr')]
            .map((row) => [...row.cells].map((cell) => cell.innerText.trim()))""", selector)

    def click(self, selector: str, index: int = 0) -> None:
        self.all(selector)[index].click()
        self.settle()

    def press(self, *keys: str) -> None:
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()
        self.settle()

    def point(self, x: float, y: float) -> Any:
        """Actions that begin at this pixel of the timeline's canvas."""
        left, top = self.value("""((box) => [box.left, box.top])(
            document.getElementById('timeline').getBoundingClientRect())""")
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(-int(-left - x), -int(-top - y))
        return actions

    def tooltip_at(self, x: float, y: float) -> str:
        self.point(x, y).perform()
        return self.text("#tooltip")

    def pixel_row(self, y: float) -> list[str | None]:
        """One line of the timeline's canvas, each pixel as CSS spells a colour."""
        data = self.value("""((canvas) => [...canvas.getContext('2d')
            .getImageData(0, arguments[0], canvas.width, 1).data])(
                document.getElementById('timeline'))""", y)
        return [f"rgb({r}, {g}, {b})" if alpha else None
                for r, g, b, alpha in zip(*[iter(data)] * 4)]

    def legend(self) -> dict[str, str]:
        return dict(self.value("""[...document.querySelectorAll('#legend .keyed')].map((key) =>
            [key.innerText, getComputedStyle(key.firstChild).backgroundColor])"""))

    def place(self, backend: str, part: str) -> Any:
        """The canvas's y for the top of a part of a backend's band: requests, waits or lanes."""
        return self.value("""BACKENDS.findIndex(({name}) => name === arguments[0]) * BAND_HEIGHT +
            BAND[arguments[1]] - document.getElementById('tracks').scrollTop""", backend, part) + 1

    def view(self) -> Any:
        return self.value("[timeline.from, timeline.to]")
