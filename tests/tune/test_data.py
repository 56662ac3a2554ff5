"""The user's own arrays, as inputs and as answers."""

import numpy
import pytest

CALL = "void sums(int h, int w, const double x[h][w], double y[h])"
SOURCE = {
    "sums.c": """
        void sums(int h, int w, const double x[h][w], double *y)
        {
            for (int i = 0; i < h; i++) {
                y[i] = 0;
                for (int j = 0; j < w; j++)
                    y[i] += x[i][j] > LIMIT ? 0 : x[i][j];
            }
        }"""
}
FLAGS = ("--set", "h=3,w=5", "--knob", "LIMIT=1000,1000000", "--data", "x=x.npy")
X = numpy.arange(15.0).reshape(3, 5) * 100


def passed(result):
    return [trial["config"]["LIMIT"] for trial in result["trials"] if trial["status"] == "ok"]


@pytest.mark.parametrize("stored", [X, X.astype(">f8"), numpy.asfortranarray(X.astype(">f8"))])
def test_any_byte_order_and_layout_is_the_same_array(tune, tmp_path, stored):
    numpy.save(tmp_path / "x.npy", stored)
    numpy.save(tmp_path / "y.npy", X.sum(1))
    assert passed(tune(SOURCE, CALL, *FLAGS, "--answer", "y=y.npy")) == [1000000]


def test_other_data_has_another_winner(tune, tmp_path):
    numpy.save(tmp_path / "x.npy", X)
    large = tune(SOURCE, CALL, *FLAGS)
    numpy.save(tmp_path / "x.npy", X / 100)
    small = tune(SOURCE, CALL, *FLAGS)
    assert (passed(large), sorted(passed(small))) == ([1000], [1000, 1000000])
    assert large["problem"]["op"] != small["problem"]["op"]


@pytest.mark.parametrize(
    ("array", "causes"),
    [
        (X.astype("f4"), ["float32", "astype('float64')"]),
        (X[:2], ["x", "10", "15"]),
        (X.T.copy(), ["x", "5", "3"]),
        (numpy.array(["a"]), ["x.npy", "U1"]),
    ],
)
def test_an_array_that_does_not_fit_is_named(tune, tmp_path, array, causes):
    numpy.save(tmp_path / "x.npy", array)
    message = tune(SOURCE, CALL, *FLAGS, status=2)
    assert all(cause in message for cause in causes)


def test_a_file_that_is_cut_short_or_no_array_is_refused(tune, tmp_path):
    numpy.save(tmp_path / "x.npy", X)
    (tmp_path / "x.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-8])
    assert "cut off" in tune(SOURCE, CALL, *FLAGS, status=2)
    numpy.save(tmp_path / "x.npy", X)
    whole = (tmp_path / "x.npy").read_bytes()
    for good, bad, cause in [
        (b"NUMPY\1", b"NUMPY\4", "version 4"),
        (b"False", b"false", "damaged"),
        (b"(3, 5)", b"(0,-5)", "damaged"),
        (b"'<f8'", b"'!f8'", "dtype"),
    ]:
        (tmp_path / "x.npy").write_bytes(whole.replace(good, bad))
        assert cause in tune(SOURCE, CALL, *FLAGS, status=2)
    (tmp_path / "x.npy").write_text("1,2,3\n")
    assert "numpy.save" in tune(SOURCE, CALL, *FLAGS, status=2)
