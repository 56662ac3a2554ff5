"""Open pages follow the daemon, and say when they cannot."""

import shutil

from harness.command import frozen
from harness.daemon import BUILD, HONED
from harness.motley import MOTLEY
from harness.uploads import negation, put, send


def is_troubled(page):
    return not page.run("return document.querySelector('#trouble').hidden")


def test_every_page_notices_a_daemon_that_hangs_and_its_return(page, node):
    page.open(node.url, "jobs")
    page.find(".jobs li")
    page.quicken()
    signs = {"jobs/1": ".heat", "winner?op=copy&n=30": "dl", "jobs/999": ".empty", "": ".device"}
    for address, sign in signs.items():
        page.open(node.url, address)
        page.find(sign)
        page.until(lambda: not is_troubled(page))
        with frozen(node):
            page.find("#trouble", "does not answer")
        page.until(lambda: not is_troubled(page))


def test_an_open_winner_s_page_shows_and_saves_the_new_winner(page, node, tmp_path):
    def tune(tile):
        node.bench(n=31, **MOTLEY | {"knobs": {"tile": tile, "lanes": 1}, "samples": 21})
        return node.get("/best/source?op=copy&n=31")

    def shown():
        return page.run("return document.querySelector('#source pre')?.textContent")

    first = tune(9)
    page.open(node.url, "odd")
    page.quicken()
    page.open(node.url, "winner?op=copy&n=31")
    page.until(lambda: shown() == first)
    second = tune(1)
    page.shows("#winner .config", "tile=1")
    page.until(lambda: shown() == second)
    assert first != second == page.download("#source a", tmp_path / "hone_copy.c")


def test_a_new_op_joins_the_form_and_what_was_typed_stays(page, node):
    page.open(node.url)
    page.choose("#what", "op:copy")
    page.type("n", "64..256")
    put(node, "/ops/newcomer", negation())
    page.hurry()
    page.until(lambda: "newcomer" in page.texts("#what option"))
    assert page.find("#what").get_property("value") == "op:copy"
    assert page.find("input[name=n]").get_property("value") == "64..256"
    send(node, "DELETE", "/ops/newcomer")


def test_the_pages_are_served_after_an_upgrade_has_replaced_the_program(start_daemon, tmp_path):
    (tmp_path / "bin").mkdir()
    for folder in "share", "libexec":
        (tmp_path / folder).symlink_to(BUILD / folder)
    node = start_daemon("--confine", "off")
    node.command[0] = shutil.copy(HONED, tmp_path / "bin")
    node.restart()
    (tmp_path / "bin" / "honed").unlink()
    assert "<title>hone</title>" in node.get("/")
