import json
import shutil

import pytest
from harness.daemon import Daemon
from harness.motley import FLAWED, FOLDER, MOTLEY, ONE, SWEEP, edit_store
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

    def quicken(self):
        """Until the next load, the page's timers run 25 times as fast."""
        self.run("const usual = setTimeout; setTimeout = (f, ms, ...x) => usual(f, ms / 25, ...x)")

    def call(self, module, function, *arguments):
        """What a function of the page's returns, or the message that it throws."""
        script = """const [module, name, values, done] = arguments;
            import(`./web/${module}.js`).then((all) => all[name](...values))
              .then((it) => (it instanceof Map ? Object.fromEntries(it) : it), (it) => it.message)
              .then(done);"""
        return self.driver.execute_async_script(script, module, function, arguments)

    def download(self, selector, path, text=""):
        """Clicks a link, which must save this file, and gives the file's text."""
        downloads = {"behavior": "allow", "downloadPath": str(path.parent)}
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
        self.click(selector, text)
        self.until(lambda: path.exists() and path.stat().st_size > 0)
        return path.read_text()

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
def node(tmp_path_factory):
    """Job 1 is the sweep, and job 2 has the flaws. The winner at 30 took another's place, and the
    peaks were measured last."""
    folder = tmp_path_factory.mktemp("dashboard")
    kernels = shutil.copytree(FOLDER, folder / "kernels")
    requests = [{"op": "fma", "n": 4096, "strategy": "default"}, ONE | {"n": 20}]
    (kernels / "suites").mkdir()
    suite = {"name": "peaks", "measures_peaks": True, "requests": requests}
    (kernels / "suites" / "peaks.json").write_text(json.dumps(suite))
    with Daemon(folder, "--kernels", kernels) as daemon:
        daemon.kernels = kernels
        daemon.bench(**SWEEP)
        daemon.bench(**FLAWED)
        for tile in (9, 1):
            fields = MOTLEY | {"knobs": {"tile": tile, "lanes": 1}, "samples": 21}
            tie = daemon.bench(n=30, **fields)["results"][0]["best"]
        # The daemon is not told of this edit, so it must come before any look-up.
        names = ["kernel", "library", "time_us", "ci_us", "samples", "gflops", "gbytes_per_s"]
        tie = {name: tie[name] for name in names} | {"config": {"tile": 1, "lanes": 77, "flaw": 0}}
        edit_store(daemon, "UPDATE winners SET ties = ?", json.dumps([tie]))
        daemon.bench(suite="peaks", samples=3)
        yield daemon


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
