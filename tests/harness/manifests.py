"""Reads ops, manifests and suites, which may have comments and named expressions."""

import json
import re
from pathlib import Path
from typing import Any

EXPRESSION_FIELDS = {"knobs", "constraints", "default", "hints", "work_bytes", "launches"}


def read_manifest(path: Path) -> Any:
    """The file's JSON, without its comments."""
    return json.loads(re.sub(r'("(?:\\.|[^"\\])*")|//.*', r"\1", path.read_text()))


def without_let(manifest: dict[str, Any]) -> dict[str, Any]:
    """A kernel's manifest with the names from `let` written out, for Python to evaluate."""
    let = manifest.get("let", {})

    def replace(word: re.Match[str]) -> str:
        return f"({write_out(let[word[0]])})" if word[0] in let else word[0]

    def write_out(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: write_out(item) for key, item in value.items()}
        if isinstance(value, list):
            return [write_out(item) for item in value]
        return re.sub(r"'?\w+", replace, value) if isinstance(value, str) else value

    return {
        key: write_out(value) if key in EXPRESSION_FIELDS else value
        for key, value in manifest.items()
        if key != "let"
    }


def read_op(path: Path) -> dict[str, Any]:
    """An op.json with its `let` written out, and the `count` that each buffer's shape comes to."""
    op = read_manifest(path)
    for arg in op["args"]:
        if "shape" in arg:
            axes = [f"({axis})" for axis in arg["shape"]]
            if "transposed" in arg:
                swapped = f"if {arg['transposed']} else"
                axes[-2:] = (
                    f"({axes[-1]} {swapped} {axes[-2]})",
                    f"({axes[-2]} {swapped} {axes[-1]})",
                )
            if "leading_dim" in arg:
                axes[-1] = f"({arg['leading_dim']})"
            arg["count"] = " * ".join(axes) or "1"
    let = op.get("let", {})
    for arg in op["args"]:
        field = "count" if "role" in arg else "value"
        arg[field] = without_let({"let": let, "constraints": [arg[field]]})["constraints"][0]
    return op
