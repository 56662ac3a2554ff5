"""The dashboard in headless Chromium, against the real daemon."""

import itertools
import json
import re
import shlex
import shutil

import pytest
from harness.motley import FOLDER, MOTLEY, ONE, QUICK, add_trials, edit_store
from harness.uploads import send

HOSTILE = "<img src=x onerror=document.title='broken'>"
WINNER = "winner?op=copy&n=30"
PAGES = {
    "": "#winners tbody tr",
    "jobs": ".jobs li",
    "jobs/1": ".heat",
    "jobs/2": ".failures li",
    "calls": "#misses p, #misses td",
    WINNER: "dl",
}


def test_without_chart_js_only_the_charts_are_missing(page, node):
    page.driver.execute_cdp_cmd("Network.enable", {})
    page.driver.execute_cdp_cmd("Network.setBlockedURLs", {"urls": ["*/chart.min.js"]})
    try:
        page.open(node.url, "jobs/1")
        page.shows("#throughput", "needs Chart.js")
        page.find(".heat")
    finally:
        page.driver.execute_cdp_cmd("Network.setBlockedURLs", {"urls": []})


def test_an_empty_node_shows_its_devices_and_a_first_request_that_works(page, start_daemon):
    node = start_daemon()
    page.open(node.url)
    page.shows(".device", " ".join(node.get("/devices")["devices"][0]["model"].split()))
    program, url, flag, body = shlex.split(page.find(".empty .command").text)
    assert (program, url, flag) == ("curl", f"{node.url}/bench", "-d")
    node.submit(**json.loads(body))
    page.hurry()
    page.shows(".jobs li", "gemm n=1024")
    page.click(".jobs button", "Cancel")
    page.shows(".jobs li", "cancelled")
    node.stop()
    page.hurry()
    page.find("#trouble", "does not answer")


def test_the_page_asks_for_nothing_elsewhere_and_may_not(page, node):
    page.open(node.url, "jobs/1")
    page.find(".heat")
    fetched = page.run("return performance.getEntriesByType('resource').map((each) => each.name)")
    assert f"{node.url}/web/chart.min.js" in fetched
    assert all(url.startswith(f"{node.url}/") for url in fetched)
    policy = node.request("GET", "/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|\*|:", policy)


def test_winners_are_listed_and_filtered(page, node):
    page.open(node.url)
    page.shows("#winners tbody tr", "fma f32 n=4096")
    assert len(page.texts("#winners tbody tr")) == node.get("/winners")["total"]
    page.type("q", "motley n=30")
    page.until(lambda: len(page.texts("#winners tbody tr")) == 1)
    best = node.get("/best?op=copy&n=30&libraries=false")
    _, kernel, config, time, speed, _, state = page.texts("#winners tbody td")
    assert (kernel, config, state.split()[0]) == ("motley", "tile=1 lanes=1 flaw=0", "fresh")
    assert float(time.removesuffix(" µs")) == pytest.approx(best["time_us"], 0.01)
    assert float(speed.removesuffix(" GB/s")) == pytest.approx(best["gbytes_per_s"], 0.01)
    page.click("input[name=stale]")
    page.shows("#winners", "No winner matches")


def test_a_winners_page_has_its_ties_its_history_and_its_source(page, node, tmp_path):
    page.open(node.url)
    page.click("#winners a", "copy f32 n=30")
    page.shows("#ties tbody tr", "lanes=77")
    assert page.texts("#ties .config") == ["lanes=77"]
    assert [row.split("motley ")[1][:6] for row in page.texts("#history tbody tr")] == [
        "tile=1",
        "tile=9",
    ]
    saved = page.download("#source a", tmp_path / "hone_copy.c")
    assert saved == node.get("/best/source?op=copy&n=30")


def test_throughput_has_a_line_for_each_kernel_and_a_roofline_measured_since(page, node):
    results = node.job(1)["results"]
    page.open(node.url, "jobs/1")
    lines = page.chart("#throughput")
    assert list(lines) == ["copy_plain", "motley", "roofline"]
    for rank, kernel in enumerate(["copy_plain", "motley"]):
        assert lines[kernel] == [
            [each["problem"]["n"], each["kernels"][rank]["gbytes_per_s"]] for each in results
        ]
    peak = node.get("/devices")["devices"][0]["peak_gbytes_per_s"]
    assert all(0 < roof <= peak * 1.001 for _, roof in lines["roofline"])
    page.choose("select[name=measure]", "time_us")
    assert page.chart("#throughput")["motley"][0] == [100, results[0]["kernels"][1]["time_us"]]


def test_a_roofline_that_is_too_low_is_pointed_out_until_the_peaks_are_raised(page, node):
    job = node.bench(n=42, **ONE)["id"]
    for factor, is_too_low in [(2**30, True), (2**-30, False)]:
        edit_store(node, "UPDATE peaks SET time_us = time_us * ?", factor)
        page.open(node.url, "jobs")
        page.click(".jobs a", f"Job {job}")
        page.chart("#throughput")
        assert ("above the roofline" in page.texts("#throughput")[0]) == is_too_low


def test_the_best_time_so_far_follows_the_chosen_problems_trials(page, node):
    times = [each["time_us"] for each in node.trials(1) if each["problem"]["n"] == 200]
    page.open(node.url, "jobs/1")
    page.choose("select[name=problem]", 1)
    steps = page.chart("#search")["best so far"]
    shown = [min(y for x, y in steps if x <= trial) for trial in range(1, len(times) + 1)]
    assert shown == list(itertools.accumulate(times, min))


def test_the_heat_map_takes_any_two_knobs_and_starts_with_the_one_that_mattered(page, node):
    job = node.bench(**MOTLEY | {"n": 40})["id"]
    time_us = "100 * json_extract(config, '$.tile') + json_extract(config, '$.lanes')"
    edit_store(node, f"UPDATE trials SET time_us = {time_us} WHERE job_id = ?", job)
    page.open(node.url, f"jobs/{job}")
    page.find(".heat")
    assert page.texts(".heat tr") == [
        "tile=1 tile=2 tile=4",
        "lanes=1 101 µs 201 µs 401 µs",
        "lanes=2 102 µs 202 µs 402 µs",
    ]
    assert page.texts(".effects label") == ["tile 3.96\u00d7", "lanes 1.01\u00d7"]
    page.choose("select[name=across]", "flaw")
    page.choose("select[name=down]", "lanes")
    assert page.texts(".heat tr") == ["flaw=0", "lanes=1 101 µs", "lanes=2 102 µs"]


def test_a_job_of_many_pages_of_trials_is_read_whole(page, node):
    job = node.bench(n=41, **ONE)["id"]
    add_trials(node, job, 6000)
    edit_store(node, "UPDATE trials SET time_us = 1 WHERE id = (SELECT max(id) FROM trials)")
    page.open(node.url, f"jobs/{job}")
    assert page.chart("#search")["best so far"][-1] == [6001, 1]


def test_failed_trials_show_their_messages_as_text(page, node):
    page.open(node.url, "jobs/2")
    page.click(".failures summary", "<img src=x")
    assert page.texts(".failures .badge") == ["wrong", "crash", "compile_error"]
    message = node.trials(2)[-1]["message"]
    assert page.find(".failures pre").get_property("textContent") == message
    assert page.texts("main img") == []


def test_the_form_starts_a_job_whose_page_follows_it(page, node):
    page.open(node.url)
    page.choose("#what", "op:copy")
    page.click("form summary")
    page.click("input[value=motley]")
    page.type("knobs", "tile=1,2 lanes=1")
    page.type("budget_s", "600")
    for sizes, refusal in [("1,024", "thousands separator"), ("0", '"n"')]:
        page.type("n", sizes)
        page.click("form button", "Start")
        page.shows("form .failure", refusal)
        assert page.find("[aria-invalid=true]").get_attribute("name") == "n"
    page.type("n", "60, 2000000")
    page.click("form button", "Start")
    page.shows("#results tbody tr", "copy f32 n=60")
    assert page.texts("h1 .badge") == ["running"]
    job = node.get("/jobs?limit=1")["jobs"][0]
    fields = {"op": "copy", "dtype": "f32", "n": [60, 2000000], "budget_s": 600, "wait": False}
    assert job["request"] == fields | {"kernels": ["motley"], "knobs": {"tile": [1, 2], "lanes": 1}}
    page.click(".title button", "Cancel")
    page.shows("h1", f"Job {job['id']} cancelled")
    stored = {winner["problem"]["n"] for winner in node.get("/winners", q="copy")["winners"]}
    assert page.texts("#results a") == [f"copy f32 n={n}" for n in fields["n"] if n in stored]


def test_the_form_starts_a_suite_and_asks_for_the_token_until_it_is_right(page, node, start_daemon):
    node = start_daemon("--kernels", node.kernels, "--public-name", "hone.test")
    page.open(f"http://hone.test:{node.port}")
    page.choose("#what", "suite:peaks")
    page.type("budget_s", "0.2")
    page.click("form button", "Start")
    for token in ("wrong", f" {node.token} "):
        page.type("token", token)
        page.click("dialog button", "Send")
    page.shows(".title", "suite peaks budget_s=0.2")
    page.shows("h1", "done")

    endless = ONE | {"n": 8, "min_time_s": 600, "samples": None, "wait": False}
    job = send(node, "POST", "/bench", endless).json["id"]
    page.run("sessionStorage.clear()")
    page.open(f"http://hone.test:{node.port}", f"jobs/{job}")
    page.click(".title button", "Cancel")
    page.click("dialog button", "Cancel")
    page.shows(".title .failure", "token")
    assert node.job(job)["state"] in ("queued", "running")
    page.click(".title button", "Cancel")
    page.type("token", node.token)
    page.click("dialog button", "Send")
    page.shows("h1", "cancelled")
    assert page.run("return [localStorage.length, document.cookie]") == [0, ""]


def test_a_hostile_kernel_name_stays_text_on_every_page(page, start_daemon, tmp_path):
    kernels = shutil.copytree(FOLDER, tmp_path / "kernels")
    manifest = json.loads((kernels / "motley.json").read_text())
    (kernels / "hostile.json").write_text(json.dumps(manifest | {"name": HOSTILE}))
    (kernels / f"{HOSTILE}.json").write_text("{")
    node = start_daemon("--kernels", kernels)
    node.bench(**MOTLEY | QUICK | {"n": 30, "knobs": {"tile": 1, "flaw": [0, 1]}})
    node.stop()
    # A manifest cannot have such a name, so it is put where the pages get theirs.
    for table in ("trials", "winners", "winner_history"):
        edit_store(node, f"UPDATE {table} SET kernel = ?", HOSTILE)
    edit_store(node, "UPDATE results SET result = replace(result, 'motley', ?)", HOSTILE)
    edit_store(
        node, "UPDATE jobs SET request = replace(request, 'motley', ?1), error = ?1", HOSTILE
    )
    node.start()
    for address, places in {
        "": ["#winners td", ".jobs .request", "details.notice pre"],
        "jobs/1": [".title", ".notice", "#results td", ".failures .name", "select[name=kernel]"],
        WINNER: ["h2", "#history td", "#source"],
        f"winner?op={HOSTILE}": [".empty p"],
    }.items():
        page.open(node.url, address)
        if not address:
            page.click("details.notice summary")
        for place in places:
            page.shows(place, HOSTILE)
        assert page.texts("main img") == []
        assert "broken" not in page.driver.title
    page.open(node.url)
    page.shows("#winners td", "stale")


def luminance(colour):
    red, green, blue = (
        ((int(each) / 255 + 0.055) / 1.055) ** 2.4 for each in re.findall(r"\d+", colour)
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (800, "light"), (1041, "light")])
def test_every_page_fits_the_window_and_can_be_read(page, node, width, scheme):
    for address, sign in PAGES.items():
        page.open(node.url, address, width, scheme)
        page.find(sign)
        assert page.run("return document.documentElement.scrollWidth") <= width, address
        cut = "return [...document.querySelectorAll('.rows')].map((each) => each.parentNode)"
        assert page.run(cut + ".filter((box) => box.scrollWidth > box.clientWidth).length") == 0
    style = "return getComputedStyle(document.querySelector(arguments[0]))[arguments[1]]"
    paper = luminance(page.run(style, ".card", "backgroundColor"))
    assert (paper < 0.5) == (scheme == "dark")
    for selector in ("h1", ".quiet", "main a", ".badge"):
        ink = luminance(page.run(style, selector, "color"))
        assert max(ink, paper) / min(ink, paper) >= 4.5, selector


@pytest.mark.parametrize(
    ("address", "message"), [("jobs/999", "no job 999"), ("odd", "no page /odd")]
)
def test_an_address_of_nothing_says_so(page, node, address, message):
    page.open(node.url, address)
    page.shows("main", message)


@pytest.mark.parametrize("name", ["..%2Fschema%2Fopenapi.json", "..", "absent.js", "index"])
def test_only_the_dashboards_own_files_are_served(node, name):
    node.expect(404, "GET", f"/web/{name}")
