"""Headless Chromium and Firefox, and a report's page in either."""

import json
import os
import shutil
from base64 import b64decode

import pandas as pd
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from rdn.report.page import write_report

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --window-size=1366,900
--disable-features=BackForwardCache"""
PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}
# Firefox's driver sees the page's functions, but not its constants.
HELPERS = """const find = (selector, within = document) => within.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];"""
NEXT_FRAMES = "requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(arguments[0])))"


def chromium():
    """With both programs given, selenium downloads nothing."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS.split():
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def firefox(folder):
    """It saves downloads in `folder`, and the errors of scripts in a log there."""
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    for flag in ("--headless", "--width=1366", "--height=900"):
        options.add_argument(flag)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(folder))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    options.set_preference("browser.download.viewableInternally.enabledTypes", "")
    options.set_preference("browser.sessionhistory.max_total_viewers", 0)
    log = str(folder / "console.log")
    service = webdriver.FirefoxService(shutil.which("geckodriver"), log_output=log)
    return webdriver.Firefox(options, service)


class Page:
    def __init__(self, browser, folder):
        self.browser, self.folder, self.shown = browser, folder, None
        self.path = folder / "report.html"
        self.is_firefox = browser.name == "firefox"
        if not self.is_firefox:
            behaviour = {"behavior": "allow", "downloadPath": str(folder)}
            browser.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)

    def run(self, script, *arguments):
        return self.browser.execute_script(HELPERS + script, *arguments)

    def open(self, result, title="Study"):
        """Loading takes a second, so a page that is open already only forgets its state."""
        if result is self.shown:
            self.run("reset(); document.activeElement.blur()")
            return
        write_report(self.path, result, title=title)
        self.browser.get(self.path.as_uri())
        self.shown = result

    def find(self, selector):
        found = self.browser.find_element("css selector", selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def texts(self, selector):
        script = "return findAll(arguments[0]).filter((each) => each.checkVisibility())"
        return self.run(f"{script}.map((each) => each.textContent)", selector)

    def type(self, selector, text):
        box = self.find(selector)
        box.send_keys(Keys.CONTROL, "a")
        box.send_keys(Keys.DELETE, str(text))

    def select(self, selector, text):
        Select(self.find(selector)).select_by_visible_text(text)

    def selected(self, selector):
        return self.run("return find(arguments[0]).selectedOptions[0].text", selector)

    def settle(self):
        self.browser.execute_async_script(NEXT_FRAMES)

    def plot(self, figure, part):
        """Of a figure's first panel, once scrolling to it has drawn it."""
        node = self.find(f"#{figure} .plot")
        self.settle()
        return self.run(f"return arguments[0].{part}", node)

    def draw_all(self):
        self.run("update({isPrinting: true}); update({isPrinting: false})")

    def download(self, button, name, keys=None):
        path = self.folder / name
        path.unlink(missing_ok=True)
        self.find(button).send_keys(keys) if keys else self.find(button).click()
        WebDriverWait(self.browser, 20, 0.02).until(lambda _: path.exists() and path.stat().st_size)
        return path

    def export_text(self, table):
        path = self.download(f"#{table}-table .export", f"{table}_selected.tsv")
        return path.read_text("utf-8")

    def export(self, table, subject="selected"):
        path = self.download(f"#{table}-table .export", f"{table}_{subject}.tsv")
        return pd.read_csv(path, sep="\t")

    def copy(self, button):
        """What a click puts on the clipboard."""
        self.find(button).click()
        box = self.run("return document.body.appendChild(element('textarea'))")
        box.send_keys(Keys.CONTROL, "v")
        return self.run("arguments[0].remove(); return arguments[0].value", box)

    def resize(self, width):
        """Return the page's width, since Firefox makes no window as narrow as a phone."""
        if self.is_firefox:
            self.browser.set_window_size(width, 900)
        else:
            size = {"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": width < 640}
            self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.settle()
        return self.run("return document.documentElement.clientWidth")

    def print_on_a4(self):
        if self.is_firefox:
            paper = PrintOptions()
            paper.page_width, paper.page_height = 21, 29.7
            encoded = self.browser.print_page(paper)
        else:  # Chromium's driver would give up after 10 seconds.
            inches = {"paperWidth": 8.27, "paperHeight": 11.69}
            encoded = self.browser.execute_cdp_cmd("Page.printToPDF", inches)["data"]
        (path := self.folder / "report.pdf").write_bytes(b64decode(encoded))
        return path

    def errors(self):
        if not self.is_firefox:
            return self.browser.get_log("browser")
        lines = (self.folder / "console.log").read_text("utf-8").splitlines()
        return [line for line in lines if line.startswith("JavaScript error: file:")]

    def requests(self):
        """Only Chromium lists them."""
        log = [] if self.is_firefox else self.browser.get_log("performance")
        events = [json.loads(each["message"])["message"] for each in log]
        sent = [each["params"] for each in events if each["method"] == "Network.requestWillBeSent"]
        return {each["request"]["url"] for each in sent if each["documentURL"].startswith("file:")}
