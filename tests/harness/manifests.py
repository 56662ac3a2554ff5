"""Reads ops, manifests and suites, which may have comments and named expressions."""

import json
import re
from pathlib import Path
from typing import Any


def read_manifest(path: Path) -> Any:
    """The file's JSON, without its comments."""
    return json.loads(re.sub(r'("(?:\\.|[^"\\])*")|//.*', r"\1", path.read_text()))


def written_out(expression: Any, manifest: dict[str, Any]) -> Any:
    """The expression with each name from the manifest's `let` replaced by what it stands for."""
    let = manifest.get("let", {})

    def replace(word: re.Match[str]) -> str:
        return f"({written_out(let[word[0]], manifest)})" if word[0] in let else word[0]

    return re.sub(r"'?\w+", replace, expression) if isinstance(expression, str) else expression
