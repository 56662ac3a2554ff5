from dataclasses import replace

import hone
import pytest


@pytest.fixture(scope="module")
def job(client):
    fields = {"knobs": {"us": [100, 200]}, "by": "us", "samples": 6}
    return client.bench("twice", n=[512, 128, 256], dtype=["f32", "f64"], **fields)


def lines_of(axes):
    return {line.get_label(): line for line in axes.lines if not line.get_label().startswith("_")}


def with_problems(job, problems):
    return replace(job, results=[replace(job.results[0], problem=each) for each in problems])


def test_a_frame_has_a_row_for_each_kernel_and_by_value(job):
    frame = job.to_dataframe()
    assert list(frame.columns[:5]) == ["op", "dtype", "n", "device", "kernel"]
    assert (len(frame), frame.best.sum(), set(frame.us)) == (12, 6, {100, 200})
    row, best = frame[frame.best].iloc[0], job.results[0].best
    assert [row.ci_low_us, row.ci_high_us, row.time_us] == [*best.ci_us, best.time_us]
    assert replace(job, results=[]).to_dataframe().time_us.tolist() == []


def test_a_frame_keeps_dims_whole_and_apart_from_knobs(job):
    problems = [{"op": "a", "dtype": "f32", "us": 3, "flag": True}, {"op": "b", "dtype": "f32"}]
    frame = with_problems(job, problems).to_dataframe()
    assert (str(frame.us.dtype), frame.us[0], set(frame.knob_us)) == ("Int64", 3, {100, 200})
    assert frame.flag.tolist() == [True, True, False, False]


def test_a_plot_has_a_line_with_intervals_for_each_kernel_and_by_value(job, tmp_path):
    figure = job.plot(tmp_path / "twice.png")
    assert (tmp_path / "twice.png").read_bytes().startswith(b"\x89PNG")
    f32, f64 = figure.axes
    assert (f32.get_xscale(), f32.get_yscale()) == ("log", "log")
    assert (f32.get_title("left"), f32.get_xlabel(), f32.get_ylabel()) == (
        "twice, f32",
        "n",
        "GB/s",
    )
    assert list(lines_of(f64)) == ["spin, us = 100", "spin, us = 200"]
    slow = next(each for each in job.results[0].kernels if each.config["us"] == 200)
    assert lines_of(f32)["spin, us = 200"].get_xydata()[-1].tolist() == [512, slow.gbytes_per_s]
    interval = f32.collections[1].get_segments()[-1][:, 1]
    assert interval == pytest.approx([4096 / end / 1e3 for end in reversed(slow.ci_us)], rel=1e-4)
    assert figure.bbox.contains(*f64.get_legend().get_window_extent().max)


def test_dims_that_do_not_move_together_get_panels(job):
    shapes = [{"op": "a", "dtype": "f32", "m": m, "n": n} for m in (1, 2) for n in (3, 4, 5)]
    grid = with_problems(job, shapes)
    assert [axes.get_title("left") for axes in grid.plot().axes] == [
        "a, f32, m = 1",
        "a, f32, m = 2",
    ]
    assert [axes.get_xlabel() for axes in grid.plot(x="m", y="time_us").axes] == ["m"] * 3
    (together,) = with_problems(job, [shapes[0], shapes[4]]).plot().axes
    assert together.get_xlabel() == "m \N{MULTIPLICATION SIGN} n"


def test_a_problem_with_no_time_leaves_a_gap_and_a_note(job):
    first, *rest = job.results
    figure = replace(job, results=[replace(first, kernels=[], best=None), *rest]).plot()
    f32, f64 = figure.axes
    assert lines_of(f32)["spin, us = 100"].get_xdata().tolist() == [128, 256]
    assert (f32.get_xlim(), f32.get_xticks().tolist()) == (f64.get_xlim(), [128, 256, 512])
    assert "No time for 1 of the 6 problems." in " ".join(figure.texts[-1].get_text().split())


def test_what_cannot_be_drawn_is_said(job):
    with pytest.raises(hone.HoneError, match="no dim 'k': it has n"):
        job.plot(x="k")
    with pytest.raises(hone.HoneError, match="no times to draw: it is cancelled"):
        replace(job, results=[], state="cancelled").plot()
