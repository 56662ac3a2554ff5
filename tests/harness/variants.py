"""An op and several ways to compute it, as one kernel whose run-time knob chooses the way."""

import re
from dataclasses import dataclass, field
from typing import Any

from harness.daemon import Daemon
from harness.uploads import put

HEAD = """#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#define EACH(i, count) for (long i = 0; i < (count); i++)
"""


@dataclass
class Variants:
    """`buffers` is like "in float x[n][4], out float y[n]". The one dim is n."""

    name: str
    buffers: str
    reference: str
    ways: dict[str, str]
    head: str = ""
    args: dict[str, dict[str, Any]] = field(default_factory=dict)  # more fields, by argument
    op: dict[str, Any] = field(default_factory=dict)
    kernel: dict[str, Any] = field(default_factory=dict)
    more_reference: str = ""

    def upload(self, honed: Daemon) -> None:
        args: list[dict[str, Any]] = [{"name": "n", "type": "long", "value": "n"}]
        parameters = "long n"
        for role, kind, name, axes in re.findall(r"(\w+) (\w+) (\w+)\[(.*?)\](?!\[)", self.buffers):
            arg = {"name": name, "type": kind, "shape": axes.split("]["), "role": role}
            args.append(arg | self.args.get(name, {}))
            parameters += f", {'const ' * (role == 'in')}{kind} *{name}"
        reference = f"{HEAD}void reference({parameters}) {{ {self.reference} }}"
        files = {"r.c": f"{reference}\n{self.more_reference}"} | self.op.get("files", {})
        op = {"dims": {"n": None}, "args": args, "reference": "r.c"} | self.op | {"files": files}
        put(honed, f"/ops/{self.name}", op)
        cases = "".join(
            f"if (WAY == {i}) {{ {way} }}\n" for i, way in enumerate(self.ways.values())
        )
        source = f"{HEAD}{self.head}\nvoid kernel({parameters}, void *work) {{\n{cases}}}"
        knobs = {"way": list(range(len(self.ways)))} | self.kernel.get("knobs", {})
        kernel = {"op": self.name, "source": "k.c", "files": {"k.c": source}, "runtime": ["way"]}
        put(honed, f"/kernels/{self.name}_ways", kernel | self.kernel | {"knobs": knobs})

    def verdict(self, honed: Daemon, way: str, n: int, **fields: object) -> tuple[str, str]:
        """The status and the message that one way ends with, as the only finalist of its job."""
        request = {"op": self.name, "n": n, "samples": 2, "store": False, "budget_s": 200} | fields
        knobs = {"way": list(self.ways).index(way)}
        result = honed.tune(knobs=knobs, strategy="exhaustive", **request)
        (trial,) = honed.trials(result["job"])
        return trial["status"], trial["message"] or ""
