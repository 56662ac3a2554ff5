"""The JSON Schemas accept what we ship, and agree with the loader."""

import json
import re

import pytest
from harness.daemon import ROOT
from harness.manifests import read_manifest
from harness.uploads import negation, negator, put, send
from jsonschema import Draft7Validator

SCHEMAS = {
    kind: json.loads((ROOT / "schema" / f"{kind}.schema.json").read_text())
    for kind in ("op", "kernel")
}
OP = negation(name="plain")
KERNEL = negator("plain", name="plain_1")
LAUNCH = {"entry": "e", "grid": [1], "block": [1]}


def faults(kind, manifest):
    return [error.message for error in Draft7Validator(SCHEMAS[kind]).iter_errors(manifest)]


def choices(reply):
    return set(re.search("The choices are: (.*)", reply.json["error"]["message"])[1].split(", "))


@pytest.fixture(scope="module", autouse=True)
def plain(honed):
    put(honed, "/ops/plain", OP)


def test_every_manifest_that_we_ship_is_valid():
    for schema in SCHEMAS.values():
        Draft7Validator.check_schema(schema)
    paths = [path for path in (ROOT / "kernels").rglob("*.json") if path.parent.name != "suites"]
    assert len(paths) > 60
    for path in paths:
        manifest = read_manifest(path)
        assert faults("op" if path.name == "op.json" else "kernel", manifest) == [], path
        assert "$schema" not in manifest or (path.parent / manifest["$schema"]).exists()
    assert faults("op", OP) == faults("kernel", KERNEL) == []


@pytest.mark.parametrize(
    ("kind", "part", "body"),
    [
        ("op", None, OP | {"zzz": 1}),
        ("op", "arg", OP | {"args": [{"zzz": 1}]}),
        ("kernel", None, KERNEL | {"zzz": 1}),
        ("kernel", "launch", KERNEL | {"device": "cuda", "launches": [{"zzz": 1}]}),
    ],
)
def test_a_schema_has_just_the_fields_that_the_loader_knows(honed, kind, part, body):
    schema = SCHEMAS[kind]["definitions"][part] if part else SCHEMAS[kind]
    assert choices(send(honed, "PUT", f"/{kind}s/{body['name']}", body)) == set(
        schema["properties"]
    )


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("op", {"dtypes": []}),
        ("op", {"tolerance": 2}),
        ("op", {"dims": {"n": None, "my dim": 1}}),
        ("op", {"args": [{"name": "y", "type": "T", "count": 1}]}),
        ("op", {"args": [{"name": "y", "type": "T", "count": 1, "role": "output"}]}),
        ("op", {"files": {"../reference.c": ""}}),
        ("kernel", {"device": "gpu"}),
        ("kernel", {"knobs": {"threads": []}}),
        ("kernel", {"knobs": {"threads": [None]}}),
        ("kernel", {"launches": [LAUNCH]}),
        ("kernel", {"device": "cuda", "launches": [LAUNCH | {"grid": [1, 1, 1, 1]}]}),
        ("kernel", {"constants": {"c": "x"}}),
    ],
)
def test_both_refuse_the_same_mistakes(honed, kind, change):
    body = (OP if kind == "op" else KERNEL) | change
    assert faults(kind, body)
    assert send(honed, "PUT", f"/{kind}s/{body['name']}", body).status == 400


def test_no_field_of_a_request_can_be_a_dim_or_an_option(honed):
    fields = choices(honed.request("POST", "/bench", {"op": "plain", "zzz": 1}))
    for path in ("/best", "/best/source", "/best/history"):
        fields |= choices(honed.request("GET", f"{path}?op=plain&zzz=1"))
    assert {"seed", "exact", "name"} < fields
    for field in filter(str.isidentifier, fields - {"n", "together", "weights"}):
        for change in ({"dims": {"n": None, field: 1}}, {"options": {field: 1}}):
            reply = send(honed, "PUT", "/ops/plain", OP | change)
            assert f'"{field}" already has a meaning' in str(
                reply.json.get("error", {}).get("message")
            )
            assert faults("op", OP | change)
