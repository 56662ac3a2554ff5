"""What can be made out of a function's definition without a compiler, which has the last word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hone.errors import HoneError

COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*|^[ \t]*#[^\n]*", re.DOTALL | re.MULTILINE)
C_FUNCTION = re.compile(
    r"\b(?!(?:if|for|while|switch|catch|constexpr|main)\b)(\w+)\s*"
    r"\(((?:[^(){};]|\([^(){};]*\))*)\)\s*(?:noexcept\s*)?\{"
)
FORTRAN_PROCEDURE = re.compile(
    r"(?im)^(?![ \t]*end|[c*][ \t*>])[^!\n]*\b(subroutine|function)\s+(\w+)\s*\(([^)]*)"
)
FORTRAN_TYPE = r"(?:real|integer|complex|logical|double\s*precision)\s*(?:\*\s*\d+|\([^)]*\))?"
CLOCK = re.compile(r"(?i)(?:time|timeofday|clock|rdtscp?|::now)\s*\(")
VECTOR_TYPEDEF = re.compile(r"\btypedef\b(?=[^;]*(?:vector_size|__m\d{3}))([^;]*)")
VECTOR_BYTES = 64  # of the widest

# The first of these that a declaration matches gives its dtype.
DTYPES = {
    r"\bdouble|real\s*(\*\s*8|\(.*\b(8|c_double|real64)\b)": "float64",
    r"\bfloat\b|real\s*($|\*\s*4|\(.*\b(4|c_float|real32)\b)": "float32",
    r"\b(long|s?size_t|u?int64_t)\b|integer.*\b(8|c_long|c_size_t|c_int64_t|int64)\b": "int64",
    r"\b(int|unsigned|short|char|bool|u?int\d+_t|integer)\b": "int32",
}


@dataclass(frozen=True)
class Definition:
    name: str
    parameters: dict[str, str]  # each one's declaration, by its name
    result: str  # the declaration of its result, which is empty if it gives no number
    body: str

    def gives_result(self) -> bool:
        """A function that reads a clock returns its own time, as Kernel Tuner has it do."""
        return bool(self.result) and not CLOCK.search(self.body)


def dtype_of(declaration: str) -> str | None:
    found = (name for pattern, name in DTYPES.items() if re.search(pattern, declaration.lower()))
    return next(found, None)


def _in_c(text: str) -> list[Definition]:
    text, definitions = COMMENT.sub("", text), []
    for found in C_FUNCTION.finditer(text):
        head = re.split(r"[;{}]|\btemplate\s*<[^>]*>", text[: found.start()][-200:])[-1]
        is_number = not re.search(r"\b(void|struct|auto|complex|_Complex)\b|[*<]", head)
        depth, end = 1, len(text)
        for brace in re.compile("[{}]").finditer(text, found.end()):
            if not (depth := depth + (1 if brace[0] == "{" else -1)):
                end = brace.start()
                break
        declarations = re.sub(r"\[[^]]*]|=[^,]*", "", found[2]).split(",")
        parameters = {["", *re.findall(r"\b[A-Za-z]\w*", x)][-1]: x for x in declarations}
        body = text[found.end() : end]
        result = head.strip() if is_number and re.search(r"\breturn\b\s*[^\s;]", body) else ""
        definitions.append(Definition(found[1], parameters, result, body))
    return definitions


def _fortran_type(name: str, body: str) -> str:
    prefix, rest = r"^[ \t]*(?:(?:pure|elemental|recursive)\s+)*", r"(?:[^!\n(]|\([^)\n]*\))*"
    pattern = rf"(?im){prefix}({FORTRAN_TYPE}){rest}\b{name}\b"
    return found[1] if (found := re.search(pattern, body)) else ""


def _in_fortran(text: str) -> list[Definition]:
    definitions = []
    for found in FORTRAN_PROCEDURE.finditer(text):
        following = FORTRAN_PROCEDURE.search(text, found.end())
        body = text[found.end() : following.start() if following else None]
        parameters = {x: _fortran_type(x, body) for x in re.findall(r"[A-Za-z]\w*", found[3])}
        holder = re.match(r"(?i).*\bresult\s*\(\s*(\w+)", body)
        result = _fortran_type(holder[1] if holder else found[2], f"{found[0]}\n{body}")
        is_number = found[1].lower() == "function" and not re.match("(?i)complex|logical", result)
        result = (result or "implicit") if is_number else ""
        definitions.append(Definition(found[2], parameters, result, body))
    return definitions


def find(text: str, in_fortran: bool, entry: str | None, count: int, added: int = 0) -> Definition:
    """With no `entry`, it is the only function, or the only one that has `count` parameters.
    After those it has `added` more, such as a stream, which hone passes."""
    found = _in_fortran(text) if in_fortran else _in_c(text)
    if entry:
        own = entry.partition("<")[0].rpartition(":")[2].strip()
        found = [
            x for x in found if x.name == own or (in_fortran and x.name.lower() == own.lower())
        ]
    fitting = [each for each in found if len(each.parameters) == count + added]
    if not entry and len({each.name for each in fitting or found}) != 1:
        listed = ", ".join(each.name for each in found)
        raise HoneError(f"name the function with entry=: the source has {listed or 'none'}")
    first = [*fitting, *found, Definition("", {}, "", "")][0]
    has_names = fitting and all(0 < len(name) <= 40 for name in first.parameters)
    names = list(first.parameters)[:count] if has_names else [f"argument{i}" for i in range(count)]
    # Overloads and the branches of an #if may differ in their types, so those are then not known.
    parameters = {x: first.parameters.get(x, "") if len(fitting) == 1 else "" for x in names}
    return Definition(entry or first.name, parameters, first.result, first.body)


def vector_arguments(text: str, names: Sequence[str]) -> dict[str, int]:
    """The alignment of each argument that points to SIMD vectors, as their type promises one."""
    text = COMMENT.sub("", text)
    words = [re.sub(r"__attribute__\s*\(\(.*\)\)", "", x) for x in VECTOR_TYPEDEF.findall(text)]
    types = "|".join([r"__m\d{3}\w*", *(re.escape(each.split()[-1]) for each in words)])
    pointer = rf"\b(?:{types})\b[\s\w]*\*[\s\w]*"
    return {name: VECTOR_BYTES for name in names if re.search(rf"{pointer}\b{name}\s*[,)]", text)}
