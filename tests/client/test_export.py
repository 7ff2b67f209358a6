import shlex
import subprocess

import pytest
from archives import NAPS


def exported(nb, work, name="out.cu"):
    """Builds the file, far from the notebook's headers, by the command that was printed."""
    cell = nb.run(f"%export '{name}'")
    _, build, ncu, nsys = cell.stdout.splitlines()
    away = work.parent / "away"
    away.mkdir(exist_ok=True)
    (work / name).rename(away / name)
    subprocess.run(shlex.split(build), cwd=away, check=True)
    assert ncu.startswith("ncu ") and nsys.startswith("nsys profile ")
    return (
        cell,
        subprocess.check_output(shlex.split(ncu)[-1:], cwd=away, text=True),
        (away / name).read_text(),
    )


def test_a_cell_comes_with_the_state_that_it_needs(nb, work):
    assert "nothing to export" in nb.attempt("%export a.cu").error
    (work / "scale.h").write_text("#pragma once\ninline int scale(int x) { return SCALE * x; }\n")
    nb.run("%flags -DSCALE=10")
    nb.run("""#include <vector>
#include "scale.h"
#define N 4
int n; n = N;
std::vector<int> v(n, 2);
int total = 0, time = 3, fixed[] = {1, 2};
namespace kept { int inside = 5; }
int sum() { int t = time + fixed[1]; for (int x : v) t += x; return t; }""")
    nb.run("v.push_back(7);")
    nb.run('int unrelated = 4; puts("unrelated");')
    nb.run("%%profile\ntotal += 0;")
    last = nb.run('total += scale(sum()) + time + kept::inside;\nprintf("%d\\n", total);\ntotal')
    cell, printed, source = exported(nb, work, "my file.cu")
    assert printed == last.stdout == "208\n"
    assert "In[3] and In[4]" in cell.stdout and "unrelated" not in source and "#line" not in source


def test_static_variables_change_through_pointers_too(nb, work):
    (work / "count.h").write_text("#pragma once\ninline int counter = 0;\n")
    nb.run('#include "count.h"\nint &own() { static int n; return n; }')
    nb.run("int *p = &counter;")
    nb.run("int *q = &own();")
    nb.run("*p += 2;")
    nb.run("*q += 3;")
    last = nb.run('printf("%d %d", counter, own());')
    assert exported(nb, work)[1] == last.stdout == "2 3"


def test_a_variable_that_a_function_uses_is_made_in_its_turn(nb, work):
    nb.run("#include <vector>\nint n; n = 5;")
    nb.run("""const int twice = n * 2;
auto deduced = n * 3;
int pair[2] = {n, n + 1}, unsized[] = {n, n, n + 2};
namespace inner { int n = ::n * 4, more = n + 1; }
const std::vector<int> sized(n);
struct Reader { int seen = n; };
Reader plain, several[2];
struct Given { Given(int x) : x(x) {} int x; } given(n);
int *const time = new int(n);
void show() {
    printf("%d %d %d %d %d %zu %d %d %d %d", twice, deduced, pair[1], unsized[2], inner::more,
           sized.size(), plain.seen, several[1].seen, given.x, *time);
}""")
    last = nb.run("n = 0; show();")
    assert exported(nb, work)[1] == last.stdout == "10 15 6 7 21 5 5 5 5 5"


@pytest.mark.parametrize(
    "first, second",
    [
        ("int n = 21, m = n;", "int n = 2 * n;"),
        ("int n = 21;\nint f() { return n; }\nint m = f();", "int n = 42;"),
        ("int n = 21;\nint f() { return n; }\nint m = f();", "int n = n + 21;"),
        ("int n;\nint f() { return n; }\nn = 21;\nint m = f();", "int n;\nn += 42;"),
        ("float n = 21;\nint m = n;", "int n = 2 * n;\nint f() { return n; }\nm += f() - 42;"),
        ("struct S { int v; operator int() { return v; } };\nS n{21};\nint m = n;", "S n{n * 2};\nint f() { return n; }\nm += f() - 42;"),
    ],
)  # fmt: skip
def test_a_variable_that_was_declared_again_has_each_of_its_values(nb, work, first, second):
    nb.run(first)
    nb.run(second)
    assert nb.run('printf("%d %d", m, (int)n);').stdout == "21 42"
    assert exported(nb, work)[1] == "21 42"


def test_a_function_that_saw_two_types_of_a_variable_cannot_be_exported(nb):
    nb.run("float n = 21;\nint f() { return n; }\nint m = f();")
    nb.run("int n = 42;")
    nb.run("m + f()")
    assert "A function used the earlier n too" in nb.attempt("%export a.cu").error


def test_structured_bindings_are_exported(nb, work):
    nb.run("int b = 1, both[] = {2, 3};\nauto [a, c] = both;")
    nb.run("auto [d, b] = std::make_pair(a + 1, 4);")
    nb.run('printf("%d %d %d", b, c, d);')
    assert exported(nb, work)[1] == "4 3 3"


def test_a_sweep_is_exported_at_its_first_point(nb, work):
    nb.run(NAPS)
    nb.run("long n = 7, base = n * 100;\ntemplate <class T> __global__ void k(T *p) { *p = 1; }")
    nb.run("""%%bench n=3,4 word=a,b -D T=float,double --metrics host_time --runs 1 --warmup 0
const long m = n * sizeof(T);
NSPY_RANGE("r") { nap(1); printf("%ld %s\\n", base + m, word); }""")
    cell, printed, _ = exported(nb, work)
    assert printed == "712 a\n" and "n=3 word=a T=float" in cell.stdout


def test_programs(nb, work):
    alone = '#include <stdio.h>\nint main() { puts("alone"); }\n'
    nb.run(alone)
    assert exported(nb, work)[1:] == ("alone\n", alone)
    nb.run("int seven() { return 7; }")
    nb.run('int main() { printf("%d", seven()); }')
    assert exported(nb, work)[1] == "7"
    assert "ends in .cu" in nb.attempt("%export a.txt").error


def test_a_cell_that_no_longer_builds_is_left_out_and_named(nb, work):
    nb.run("int x = 1;\nvoid touch(int *p) {}")
    nb.run("touch(&x);")
    nb.run("const int touch = 2;")
    nb.run('printf("%d", x * touch);')
    cell, printed, _ = exported(nb, work)
    assert printed == "2" and "In[2] also used its variables" in cell.stderr


def test_an_arrays_values_do_not_depend_on_the_cells_exported_with_it(nb, work):
    """With no GPU to fill arrays, the exported program prints their seeds."""
    (work / "host.c").write_text("int __wrap_cudaMalloc(void) { return 0; }")
    nb.run("""void show(void *, size_t, unsigned long long seed, int, double, double) { printf("%llu\\n", seed); }
void *draw() {
    if (getenv("WITH_A_GPU")) return nspy_randn(1);
    return getenv("EXPORTED") ? nspy_rt_array(1, 1, show, 1, 0, 0) : 0;
}""")

    def seeds(*cells):
        for cell in cells:
            nb.run(cell)
        build = shlex.split(nb.run("%export e.cu").stdout.splitlines()[1])
        build += ["host.c", "-Xlinker", "--wrap=cudaMalloc"]
        subprocess.run(build, cwd=work, check=True)
        return subprocess.run(
            ["./e"], cwd=work, env={"EXPORTED": ""}, capture_output=True
        ).stdout.split()

    (alone,) = seeds("void *b = draw();")
    first, second = seeds("void *a = draw();", "void *b = draw(); (void)a;")
    assert first != second == alone
    assert seeds("(void)b;") == [first, second]


def test_a_write_through_another_name_is_exported(nb, work):
    nb.run("int n = 3, values[3] = {1, 2, 3}, count = 1, *first = values, *later;")
    nb.run("int &alias = count;\nint *apart = new int[n];")
    for cell in (
        "later = first + 2;",
        "first[1] = 20;",
        "*later = 30;",
        "alias = 4;",
        "*apart = 77777;",
    ):
        nb.run(cell)
    last = nb.run('printf("%d", n + values[1] + values[2] + count);')
    cell, printed, source = exported(nb, work)
    assert printed == last.stdout == "57"
    assert "77777" not in source and cell.stderr == ""


def test_definitions_that_changed_since_are_named(nb, work):
    nb.run("#define K 1\nint f() { return 1; }\nint g() { return 1; }\nint v = f() + g() + K;")
    nb.run("#define K 2\nint f() { return 2; }\nint g() { return 1; }")
    nb.run('printf("%d", v);')
    assert "ran before K and f changed" in exported(nb, work)[0].stderr


def test_cells_that_failed_or_were_undone_are_left_out(nb, work):
    nb.run("int n = 1;")
    nb.run("n += 10;")
    assert nb.attempt("n += 100; *(volatile int *)0 = 1;").error.startswith("Crash")
    nb.run("%restore")
    nb.run("n += 1000;")
    assert nb.attempt("if (n) throw 1;").error.startswith("Crash")
    last = nb.run('printf("%d", n);')
    cell, printed, _ = exported(nb, work)
    assert printed == last.stdout == "1001"
    assert cell.stderr.count("warning") == 1 and "In[6] failed in the notebook" in cell.stderr


def output_with_header(nb, work, main):
    """Exports a header, and runs a program that includes it twice."""
    cell = nb.run("%export out.cuh")
    (work / "main.cu").write_text(
        f'#include "out.cuh"\n#include "out.cuh"\nint main() {{ {main} }}'
    )
    subprocess.run(shlex.split(cell.stdout.splitlines()[-1]), cwd=work, check=True)
    return cell, subprocess.check_output(work / "main", text=True), (work / "out.cuh").read_text()


def test_a_header_has_the_definitions_that_the_cell_used(nb, work):
    nb.run("""#define TILE 4
const int rows = 3;
__global__ void kernel(float *x) { x[0] = TILE; }
int size() { return rows * TILE; }
void launch(nspy_tensor<float> x) { kernel<<<1, TILE, 0, nspy_stream()>>>(x.data); }
int unused() { return 1; }
int n = unused();""")
    nb.run(
        '%%bench -DTILE=8,16 --metrics host_time --runs 1\nif (n < 0) launch({});\nNSPY_RANGE("r") size();'
    )
    cell, printed, text = output_with_header(nb, work, 'printf("%d", size());')
    assert printed == "24" and "TILE=8" in cell.stdout and not cell.stderr
    assert (
        "void kernel" in text and "unused()" not in text and "main" not in text.split("#endif")[-1]
    )
    nb.run("%reset")
    assert nb.run('#include "out.cuh"\nsize()').value == "24"


def test_a_header_leaves_out_main_and_warns_of_variables(nb, work):
    nb.run("int two = 2;\nint twice(int x) { return two * x; }\nint main() { return twice(0); }")
    assert output_with_header(nb, work, 'printf("%d", twice(4));')[1] == "8"
    nb.run("int count = 5;\nint next() { return ++count; }\nnext();")
    nb.run("next();")
    cell, printed, _ = output_with_header(nb, work, 'printf("%d", next());')
    assert printed == "6" and "values of their declarations" in cell.stderr
