import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

# It may reach only the tests' own pages. Its sandbox cannot start as root or in a container.
FLAGS = [
    "--headless=new",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP hone.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Page:
    """The dashboard in a browser. Whatever looks for an element waits for it."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, url, address="", width=1280, scheme="light"):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.get(f"{url}/#/{address}")

    def until(self, condition):
        ignored = [StaleElementReferenceException]
        return WebDriverWait(self.driver, 60, 0.03, ignored).until(lambda _: condition())

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def hurry(self):
        """As on coming back to the tab, it does not wait for its next poll."""
        self.run("document.dispatchEvent(new Event('visibilitychange'))")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText)"
        return [" ".join(text.split()) for text in self.run(script, selector)]

    def shows(self, selector, text):
        return self.until(lambda: any(text in each for each in self.texts(selector)))

    def find(self, selector, text=""):
        def first():
            found = self.driver.find_elements(By.CSS_SELECTOR, selector)
            return next((each for each in found if each.is_displayed() and text in each.text), None)

        return self.until(first)

    def click(self, selector, text=""):
        self.until(lambda: self.find(selector, text).click() or True)

    def type(self, name, text):
        field = self.find(f"input[name={name}]")
        field.clear()
        field.send_keys(text)

    def choose(self, selector, value):
        self.until(lambda: Select(self.find(selector)).select_by_value(str(value)) or True)

    def chart(self, card):
        """Each series' values, by its label."""
        script = """
            const chart = Chart.getChart(document.querySelector(arguments[0] + " canvas"));
            return chart?.data.datasets.map(({ label, data }) =>
              [label ?? "",
               data.map((each, i) => [each.x ?? chart.data.labels[i], each.y ?? each])]);"""
        self.find(f"{card} canvas")
        return dict(self.until(lambda: self.run(script, card)))


@pytest.fixture(scope="session")
def driver():
    program = shutil.which("chromedriver")
    if not program:
        pytest.skip("needs chromium-driver")
    options = webdriver.ChromeOptions()
    for flag in FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(program), options=options) as chrome:
        yield chrome


@pytest.fixture
def page(driver):
    """A test fails if a script does, or if the page breaks its own Content-Security-Policy."""
    yield Page(driver)
    driver.get("about:blank")
    assert [each for each in driver.get_log("browser") if each["source"] != "network"] == []
