"""The kernels that we ship explain themselves, in their manifests and their headers."""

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


def contract_words(path):
    """The words of a header's first comment, and those of the headers whose macros it needs."""
    contract = path.read_text().partition("*/")[0]
    needs = re.search(r"(?s)Needs(.*)Provides", contract)[1] if "Provides" in contract else ""
    words = set(re.findall(r"\w+", contract))
    for name in re.findall(r"(?:of|and) ([\w/]+\.(?:cuh|h))", needs):
        words |= contract_words((ROOT / "kernels" if "/" in name else path.parent) / name)
    return words


def test_each_gemm_header_names_the_macros_that_it_reads_and_is_on_the_map():
    gemm, page = ROOT / "kernels" / "gemm", (ROOT / "docs" / "gemm.md").read_text()
    knobs = {knob for path in gemm.rglob("*.json") for knob in read_manifest(path).get("knobs", {})}
    macros = {knob.upper() for knob in knobs} | {"TRANS_A", "TRANS_B", "PREFETCH_C"}
    macros |= {"SHAPE_M", "SHAPE_N", "SHAPE_K"}
    headers = [*gemm.glob("*.h"), *gemm.glob("cuda/*.cuh")]
    assert len(headers) > 15
    for path in headers:
        contract, _, code = path.read_text().partition("*/")
        read = macros & set(re.findall(r"\w+", re.sub(r"(?s)/\*.*?\*/", "", code)))
        assert read - contract_words(path) == set(), path
        assert "Needs" in contract, path
        assert "Provides" in contract, path
        assert f"`{path.name}`" in page
