"""As in the BLAS, a product with alpha = 0 does not read its operands. Here they are null."""

import pytest

from ops.catalog import KERNELS, OPS, dtype_variables, manifest, random_config, seeded
from ops.standalone import Target, Unit, run

SHAPE = {"m": 3, "n": 1030, "k": 520}
SMALL_SHAPE = {"m": 5, "n": 7, "k": 6}
PRODUCTS = ["gemm", "gemv", "gevm"]
NAMES = [path.stem for op in PRODUCTS for path in sorted((KERNELS / op).glob(f"{op}_*.json"))]
# A library's kernel must not get as far as the library, which is therefore not linked.
FLAGS = ["-O0", "-w", "-Wno-psabi", "-fopenmp", "-Wl,--unresolved-symbols=ignore-all"]


def one_for_each_source():
    return list({manifest(name)["source"]: name for name in NAMES}.values())


@pytest.mark.parametrize("name", one_for_each_source())
def test_a_product_with_alpha_0_only_scales_its_output(tmp_path, name):
    kernel, rng = manifest(name), seeded(name)
    op, dtype = kernel["op"], rng.choice(kernel["dtypes"])
    shape = SMALL_SHAPE if name.endswith("_small") else SHAPE
    options = dict.fromkeys(OPS[op].get("options", {}), False)
    variables = Target("", 16, 16).facts | dtype_variables(dtype) | options | shape
    config = {"threads": 1} | random_config(rng, kernel, variables)
    unit = Unit(op, dtype, options, config | {f"shape_{dim}": n for dim, n in shape.items()})
    m, n, k = shape.values()
    rows, columns = {"gemm": (m, n), "gemv": (1, m), "gevm": (1, n)}[op]
    call = f"kernel({m}, {n}, 0, 0, {n}, 0, beta, c, 0)"
    if op == "gemm":
        call = f"kernel({m}, {n}, {k}, 0, 0, {k}, 0, {n}, beta, c, {n + 1}, 0)"
    main = f"""
        int main(void) {{
            static T c[{rows * (columns + 1)}];
            for (int beta = 0; beta < 3; beta++) {{
                for (int i = 0; i < sizeof c / sizeof *c; i++)
                    c[i] = i;
                if (beta == 0)
                    __builtin_memset(c, 0xff, sizeof *c); /* NaN */
                {call};
                for (int i = 0; i < sizeof c / sizeof *c; i++)
                    if (c[i] != (i % {columns + 1} < {columns} ? beta * i : i))
                        return 1;
            }}
        }}"""
    (tmp_path / "main.c").write_text(unit.text(kernel["source"]) + main)
    run("cc", *FLAGS, "-no-pie", tmp_path / "main.c", "-o", tmp_path / "main")
    run(tmp_path / "main")
