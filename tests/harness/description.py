"""Holds replies to the API's description, schema/openapi.json.

Here an object may have only the fields that are described, so a new field fails until it is."""

import functools
import json
import re
import urllib.parse
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import jsonschema

SCHEMA = Path(__file__).resolve().parents[2] / "schema"
DESCRIPTION = json.loads((SCHEMA / "openapi.json").read_text())
ERROR = DESCRIPTION["components"]["responses"]["Error"]


def resolved(node: Any, document: Any = DESCRIPTION) -> Any:
    """What a reference within the document leads to; anything else as it is."""
    if not isinstance(node, dict) or "$ref" not in node:
        return node
    steps = node["$ref"].removeprefix("#/").split("/")
    return resolved(functools.reduce(lambda at, step: at[step], steps, document), document)


def closed(schema: Any) -> Any:
    """With its references written in, its bases merged, and no room for other fields."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: closed(value) for key, value in resolved(schema).items()}
    for base in schema.pop("allOf", []):
        schema["properties"] = base["properties"] | schema.get("properties", {})
        schema["required"] = base["required"] + schema.get("required", [])
    return {"additionalProperties": False} | schema if "properties" in schema else schema


def outline(value: Any) -> tuple[Hashable, Any]:
    """A key that is the same for values which differ only in the size of their numbers, and the
    value with one of each such kind left in its lists of objects. The validator takes a
    millisecond an object, and a test may fetch a thousand trials, or poll a job."""
    if isinstance(value, dict):
        parts = {name: outline(each) for name, each in value.items()}
        key = frozenset((name, part[0]) for name, part in parts.items())
        return key, {name: part[1] for name, part in parts.items()}
    if isinstance(value, list):
        items = [outline(each) for each in value]
        if value and isinstance(value[0], dict):
            items = list(dict(items).items())
        return tuple(key for key, _ in items), [each for _, each in items]
    if isinstance(value, int | float):
        return (type(value), value > 0, value < 0), value
    return value, value


class Response:
    """One media type of one response of an operation."""

    def __init__(self, schema: Any) -> None:
        self.validator = jsonschema.Draft202012Validator(closed(schema))
        self.passed: set[Hashable] = set()

    def fault(self, body: Any) -> str | None:
        key, sample = outline(body)
        if key in self.passed:
            return None
        error = jsonschema.exceptions.best_match(self.validator.iter_errors(sample))
        if error:
            return f"at /{'/'.join(map(str, error.absolute_path))}, {error.message}"
        self.passed.add(key)
        return None


def template_of(path: str) -> str | None:
    path = urllib.parse.unquote(path.partition("?")[0])
    for template in DESCRIPTION["paths"]:
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", template) + "/?", path):
            return str(template)
    return None


@functools.cache
def response(method: str, template: str | None, status: int, media_type: str) -> Response | None:
    operation = DESCRIPTION["paths"].get(template, {}).get(method.lower())
    responses = operation["responses"] if operation else {"4XX": ERROR, "5XX": ERROR}
    described = resolved(responses.get(str(status)) or responses.get(f"{status // 100}XX"))
    media = described and described["content"].get(media_type)
    return Response(media["schema"].get("contentSchema", media["schema"])) if media else None


def check_reply(method: str, path: str, status: int, media_type: str, bodies: list[Any]) -> None:
    """`bodies` has the reply's JSON or its text, or for JSON Lines each line's JSON."""
    method = "GET" if method == "HEAD" else method
    described = response(method, template_of(path), status, media_type)
    faults = (
        filter(None, map(described.fault, bodies)) if described else iter(["it has no such reply"])
    )
    if fault := next(faults, None):
        raise AssertionError(
            f"{method} {path[:200]} gave {status} {media_type}, unlike schema/openapi.json: {fault}"
        )
