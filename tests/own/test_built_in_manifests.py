"""The manifests that we ship have short expressions, and explain their choices."""

import re

from harness.daemon import ROOT
from harness.manifests import read_manifest

PATHS = sorted((ROOT / "kernels").rglob("*.json"))


def strings(value):
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key != "description"]
    if isinstance(value, list):
        return [text for item in value for text in strings(item)]
    return [value] if isinstance(value, str) else []


def test_no_expression_passes_120_characters():
    texts = [(path.name, text) for path in PATHS for text in strings(read_manifest(path))]
    assert len(texts) > 1000
    assert [(name, text) for name, text in texts if len(text) > 120] == []


def test_defaults_and_hints_have_comments():
    for path in PATHS:
        manifest, text = read_manifest(path), path.read_text()
        if "default" in manifest:
            assert re.search(r'//.*\n *"default"|"default": {\n *//', text), path
        hints = text.partition('"hints"')[2]
        assert len(re.findall(r"//.*\n *{", hints)) == len(manifest.get("hints", [])), path


def test_every_named_expression_is_used():
    for path in PATHS:
        manifest = read_manifest(path)
        words = set(re.findall(r"\w+", " ".join(strings(manifest))))
        assert set(manifest.get("let", {})) <= words, path
