"""What the form makes of typed text."""


def test_sizes_are_read_or_refused_but_never_split_at_a_thousands_mark(page, node):
    page.open(node.url, "odd")
    for text, sizes in {
        "1200": 1200,
        "1, 200": [1, 200],
        "100; 200": [100, 200],
        "8,16,32,64,128,256": [8, 16, 32, 64, 128, 256],
        "1000 2000": [1000, 2000],
        "64 .. 512": {"from": 64, "to": 512, "times": 2},
    }.items():
        assert page.call("form_values", "readSizes", "n", text) == sizes
    for text in (
        "1,200",
        "1 500",
        "1\u202f500",
        "1.200",
        "1'200",
        "16,384",
        "8, 1,200",
        "1..2,048",
    ):
        assert "no thousands separator" in page.call("form_values", "readSizes", "n", text), text


def test_knobs_are_read_as_the_page_writes_them(page, node):
    page.open(node.url, "odd")
    knobs = {"math": "", "sum": "long double", "arch": "-march=native", "low": -1, "eps": 0.5}
    written = page.call("format", "pairs", knobs)
    assert page.call("form_values", "readKnobs", written) == knobs
    assert page.call("form_values", "readKnobs", "kc = 100,200, tile=4 .. 8") == {
        "kc": [100, 200],
        "tile": {"from": 4, "to": 8, "times": 2},
    }
    for text, cause in ("4,8", "name before"), ("a=1 a=2", "twice"), ("a= b=1", "give a a value"):
        assert cause in page.call("form_values", "readKnobs", text)


def test_the_knobs_field_takes_its_own_example_for_every_op(page, node):
    page.open(node.url)
    page.find("input[name=n]")
    script = """const what = document.querySelector("#what");
        what.value = arguments[0];
        what.onchange();
        return document.querySelector("[name=knobs]").placeholder;"""
    ops = node.get("/ops")["ops"]
    examples = {op["name"]: page.run(script, f"op:{op['name']}") for op in ops}
    assert examples["gemm"].startswith("threads=1")
    for op, example in examples.items():
        knobs = page.call("form_values", "readKnobs", example)
        # No problem falls to this shard, so the request is only read.
        dims = {dim: 64 for each in ops if each["name"] == op for dim in each["dims"]}
        node.bench(op=op, **dims, knobs=knobs, shard=[1, 2])
