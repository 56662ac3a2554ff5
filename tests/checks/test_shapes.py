"""A buffer's shape names its elements, and keeps kernels out of the padding of its rows."""

import pytest
from harness.uploads import negation, send
from harness.variants import Variants

FLIP = "EACH(i, n) EACH(j, 3) y[j * (n + 2) + i] = x[i * 3 + j];"
PADDED = Variants(
    "padded",
    "in float x[n][3], out float y[n][3]",
    FLIP,
    {
        "right": FLIP,
        "one_off": FLIP + "y[2 * (n + 2) + 5] = 9;",
        "between_rows": FLIP + "y[2 * n + 2] = 0;",
        "before": FLIP + "y[-1] = 0;",
    },
    args={"y": {"transposed": True, "leading_dim": "n + 2"}},
)


def test_an_element_is_named_by_its_indices(honed):
    PADDED.upload(honed)
    assert PADDED.verdict(honed, "right", 50, samples=9, budget_s=4) == ("ok", "")
    for way, words in [
        ("one_off", "y[2][5] is 9, not"),
        ("between_rows", "between the rows, to y[1][50]; a row has 50 elements"),
        ("before", "out of bounds, to y[-1][51]"),
    ]:
        status, message = PADDED.verdict(honed, way, 50)
        assert status == "wrong"
        assert words in message


def test_ops_lists_a_shape_with_the_count_that_it_comes_to(honed):
    a = honed.get("/ops/gemm")["args"][4]
    assert (a["shape"], a["transposed"]) == (["m", "k"], "trans_a")
    for trans_a, count in (0, 2 * (5 + 3)), (1, 5 * (2 + 3)):
        variables = {"m": 2, "k": 5, "trans_a": trans_a, "lda_pad": 0, "awkward": 1}
        assert eval(a["count"], variables) == count


def with_output(fields):
    op = negation()
    op["args"][2] = {"name": "y", "type": "T", "role": "out"} | fields
    return op


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"shape": ["n"], "count": "n"}, "not both"),
        ({"shape": "n"}, "must be a list"),
        ({"shape": ["n", "rows"]}, 'unknown name "rows"'),
        ({"shape": ["n"] * 9}, "at most 8"),
        ({"shape": ["n"], "leading_dim": "n"}, "two or more axes"),
        ({"count": "n", "transposed": True}, "two or more axes"),
        ({"shape": ["1 + " * 400 + "n"] * 8}, "2000 characters"),
    ],
)
def test_a_bad_shape_is_refused(honed, fields, message):
    reply = send(honed, "PUT", "/ops/refused", with_output(fields))
    assert reply.status == 400
    assert message in reply.json["error"]["message"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"shape": ["n - 9", "n - 9"]}, 'its axis "n - 9" would be -5 long'),
        ({"shape": [2, 9], "leading_dim": "n"}, "leading_dim is 4, but a row has 9"),
    ],
)
def test_a_problem_that_gives_an_impossible_shape_is_refused(honed, fields, message):
    op = Variants("impossible", "out float y[1]", "", {"idle": ""}, args={"y": fields})
    op.upload(honed)
    error = honed.expect(400, "POST", "/bench", {"op": "impossible", "n": 4})["error"]
    assert message in error["message"]
