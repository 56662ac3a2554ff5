"""hone add and remove."""

import json
import re
import shutil

import pytest
from harness.command import TWICE


@pytest.fixture
def folder(hone):
    """The op `twice`, and a kernel in a folder of its own that includes a header from above."""
    folder = hone.folder / "my op"
    (folder / "cpu").mkdir(parents=True)
    for name in ("op.json", "reference.c", "twice.h"):
        shutil.copy(TWICE / name, folder)
    manifest = {"name": "mine", "op": "twice", "device": "cpu", "source": "./mine.c"}
    (folder / "cpu" / "a.json").write_text(f'\ufeff// My "kernel.\r\n{json.dumps(manifest)} // End')
    (folder / "cpu" / "mine.c").write_bytes(
        b'/* caf\xe9 */\r\n#include "stddef.h"\r\n # include "../twice.h"\r\n'
        b"void kernel(long n, const T *x, T *y, long *t, void *work) { twice(n, x, y, t); }"
    )
    (folder / "notes.txt").write_text("not for the daemon")
    (folder / "saved job.json").write_text('{"id": 7, "request": {"op": "twice"}}')
    (folder / "sizes.json").write_text("[8, 16] // Not a manifest.")
    return folder


def test_large_knob_values_keep_their_last_digit(hone, start_daemon, folder):
    values = [10**15, 10**15 + 1, *range(2**53 - 12, 2**53), 1 - 2**53]
    manifest = {"name": "mine", "op": "twice", "device": "cpu", "source": "mine.c"}
    manifest |= {"knobs": {"salt": values}, "constraints": ["salt != 0"]}
    (folder / "cpu" / "a.json").write_text(json.dumps(manifest))
    daemon = start_daemon()
    hone.with_env(HONE_URL=daemon.url, HONE_TOKEN=daemon.token)("add", folder)
    daemon.restart()
    assert daemon.get("/kernels/mine")["knobs"]["salt"] == values


def test_a_folder_is_added_tuned_replaced_and_removed(hone, start_daemon, folder):
    daemon = start_daemon()
    hone = hone.with_env(HONE_URL=daemon.url, HONE_TOKEN=daemon.token)
    assert (
        hone("add", "my op/").stdout == "Added the op twice\nAdded the kernel mine (twice, cpu)\n"
    )
    assert "* mine" in hone("bench", "twice", "--n", 8, "--samples", 1).stdout

    source = folder / "cpu" / "mine.c"
    source.write_bytes(source.read_bytes().replace(b"twice(n", b"twice(m"))
    refusal = hone("add", folder, status=2)
    assert refusal.stdout == "Replaced the op twice\n"
    assert re.search("cpu/a.json: .*undeclared", refusal.stderr, re.S)
    assert "outside the folder" in hone("add", folder / "cpu" / "a.json", status=2).stderr

    assert hone("remove", "mine", "twice").stdout == "Removed mine\nRemoved twice\n"
    assert "no kernel or op" in hone("remove", "mine", status=1).stderr


def test_only_the_files_that_are_needed_are_sent(hone, mock, folder):
    (hone.folder / "private.h").write_text("outside")
    with (folder / "twice.h").open("a") as header:
        header.write(f'#include "../private.h"\n#include "{hone.folder}/private.h"\n')
    hone("add", folder, "--url", mock.url)
    assert [(each.path, set(json.loads(each.body)["files"])) for each in mock.seen] == [
        ("/ops/twice", {"reference.c", "twice.h"}),
        ("/kernels/mine", {"cpu/mine.c", "twice.h"}),
    ]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ('{"name": "z",}', "z.json"),
        ('{"name": "../z", "op": "twice"}', '"name"'),
        ('{"name": "z", "source": "z.c"}', "z.c: No such file"),
        ('{"name": "z", "source": "../z.c"}', "outside the folder"),
    ],
)
def test_nothing_is_sent_if_a_file_cannot_be_read(hone, mock, folder, manifest, message):
    (folder / "z.json").write_text(manifest)
    assert message in hone("add", folder, "--url", mock.url, status=2).stderr
    assert mock.seen == []
