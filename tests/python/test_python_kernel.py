"""Small integers are exact in every dtype, so results are compared for equality."""

from concurrent.futures import ThreadPoolExecutor

import hone
import numpy
import pytest
from hone.signature import Signature
from numpy.testing import assert_array_equal

RNG = numpy.random.default_rng(9)


def integers(*shape, dtype="f4"):
    parts = RNG.integers(-4, 5, (2, *shape))
    return (parts[0] + 1j * parts[1] if dtype[0] == "c" else parts[0]).astype(dtype)


def tuned(client, op, kernel, **keys):
    client.bench(op, kernels=kernel, strategy="default", samples=1, **keys)
    return client.kernel(op, **keys)


@pytest.fixture(scope="module")
def gemm(client):
    return tuned(client, "matmul", "gemm_packed", n=32)


def test_gemm_takes_any_shape_and_any_layout(gemm):
    for m, n, k in [(32, 32, 32), (5, 70, 33), (1, 1, 1), (0, 3, 2), (3, 2, 0)]:
        a, b = integers(m, k), integers(k, n)
        assert gemm(a, b).dtype == numpy.float32
        assert_array_equal(gemm(a, b), a @ b)
        assert_array_equal(gemm(a[::-1], b=numpy.asfortranarray(b)), a[::-1] @ b)
    assert gemm([[1, 2]], [[3], [4]]).tolist() == [[11]]


def test_scalars_and_outputs_go_by_name(gemm):
    a, b, c = integers(9, 9), integers(9, 9), integers(9, 9)
    wanted = 2 * a @ b - c
    assert gemm(a, b, c=c, alpha=2, beta=-1) is c
    assert_array_equal(c, wanted)
    assert_array_equal(gemm(a, b, beta=5), a @ b)
    wanted = a @ b
    assert_array_equal(gemm(a, b, c=a), wanted)


def test_threads_may_share_it(gemm):
    pairs = [(integers(40, 50), integers(50, 60)) for _ in range(12)]
    with ThreadPoolExecutor(3) as pool:
        for (a, b), c in zip(pairs, pool.map(lambda pair: gemm(*pair), pairs), strict=True):
            assert_array_equal(c, a @ b)


def test_arrays_that_do_not_fit_are_refused(gemm):
    a = integers(4, 4)
    for kind, cause, call in [
        (ValueError, r"b has the shape \(5, 4\)", lambda: gemm(a, integers(5, 4))),
        (ValueError, r"c has the shape \(2, 8\)", lambda: gemm(a, a, c=integers(2, 8))),
        (ValueError, r"b has the shape \(16,\)", lambda: gemm(a, a.ravel())),
        (ValueError, "m=9", lambda: gemm(a, a, m=9)),
        (ValueError, "C-contiguous", lambda: gemm(a, a, c=integers(4, 4).T)),
        (ValueError, "writeable", lambda: gemm(a, a, c=numpy.broadcast_to(a, (4, 4)))),
        (TypeError, r"a is float64.*astype", lambda: gemm(a.astype("f8"), a)),
        (TypeError, "a is >f4", lambda: gemm(a.astype(">f4"), a)),
        (TypeError, "must be a NumPy array", lambda: gemm(a, a, c=a.tolist())),
        (TypeError, "has no 'lda'", lambda: gemm(a, a, lda=99)),
        (TypeError, "alpha must be one number", lambda: gemm(a, a, alpha=1j)),
        (TypeError, "needs the array b", lambda: gemm(a)),
        (TypeError, "takes 2 arrays", lambda: gemm(a, a, a)),
    ]:
        with pytest.raises(kind, match=cause):
            call()


def test_complex_scalars_and_transposed_operands(client):
    gemm = tuned(client, "gemm", "gemm_naive", n=4, dtype="complex128", trans_a=True)
    a, b = integers(5, 3, dtype="c16"), integers(5, 4, dtype="c16")
    assert_array_equal(gemm(a, b, alpha=1 - 2j), (1 - 2j) * a.T @ b)


def test_an_output_that_is_not_overwritten_starts_as_zeros(client, monkeypatch):
    gemm, a = tuned(client, "gemm", "gemm_naive", n=8, with_beta=True), integers(6, 6)
    with monkeypatch.context() as patch:
        patch.setattr(numpy, "empty", lambda shape, dtype: numpy.zeros(shape, dtype) + 77)
        c = gemm(a, a)
    assert_array_equal(c, a @ a)
    specs = {op["name"]: op for op in client.ops()}
    assert not Signature(specs["syrk"], "f32", {}).overwrites_outputs
    assert not Signature(specs["gemm"], "f32", {"ldc_pad": 2}).overwrites_outputs
    assert Signature(specs["gemm"], "f32", {"trans_b": True}).overwrites_outputs


def test_a_padded_axis_is_not_taken_for_another_dim(client):
    spec = next(op for op in client.ops() if op["name"] == "gemm")
    for pad in range(1, 40):
        signature = Signature(spec, "f32", {"m": 3, "n": 9, "trans_a": True, "lda_pad": pad})
        assert signature.layout({"a": (4, 3 + pad), "b": (4, 9)}, {}).shapes["c"] == (3, 9)


def test_a_sum_is_a_number_of_its_own_type(client):
    tuned(client, "reduce", "reduce_serial", n=8, dtype="i32")
    total = client.kernel("SUM", shapes="all", dtype=numpy.int32)(numpy.full((3, 5), 2**30, "i4"))
    assert (type(total), total) == (numpy.int64, 15 * 2**30)


def test_a_users_op_returns_all_that_it_writes(client, monkeypatch):
    twice = tuned(client, "twice", "spin", n=400)
    x, calls = integers(2, 3), numpy.array([7])
    y, total = twice(x, calls)
    assert_array_equal(y, 2 * x)
    assert total is calls
    assert calls == 8
    with pytest.raises(ValueError, match="needs 6 elements"):
        twice(x, calls, y=integers(5))
    monkeypatch.setenv("CC", "cc -Dlong=")
    with pytest.raises(hone.CompileError, match="error"):
        client.kernel("twice", n=402)


def test_a_users_op_with_shapes_takes_its_dims_from_the_arrays(client):
    loop = "for (long i = 0; i < h; i++) for (long j = 0; j < w; j++)"
    loop += "y[i * (w + 1) + j] = x[i * w + j];"
    parameters = "long w, long h, const float *x, float *y"
    args = [{"name": dim, "type": "long", "value": dim} for dim in "wh"]
    args += [{"name": "x", "type": "float", "role": "in", "shape": ["h", "w"]}]
    args += [args[-1] | {"name": "y", "role": "out", "leading_dim": "w + 1"}]
    op = {"name": "pad", "dims": {"w": None, "h": None}, "args": args, "reference": "r.c"}
    client.add_op(op, files={"r.c": f"void reference({parameters}) {{ {loop} }}"})
    source = f"void kernel({parameters}, void *work) {{ {loop} }}"
    client.add_kernel({"name": "pad_plain", "op": "pad", "source": "k.c"}, files={"k.c": source})
    pad, x = tuned(client, "pad", "pad_plain", w=8, h=8), integers(3, 5)
    assert_array_equal(pad(x)[:, :5], x)
    with pytest.raises(ValueError, match=r"y has the shape \(6, 3\).*needs the shape \(3, 6\)"):
        pad(x, y=integers(6, 3))
