"""/openapi.json. The harness holds every reply of every test to it, and tests/web/test_routes.c
compares it with the route table."""

import json

import jsonschema
import pytest
from harness.description import DESCRIPTION, check_reply, closed, resolved
from harness.uploads import send


@pytest.fixture(scope="module")
def served(honed):
    return honed.get("/openapi.json")


def objects_in(node):
    if isinstance(node, dict):
        yield node
    for each in node.values() if isinstance(node, dict) else node if isinstance(node, list) else []:
        yield from objects_in(each)


def examples_of(media):
    named = [resolved(each)["value"] for each in media.get("examples", {}).values()]
    return [media["example"]] if "example" in media else named


def test_the_served_description_stands_alone(honed, served):
    assert served["openapi"].startswith("3.1.")
    assert served["info"]["version"] == honed.get("/healthz")["version"]
    assert served["paths"] == DESCRIPTION["paths"]
    references = [each for each in objects_in(served) if isinstance(each.get("$ref"), str)]
    assert references
    for reference in references:
        assert reference["$ref"].startswith("#/")
        assert isinstance(resolved(reference, served), dict)
    for schema in served["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)


def test_every_body_has_an_example_that_fits_its_schema(served):
    bodies = [each["content"] for each in objects_in(served) if "content" in each]
    assert len(bodies) > len(served["paths"])
    for media_type, media in (item for body in bodies for item in body.items()):
        if media_type == "application/octet-stream":
            continue
        schema, examples = media["schema"], examples_of(media)
        if "contentSchema" in schema:
            schema, examples = schema["contentSchema"], [json.loads(each) for each in examples]
        assert examples, f"{media_type} {schema} has no example"
        whole = schema | {"components": served["components"]}
        for example in examples:
            jsonschema.Draft202012Validator(whole).validate(example)


def test_the_examples_of_requests_are_accepted(start_daemon):
    honed = start_daemon()
    names = {"/ops/{name}": "twice", "/kernels/{name}": "my_sum"}
    for template, path in DESCRIPTION["paths"].items():
        if "{id}" in template:  # It needs a job in progress.
            continue
        for method, operation in path.items():
            for media in operation.get("requestBody", {}).get("content", {}).values():
                for example in examples_of(media):
                    body = (
                        example | {"wait": False, "max_trials": 1}
                        if template == "/bench"
                        else example
                    )
                    reply = send(
                        honed, method.upper(), template.format(name=names.get(template)), body
                    )
                    assert reply.status < 300, reply.text


def test_the_fields_of_bench_are_those_that_the_daemon_takes(honed):
    fields = closed(DESCRIPTION["components"]["schemas"]["BenchRequest"])["properties"]
    job = honed.submit(**dict.fromkeys(fields) | {"op": "gemm", "n": 3, "max_trials": 1})
    honed.expect(200, "DELETE", f"/jobs/{job}")
    refusal = honed.expect(400, "POST", "/bench", {"op": "gemm", "zzzzzzzz": 1})["error"]
    listed = refusal["message"].rpartition(": ")[2].split(", ")
    options = {"trans_a", "trans_b", "with_alpha", "with_beta", "lda_pad", "ldb_pad", "ldc_pad"}
    assert set(listed) - options == set(fields)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"time_us": "4"}, "is not of type"),
        ({"time_us": -4.0}, "less than"),
        ({"status": "fine"}, "is not one of"),
        ({"surprise": 1}, "'surprise' was unexpected"),
        ({"config": {"mr": [1]}}, "is not of type"),
    ],
)
def test_the_harness_finds_one_bad_row_among_many(change, fault):
    described = DESCRIPTION["paths"]["/jobs/{id}/trials"]["get"]["responses"]["200"]
    (page,) = examples_of(described["content"]["application/json"])
    rows = page["trials"] * 50
    reply = ("GET", "/jobs/7/trials?limit=50", 200, "application/json")
    check_reply(*reply, [page | {"trials": rows}])
    with pytest.raises(AssertionError, match=fault):
        check_reply(*reply, [page | {"trials": [*rows, rows[0] | change, *rows]}])


@pytest.mark.parametrize(
    "reply",
    [
        ("GET", "/new", 200, "application/json"),
        ("GET", "/ops", 201, "application/json"),
        ("GET", "/ops", 200, "text/plain"),
    ],
)
def test_the_harness_refuses_a_reply_that_is_not_described(reply):
    with pytest.raises(AssertionError, match="no such reply"):
        check_reply(*reply, [{"ops": []}])
