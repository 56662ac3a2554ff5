"""hone tune takes a source as it is, in each language, and writes a file that builds and runs."""

import ctypes
import shutil
import signal
import subprocess
import sys

import numpy
import pytest
from numpy.testing import assert_array_equal

SCALE_CALL = "void scale(int n, const float x[n], float y[n])"


def scale(body="y[i] = 2 * x[i];", name="scale"):
    return (
        f"void {name}(int n, const float *x, float *y) {{ for (int i = 0; i < n; i++) {body} }}\n"
    )


def statuses(result, knob):
    return {trial["config"][knob]: trial["status"] for trial in result["trials"]}


def pointer(array):
    return ctypes.c_void_p(array.ctypes.data)


def assert_doubles(function):
    x, y = numpy.arange(37, dtype="f4"), numpy.zeros(37, "f4")
    function(37, pointer(x), pointer(y))
    assert_array_equal(y, 2 * x)


def test_c_keeps_its_name_signature_main_and_variable_t(tune, built):
    source = """
        static double trace(int n, double by, const double a[restrict n][n], double b[n][n])
        {
            double T = 0;
        #pragma omp parallel for
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n - SHORT; j++)
                    b[j][i] = by * a[i][j];
            for (int i = 0; i < n; i++)
                T += a[i][i];
            return T;
        }
        void elsewhere(void);
        int main(void) { elsewhere(); }"""
    call = "double trace(int n, double by, const double a[n][n], double b[n * n])"
    flags = ("--set", "n=24,by=0.25", "--knob", "SHORT=0,1", "-o", "tuned.c")
    result = tune({"trace.c": source}, call, *flags)
    assert statuses(result, "SHORT") == {0: "ok", 1: "wrong"}
    function = built("tuned.c")
    function.restype = ctypes.c_double
    a, b = numpy.arange(25.0).reshape(5, 5), numpy.zeros((5, 5))
    assert function(5, ctypes.c_double(3), pointer(a), pointer(b)) == a.trace()
    assert_array_equal(b, 3 * a.T)


def test_cxx_template_in_a_namespace(tune, built):
    source = """
        #include <vector>
        namespace lib {
        template <class T, int STEP> void scale(int n, const T *x, T *y)
        {
            std::vector<T> copy(x, x + n);
            for (int i = 0; i < n; i += STEP)
                y[i] = 2 * copy[i];
        }
        }"""
    flags = ("--set", "n=64", "--knob", "step=1,2", "--entry", "lib::scale<float, step>")
    result = tune({"scale.cpp": source}, SCALE_CALL, *flags, "-o", "tuned.cpp")
    assert statuses(result, "step") == {1: "ok", 2: "wrong"}
    assert_doubles(built("tuned.cpp"))


FORTRAN = {
    "module.F90": """
module products
contains
  integer function scale(n, x, y)
    integer, intent(in) :: n
    real, intent(in) :: x(:)
    real, intent(inout) :: y(n)
    y(1:n:STEP) = 2 * x(1:n:STEP)
    scale = n
  end function
end module
""",
    "bound.f90": """
subroutine other(n, x, y) &
    bind(c, name="scale")
  use iso_c_binding
  integer(c_int), value :: n
  real(c_float) :: x(n), y(n)
  !$omp parallel do
  do i = 1, n, STEP
    y(i) = 2 * x(i)
  end do
end subroutine
""",
    "external.F90": """
function scale(n, x, values) result(seconds)
  use iso_fortran_env
  real(real64) :: seconds
  real :: x(n), values(n)
  values(1:n:STEP) = 2 * x(1:n:STEP)
  seconds = 1
end function
""",
    "generic.f90": """
module products; private  ! It's one of src/*.f90
  public scale
  interface scale; module procedure single; end interface
contains
  subroutine single(n, x, y)
    real :: x(n), y(n)  ! from C:\\data\\
    y(1:n:STEP) = 2 * x(1:n:STEP)
  end subroutine
end module
""",
    "fixed.f": """
C     A COMMENT, AND A CONTINUED LINE
      SUBROUTINE SCALE(N, X,
     &                 Y)
      REAL X(*), Y(*)
      DO 10 I = 1, N, STEP
   10 Y(I) = 2 * X(I)
      END
""",
}


@pytest.mark.parametrize("name", FORTRAN)
def test_fortran(tune, built, name):
    output = f"tuned.{name.partition('.')[2]}"
    flags = ("--set", "n=64", "--knob", "STEP=1,2", "-o", output)
    result = tune({name: FORTRAN[name]}, SCALE_CALL, *flags)
    assert statuses(result, "STEP") == {1: "ok", 2: "wrong"}
    assert_doubles(built(output))


def test_fortran_takes_logicals_and_characters_and_tests_its_sizes(tune, built, tmp_path):
    source = """
    subroutine scale(n, is_on, letter, x)
      logical :: is_on
      character :: letter
      real :: x(n)
      if (is_on .and. letter == 'N') x = 2 * x
    end subroutine"""
    call = "void scale(int n, bool is_on, char letter, float x[n])"
    flags = ("--set", "n=64,is_on=true,letter=78", "--constraint", "n % 8 == 0", "-o", "tuned.F90")
    tune({"scale.f90": source}, call, *flags)
    x = numpy.ones(8, "f4")
    built("tuned.F90")(8, 1, ord("N"), pointer(x))
    assert_array_equal(x, 2)
    script = "import ctypes; ctypes.CDLL('./libtuned.so').hone_scale(7, 0, 0, None)"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == -signal.SIGABRT
    assert b"cannot take this shape" in done.stderr


def test_a_bind_c_procedure_is_held_to_the_prototype(tune):
    call = SCALE_CALL.replace("float", "double")
    flags = ("--set", "n=64", "--knob", "STEP=1")
    assert "Type mismatch" in tune({"bound.f90": FORTRAN["bound.f90"]}, call, *flags, status=2)


def test_cxx_takes_spans_and_references(tune, built):
    source = """
        #include <span>
        void scale(const int &n, std::span<const float> x, float &y) noexcept
        {
            for (std::size_t i = 0; i < x.size(); i++)
                (&y)[i] = 2 * x[i];
        }"""
    flags = ("--set", "n=64", "--flag=-std=c++20", "-o", "tuned.cpp")
    tune({"scale.cpp": source}, f"{SCALE_CALL} noexcept", *flags)
    assert_doubles(built("tuned.cpp"))


def test_a_size_may_read_a_constant(tune):
    source = "void pick(unsigned long n, const int *at, const float *x, float *y)"
    source += "{ while (n--) y[n] = x[at[n]]; }"
    call = "void pick(long unsigned int n, const int at[n], const float x[V], float y[n])"
    assert tune({"pick.c": source}, call, "--set", "n=8,V=5", "--range", "at=0..V-1")["best"]


def test_another_list_of_values_forgets_the_old_verdicts_and_winner(tune, tmp_path):
    files = {"scale.c": scale("y[i] = BY * x[i];")}
    for values in ("3,2", "2,3"):
        result = tune(files, SCALE_CALL, "--set", "n=64", "--knob", f"BY={values}", "-o", "tuned.c")
        assert result["best"]["config"] == {"BY": int(values[0])}
        assert f"#define BY {values[0]}\n" in (tmp_path / "tuned.c").read_text()


def test_another_default_in_a_manifest_forgets_the_old_verdicts(hone, honed, tmp_path):
    (tmp_path / "op.json").write_text(f'{{"name": "trusting", "call": "{SCALE_CALL}"}}')
    (tmp_path / "scale.c").write_text(scale("y[i] = BY * x[i];"))
    for values in ([3, 2], [2, 3]):
        (tmp_path / "k.json").write_text(
            f'{{"name": "by", "op": "trusting", "source": "scale.c", "knobs": {{"by": {values}}}}}'
        )
        hone("add", ".")
        assert honed.tune(op="trusting", n=10, samples=3)["best"]["config"] == {"by": values[0]}


def test_a_function_of_other_types_keeps_its_name_to_itself(tune, built, tmp_path):
    source = "void fill(double value, float *y) { *y = value; }"
    tune({"fill.c": source}, "void fill(float value, float y[1])", "--set", "value=1", "-o", "t.c")
    y = numpy.zeros(1, "f4")
    built("t.c")(ctypes.c_float(3), pointer(y))
    assert y[0] == 3
    ctypes.CDLL(str(tmp_path / "libt.so")).fill(ctypes.c_double(5), pointer(y))
    assert y[0] == 5


def test_a_knob_may_have_commas_or_a_variables_name(tune):
    source = "#define ADD(a, b) a + b\n" + scale("{ float *o = y; o[i] = TWICE; }")
    knobs = ("--knob", "TWICE=ADD(x[i], x[i]),'(0, 2 * x[i])'", "--knob", "o=2", "--flag=-O{o}")
    result = tune({"scale.c": source}, SCALE_CALL, "--set", "n=64", *knobs)
    assert statuses(result, "TWICE") == {"ADD(x[i], x[i])": "ok", "(0, 2 * x[i])": "ok"}


def test_a_reference_gets_the_flags_that_say_what_it_means(tune):
    source = "subroutine scale(n, x, y)\nreal x(n), y(n)\ny = 2 * x\nend\n"
    flags = ("--set", "n=8", "--flag=-fdefault-real-8", "--reference", "scale.f90")
    assert tune({"scale.f90": source}, SCALE_CALL.replace("float", "double"), *flags)["best"]


def test_other_sources_and_headers(tune, built):
    files = {
        "scale.c": "#include <twice.h>\n" + scale("y[i] = twice(x[i]);"),
        "twice.cpp": 'extern "C" float twice(float x) { return FACTOR * x; }',
        "include/twice.h": "float twice(float);",
    }
    flags = ("twice.cpp", "--flag=-Iinclude", "--set", "n=64", "--knob", "FACTOR=2,3")
    result = tune(files, SCALE_CALL, *flags, "-o", "tuned.c")
    assert statuses(result, "FACTOR") == {2: "ok", 3: "wrong"}
    assert_doubles(built("tuned.c"))


def test_knobs_may_be_reals_booleans_and_text(tune):
    source = "#include <stdbool.h>\n" + scale("y[i] = ON ? (KIND)(BY * x[i]) : 0;")
    knobs = ("--knob", "BY=2.0,2.5", "--knob", "ON=true,false", "--knob", "KIND=long double,float")
    constraint = ("--constraint", "BY / 2 < 1.1 || (ON && KIND == 'float')")
    result = tune({"scale.c": source}, SCALE_CALL, "--set", "n=64", *knobs, *constraint)
    passed = [trial["config"] for trial in result["trials"] if trial["status"] == "ok"]
    assert len(result["trials"]) == 5
    assert sorted(each["KIND"] for each in passed) == ["float", "long double"]
    assert all(each["BY"] == 2 and each["ON"] for each in passed)


def test_knobs_choose_flags(tune, tmp_path):
    source = "#if defined __OPTIMIZE__ && !defined __FAST_MATH__\n" + scale() + "#else\n"
    knobs = ("--knob", "opt=2,0", "--knob", "math=,-ffast-math")
    flags = ("--set", "n=64", "--flag=-O{opt}", "--flag={math}", "-o", "tuned.c")
    result = tune({"scale.c": source + scale("y[i] = 0;") + "#endif"}, SCALE_CALL, *knobs, *flags)
    assert sorted(trial["status"] for trial in result["trials"]) == ["ok", *["wrong"] * 3]
    assert result["best"]["config"] == {"opt": 2, "math": ""}
    assert " -O2 " in (tmp_path / "tuned.c").read_text()


def test_a_flag_that_a_knob_makes_must_be_allowed(tune):
    flags = ("--set", "n=64", "--knob", "extra=-O2,-fplugin=x.so", "--flag={extra}")
    assert "-fplugin=x.so" in tune({"scale.c": scale()}, SCALE_CALL, *flags, status=2)


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_a_knob_chooses_the_compiler(tune, built):
    source = scale("y[i] = 2 * x[i];").replace("for", '_Pragma("omp parallel for") for')
    files = {
        "scale.c": "#ifdef __clang__\n" + source + "#else\n" + scale("y[i] = 0;") + "#endif",
        "plain.c": scale(name="reference"),
    }
    flags = ("--set", "n=64", "--knob", "compiler=gcc,clang", "--reference", "plain.c")
    result = tune(files, SCALE_CALL, *flags, "-o", "tuned.c")
    assert statuses(result, "compiler") == {"gcc": "wrong", "clang": "ok"}
    assert_doubles(built("tuned.c"))


def test_checked_says_that_the_default_config_served(tune, honed):
    result = tune({"scale.c": scale()}, SCALE_CALL, "--set", "n=65")
    assert "default config" in honed.get("/best", op=result["problem"]["op"], n=65)["checked"]


def test_a_kernel_for_one_size_can_say_so(tune):
    files = {"scale.c": scale().replace("i < n", "i < 64"), "plain.c": scale()}
    flags = ("--set", "n=64", "--reference", "plain.c")
    assert tune(files, SCALE_CALL, *flags, status=1)["best"] is None
    assert tune(files, SCALE_CALL, *flags, "--one-size")["best"]


def test_a_t1_file(hone, tmp_path):
    (tmp_path / "scale.c").write_text(scale("y[i] = by * x[i];"))
    (tmp_path / "t1.json").write_text("""{
      "ConfigurationSpace": {
        "TuningParameters": [{"Name": "by", "Values": "[2 ** i for i in range(3)]", "Default": 2}],
        "Conditions": [{"Expression": "by < 4"}]},
      "Search": {"Name": "Random"},
      "KernelSpecification": {"Language": "C", "KernelName": "scale", "KernelFile": "scale.c",
        "ProblemSize": [64], "Arguments": [
          {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 64},
          {"Name": "x", "Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly",
           "FillType": "Random", "Size": "ProblemSize[0]"},
          {"Name": "y", "Type": "float", "MemoryType": "Vector", "FillType": "Constant",
           "FillValue": 0, "Size": 64}]}}""")
    done = hone("tune", "t1.json", "--samples", 3)
    assert "by=2" in done.stdout
    assert "1 wrong" in done.stdout
    assert "Search is left out" in done.stderr
    (tmp_path / "t1.json").write_text((tmp_path / "t1.json").read_text().replace('"C"', '"OpenCL"'))
    assert 'cannot take the Language "OpenCL"' in hone("tune", "t1.json", status=2).stderr


@pytest.mark.parametrize(
    ("name", "call", "flags", "cause"),
    [
        ("scale.rs", SCALE_CALL, "--set n=8", ".cpp"),
        ("scale.c", SCALE_CALL, "", "--set n=1024"),
        ("scale.c", SCALE_CALL, "--set n=8,m=8", 'argument "m"'),
        ("scale.c", "void scale(int n, const float *x, float y[n])", "--set n=8", "float x[n]"),
        ("scale.c", SCALE_CALL.replace("float y", "double y"), "--set n=8", "y is not an array"),
        ("scale.c", "void scale(int n, float y[n])", "--set n=8", "Change the prototype"),
        ("scale.c", SCALE_CALL.replace("scale", "scael"), "--set n=8", "no function scael"),
        ("scale.c", SCALE_CALL.replace("int", "index_t"), "--set n=8", 'type "index_t"'),
        ("scale.c", SCALE_CALL, "--set n=8 --knob TILE=1,2", "TILE"),
        ("scale.c", SCALE_CALL, "--set n=8 -o scale.c", "would overwrite"),
    ],
)
def test_a_failure_says_what_to_do(tune, name, call, flags, cause):
    assert cause in tune({name: scale()}, call, *flags.split(), status=2)


def test_the_tuned_file_overwrites_no_header(tune):
    files = {"scale.c": '#include "own.h"\n' + scale(), "own.h": "/* It is the user's. */"}
    assert "would overwrite" in tune(files, SCALE_CALL, "--set", "n=8", "-o", "own.h", status=2)


def test_an_inline_function_and_strict_warnings(tune, built):
    flags = ("--set", "n=8", "--flag=-O0 -std=c99 -pedantic-errors -Wall -Wextra -Werror")
    tune({"scale.c": "inline " + scale()}, SCALE_CALL, *flags, "-o", "tuned.c")
    assert_doubles(built("tuned.c"))


def test_a_size_that_is_too_small_is_blamed_on_the_prototype(hone, tmp_path):
    (tmp_path / "scale.c").write_text(scale())
    flags = ("--call", SCALE_CALL.replace("y[n]", "y[n / 2]"), "--set", "n=8")
    assert "the prototype has each array's size" in hone("tune", "scale.c", *flags, status=1).stderr


def test_an_op_may_have_a_call_and_a_manifest_an_entry(hone, honed, tmp_path):
    (tmp_path / "op.json").write_text(
        f'{{"name": "called", "call": "{SCALE_CALL}", "reference": "scale.c"}}'
    )
    (tmp_path / "k.json").write_text(
        '{"name": "called_fast", "op": "called", "source": "scale.c", "entry": "scale"}'
    )
    (tmp_path / "scale.c").write_text(scale())
    hone("add", ".")
    assert honed.tune(op="called", n=10, samples=3)["best"]["kernel"] == "called_fast"
