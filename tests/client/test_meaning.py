"""A cell means what its text would in one file, or the kernel says where it does not."""

import differential
import pytest


def test_generated_programs_print_the_same_as_cells(nb, work):
    assert differential.compare(nb, work, range(30)) == []


def test_decltype_of_a_variable_template_or_a_templates_member_is_no_reference(nb, work):
    (work / "shared.h").write_text(
        "template <class T> T kept = 6;\ninline int peek() { decltype(kept<int>) own = kept<int>; return ++own; }"
    )
    nb.run("""#include "shared.h"
#define BUMP(a) do { decltype(a) copy = a; copy += 1; } while (0)
template <class T, int N> struct pair { static inline int n = 6; };""")
    cell = nb.run("""BUMP(kept<int>);
decltype(kept<std::size_t>) a = kept<std::size_t>;
decltype(auto) b = kept<int>;
decltype(pair<int, 2>::n) c = pair<int, 2>::n;
a++, b++, c++, peek();
printf("%d %zu %d", kept<int>, kept<std::size_t>, pair<int, 2>::n);""")
    assert cell.stdout == "6 6 6"


@pytest.mark.parametrize("in_one_cell", [True, False])
@pytest.mark.parametrize("product", ["S{3} * S{4}", "make(3) * make(4)", "W().area()", "s * s + 3"])
def test_code_does_not_pick_up_a_later_operator(nb, product, in_one_cell):
    # f needs the last cell's #if, which draws what stands before it to the front.
    nb.run("#define N 0\nint f() { return N * 0; }\n#undef N")
    nb.run("struct T {};\nint operator*(T, T) { return 0; }")
    earlier = f"""struct S {{ int v; operator int() const {{ return v; }} }};
S s{{3}};
S make(int v) {{ return {{v}}; }}
struct W {{ int area() {{ return make(3) * make(4); }} }};
int g() {{ return {product}; }}
"""
    later = "int operator*(S, S) { return 50; }"
    for code in [earlier + later] if in_one_cell else [earlier, later]:
        nb.run(code)
    nb.run("int h() { return make(1) * make(1); }\n#if 1\n#undef N\n#define N 2\n#endif")
    assert nb.run('printf("%d %d %d %d", f(), g(), h(), T{} * T{});').stdout == "0 12 50 0"
    assert nb.run('S s{3};\nprintf("%d %d", g(), s * s);').stdout == "12 50"
    assert nb.run('printf("%d %d", g(), s * s);').stdout == "12 50"


CONVERTS = "struct S { int v; operator int() const { return v; } };\nS make(int v) { return {v}; }"


@pytest.mark.parametrize(
    ("call", "overload"),
    [
        ("S{3} * S{4}", "int operator*(S, S) { return 50; }"),
        ("TIMES(make(3), make(4))", "int operator*(S, S) { return 50; }"),
        ("f(make(12))", "int f(S) { return 50; }"),
    ],
)
def test_an_edit_that_lets_older_code_see_an_overload_is_noted_until_accepted(nb, call, overload):
    caller = f"int g() {{ return k() + {call}; }}"
    for _ in range(2):
        nb.run(CONVERTS + "\n#define TIMES(a, b) a * b\nint f(int v) { return v; }")
        nb.run("int k() { return 0; }")
        older, newer = (nb.run(code).reply["execution_count"] for code in (caller, overload))
        note = (
            f"code at In[{older}]:1 is older than the overload at In[{newer}]:1, but may now call"
        )
        for _ in range(2):
            before = nb.run("int k() { return 0; }\ng()")
            assert (before.value, before.stderr) == ("12", "")
            nb.run(f"int k() {{ return {call} - 50; }}")
            for after in nb.run("g()"), nb.run("g()"):
                assert after.value == "50" and after.stderr.count(note) == 1
        assert f"To accept that, run In[{older}] again" in after.stderr
        nb.run(caller)
        accepted = nb.run("g()")
        assert (accepted.value, accepted.stderr) == ("50", "")
        nb.run("%reset")


@pytest.mark.parametrize("product", ["make(3) * make(4)", "S{3} * make(4)"])
def test_running_a_helper_again_does_not_show_its_callers_a_later_operator(nb, product):
    kind, helper = CONVERTS.splitlines()
    for code in [kind, helper, f"int g() {{ return {product}; }}"]:
        nb.run(code)
    nb.run("int operator*(S, S) { return 50; }")
    nb.run(helper)
    cell = nb.run('printf("%d %d", g(), make(1) * make(1));')
    assert (cell.stdout, cell.stderr) == ("12 50", "")


def test_an_operator_may_be_edited_to_use_a_newer_function(nb):
    nb.run(CONVERTS)
    nb.run("int operator*(S, S) { return 50; }")
    nb.run("int twice(S a) { return a.v + a.v; }")
    edit = nb.run("int operator*(S a, S b) { return twice(a) * b.v; }\nS{2} * S{3}")
    assert (edit.value, edit.stderr) == ("12", "")
    assert nb.run("int u() { return make(3) * make(4); }\nu()").value == "24"
    edit = nb.run("int operator*(S, S) { return u(); }")
    assert "the code at In[5]:1 cannot call the overload at In[6]:1" in edit.stderr
    assert "To accept that, run In[5] again" in nb.run("S{2} * S{3}").stderr
    nb.run("int u() { return make(3) * make(4); }")
    accepted = nb.run("S{2} * S{3}")
    assert (accepted.value, accepted.stderr) == ("12", "")


TWICE = "int twice(V a) { return 2 * a.v; }"


@pytest.mark.parametrize(
    ("head", "newer", "value", "call"),
    [
        ("int max(V a, V)", TWICE, "twice(a)", "max(V{2}, V{})"),
        ("int V::get() const", TWICE, "twice(*this)", "V{2}.get()"),
        ("int operator-(V a)", TWICE + "\nint via(V a) { return twice(a); }", "via(a)", "-V{2}"),
        ("int operator-(V a)", "int operator+(V a, V b) { return a.v + b.v; }", "a + a", "-V{2}"),
        ("int f()", "#include <vector>\nusing namespace std;", "vector<int>(4).size()", "f()"),
        ("int f()", "#define MAKE(n) int get##n() { return n; }\nMAKE(4)", "get4()", "f()"),
        ("int f(int x)", "int f(float) { return 4; }", "f(float(x))", "f(1)"),
        ("int f(int x)", "int f(float) { return 4; }\n#define F f(1.f)", "F", "f(1)"),
    ],
)
def test_an_edited_definition_may_use_a_newer_one(nb, head, newer, value, call):
    nb.run("struct V { int v; int get() const; };")
    nb.run(f"{head} {{ return 0; }}")
    nb.run(newer)
    assert nb.run(f"{head} {{ return {value}; }}").stderr == ""
    cell = nb.run(call)
    assert (cell.value, cell.stderr) == ("4", "")


def test_a_type_and_its_operators_can_be_run_again_in_any_order(nb):
    cells = [
        "struct V { int v; int area() const { return v * v; } };",
        "int twice(V a) { return 2 * a.v; }",
        "V operator*(V a, V b) { return {twice(a) * b.area()}; }",
        """V operator*=(V &a, V b) { return a = a * b; }
int twice(V a, V b) { return (a * b).v; }
int g(V a) { return (a *= a).v; }""",
        "g({2})",
    ]
    for index in [0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 1, 4, 2, 4, 0, 4]:
        cell = nb.run(cells[index])
        assert "the code at" not in cell.stderr
        assert cell.value == ("16" if index == 4 else None)


LATER_OVERLOADS = [
    ["#include <numeric>", "using namespace std;"],
    ["#include <numeric>\nusing namespace std;"],
    ['#include "outer.h"'],
    ['#if 1\n#include "outer.h"\n#endif'],
    ["#define F(T) T other(T a) { return a; } T gcd(T, T) { return 2; }", "F(int)"],
    ['#include "spaced.h"', "using namespace spaced;"],
]


@pytest.fixture
def with_gcd(nb, work):
    (work / "outer.h").write_text('#include "inner.h"')
    (work / "inner.h").write_text("inline int gcd(int, int) { return 2; }\ntypedef char tiny;")
    (work / "spaced.h").write_text("namespace spaced { inline int gcd(int, int) { return 2; } }")
    nb.run("long gcd(long, long) { return 50; }\nint k() { return 0; }")
    nb.run("int g() { return k() + gcd(4, 6); }")
    return nb


@pytest.mark.parametrize(
    "later",
    [
        *LATER_OVERLOADS,
        ["#include <numeric>\nusing std::gcd;"],
    ],
)
def test_older_code_sees_a_later_header_or_using_directive_once_it_is_run_again(with_gcd, later):
    for code in later:
        with_gcd.run(code)
    both = 'printf("%d %d", g(), (int)gcd(4, 6));'
    cell = with_gcd.run(both)
    assert (cell.stdout, cell.stderr) == ("50 2", "")
    with_gcd.run("int g() { return k() + gcd(4, 6); }")
    assert with_gcd.run(both).stdout == "2 2"


@pytest.mark.parametrize("later", LATER_OVERLOADS)
def test_a_caller_that_is_drawn_past_one_gets_a_note(with_gcd, later):
    for code in later:
        with_gcd.run(code)
    with_gcd.run("int k() { return gcd(4, 6) - 2; }")
    cell = with_gcd.run("g()")
    assert cell.value == "2" and "the code at In[2]:1 is older than any overload" in cell.stderr


@pytest.mark.parametrize(
    "declare", ["constexpr int x = {};", "int x = {};", "enum {{ x = {} }};", "typedef char x[{}];"]
)
def test_a_later_name_in_a_namespace_does_not_hide_the_one_that_older_code_meant(nb, declare):
    user = f"namespace n {{ int g() {{ return {'sizeof' * ('typedef' in declare)}(x); }} }}"
    nb.run(declare.format(1) + "\n" + user)
    nb.run(f"namespace n {{ {declare.format(2)} }}")
    assert nb.run("n::g()").value == "1"
    assert nb.run(user + "\nn::g()").value == "2"
    nb.run(f"namespace n {{ {declare.format(3)} }}")
    assert nb.run("n::g()").value == "3"


@pytest.mark.parametrize(
    ("call", "later"),
    [
        ("gcd(4, 6)", "int gcd(int, int) { return 2; }"),
        ("gcd(4, 6)", "#include <numeric>\nusing namespace std;"),
        ("make(5) * make(10)", "int operator*(S, S) { return 2; }"),
    ],
)
def test_a_lambda_that_may_call_a_later_overload_gets_a_note(with_gcd, call, later):
    nb, made = with_gcd, f"int q = 0;\nauto l = [&] {{ return q + {call}; }};"
    nb.run(f"{CONVERTS}\n{made}")
    nb.run("struct T {};\nint operator*(T, T) { return 0; }")
    before = nb.run("T{} * T{} + l()")
    assert (before.value, before.stderr) == ("50", "")
    nb.run(later)
    assert "a lambda that captures is built again" in nb.run("l()").stderr
    nb.run(made)
    accepted = nb.run("l()")
    assert (accepted.value, accepted.stderr) == ("2", "")


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("int f(long) { return 1; }", "DEFINE(f, int, 2)"),
        ("DEFINE(f, long, 1)", "DEFINE(f, int, 2)"),
        ("DEFINE(f, long, 1)", "int f(int) { return 2; }"),
        (
            "int f(long) { return 1; }",
            "#if 1\nint f(int) {\n#else\nint f(char) {\n#endif\nreturn 2; }",
        ),
    ],
)
def test_an_overload_that_a_macro_makes_says_that_it_replaces_another(nb, older, newer):
    nb.run(f"#define DEFINE(name, T, value) int name(T) {{ return value; }}\n{older}")
    assert "In[2]:1 replaces the definition at In[1]:2, although" in nb.run(newer).stderr
    for _ in range(2):
        cell = nb.run(f"{older}\n{newer}\nf(1l) * 10 + f(1)")
        assert (cell.value, cell.stderr) == ("12", "")
    edit = nb.run(f"{older}\n{newer.replace('2', '3')}\nf(1)")
    assert (edit.value, edit.stderr) == ("3", "")


def test_older_code_keeps_a_library_function_that_is_overloaded_later(nb, work):
    overload = "float2 make_float2(int, int) { return {%d, 0}; }"
    caller = "float g() { return make_float2(1, 2).x; }"
    nb.run(caller)
    assert nb.run(overload % 50 + "\ng()").value == "1"
    assert nb.run(caller + "\ng()").value == "50"
    nb.run("%del make_float2")
    assert nb.run(overload % 60 + "\ng()").value == "60"
    (work / "moved.h").write_text("inline int moved() { return 1; }")
    nb.run('#include "moved.h"\nint h() { return moved(); }')
    (work / "moved.h").write_text("")
    assert nb.run("int moved() { return 2; }\nh()").value == "2"


@pytest.mark.parametrize(
    ("use", "later"),
    [
        ("fast()", "int fast() { return 2; }"),
        ("fast()", '#include "fast.h"'),
        ("abs(vector<int>(2).size() * 1.0)", "#include <vector>\nusing namespace std;"),
    ],
)
def test_an_axis_may_bring_a_call_of_a_later_function_to_life(nb, work, use, later):
    (work / "fast.h").write_text("inline int fast() { return 2; }")
    nb.run(f"int g() {{\n#if FAST\nreturn {use};\n#endif\nreturn 1; }}")
    nb.run(later)
    cell = nb.run(
        "%%bench -D FAST=0,1 --strict --metrics host_time --runs 1 --warmup 0 --plot none\n"
        "if (g() != FAST + 1) abort();"
    )
    assert [row["FAST"] for row in cell.table("bench")] == [0, 1]


def test_a_caller_that_is_drawn_past_no_overload_gets_no_note(nb, work):
    (work / "common.h").write_text("#pragma once\ninline int one() { return 1; }")
    for name in "ab":
        (work / f"{name}.h").write_text(f'#include "common.h"\ninline int {name}() {{ return 2; }}')
    nb.run('#include "a.h"\nint k() { return one(); }\nint g() { return k() + one(); }')
    nb.run('#include "b.h"\n#include <vector>\nusing namespace std;')
    nb.run("#define MAKE(T) T made(T a) { return a; }\nMAKE(int)")
    cell = nb.run("int k() { return b(); }\ng()")
    assert (cell.value, cell.stderr) == ("3", "")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (['#include "ops.h"'], "DEFINE(f)"),
        (['#include "ops.h"'], "using namespace ops;\nint f() { return two(); }"),
        (['#if 1\n#include "ops.h"\n#endif'], "DEFINE(f)"),
        (["int k() { return 1; }", 'int g() { return k(); }\n#include "ops.h"'], "DEFINE(f)"),
        (
            ["#include <vector>\nusing namespace std;"],
            "#define MAKE(name) int name() { return vector<int>(2).size(); }\nMAKE(f)",
        ),
    ],
)
def test_a_header_or_using_directive_that_is_run_again_keeps_its_place(nb, work, earlier, later):
    (work / "ops.h").write_text(
        "#define DEFINE(name) int name() { return 2; }\nnamespace ops { inline int two() { return 2; } }"
    )
    for code in [*earlier, later, earlier[0]]:
        assert nb.run(code).stderr == ""
    cell = nb.run("g() * f()" if len(earlier) > 1 else "f()")
    assert (cell.value, cell.stderr) == ("2", "")


@pytest.mark.parametrize("others", ["", "#include <stdio.h>\n"])
def test_what_is_drawn_ahead_still_follows_the_header_before_it(nb, work, others):
    (work / "wide.h").write_text("#define WIDE\ninline int two() { return 2; }")
    nb.run("#define N 1\nint k() { return 0; }\nint n() { return N; }")
    nb.run(others + '#include "wide.h"')
    nb.run("int h() { return two(); }")
    nb.run("#ifdef WIDE\n#undef N\n#define N 3\n#endif")
    assert nb.run("n()").value == "3"
    assert nb.run("int k() { return h(); }\nk()").value == "2"


def test_overloads_that_differ_only_after_their_parameters_are_both_kept(nb):
    nb.run(
        "struct A { int a; int m() &; int m() &&; };\nstruct B { int b; };\nint f(...) { return 0; }"
    )
    for member, qualifier, value in ("a", "&", 1), ("b", "&&", 2), ("b", "&&", 3):
        nb.run(f"template <class T> auto f(T t) -> decltype(t.{member}) {{ return {value}; }}")
        nb.run(f"int A::m() {qualifier} {{ return {value}; }}")
    assert nb.run('A a;\nprintf("%d %d %d %d", f(a), f(B{}), a.m(), A().m());').stdout == "1 3 1 3"


def test_a_definition_under_an_if_says_that_it_replaces_one(nb):
    one = "int f() { return 1; }"
    nb.run(one)
    cell = nb.run(f"#ifdef NEVER\n{one}\n#endif")
    assert "f at In[2]:2 replaces the one at In[1]:1, even if its #if is false" in cell.stderr
    nb.run(one)
    assert nb.run(f"#ifdef NEVER\n{one}\n#else\n{one}\n#endif").stderr == ""


def test_older_code_that_needs_a_later_header_gets_it(with_gcd, work):
    (work / "old.h").write_text("typedef char tiny;")
    with_gcd.run('#include "old.h"')
    with_gcd.run(
        "#define T int\nint size() { return sizeof(T); }\nint own() { return sizeof(tiny); }"
    )
    with_gcd.run('#include "outer.h"\n#define T tiny')
    with_gcd.run("%del old.h")
    assert with_gcd.run('printf("%d %d %d", size(), own(), g());').stdout == "1 1 50"


@pytest.mark.parametrize(
    "code",
    [
        "__extension__ __int128 wide = 3;\nint n = wide;",
        "#define three(a) 0\nint (three)(int a);\nint (three)(int a) { return a; }\nint n = (three)(3);",
        "int n = 0;\nif (n) n = 1;\n#ifndef NEVER\nelse n = 3;\n#endif",
        "int one(int), m = 2, two(int), k(m);\nint one(int a) { return a; }\nint n = one(1) + k;",
        "int both[] = {3, 4};\nauto [n, m] = both;\nboth[0] = m;",
        "template <class T> struct W { T v; };\nW(int) -> W<char>;\nW w{1};\nint n = 2 + sizeof w;",
        "int n = 0;\nif (n) n = 1;\n#ifdef NEVER\nelse if (!n) n = 2;\n#endif\nelse n = 3;",
        "int n = 0;\nif (!n) n = 3;\n#ifdef NEVER\nint m;\n#else\nint m = 0;\n#endif",
    ],
)
def test_rarer_forms(nb, code):
    assert nb.run(code).stderr == ""
    assert nb.run("n").value == "3"


def test_a_block_may_follow_a_macro_that_defines_a_function(nb):
    code = '#define MAKE(f) int f() { return 3; }\nMAKE(three)\n{ printf("%d", three()); }'
    assert nb.run(code).stdout == "3"


def test_return_ends_the_cell_as_it_ends_main(nb):
    cell = nb.run(
        'int a = 1;\nauto f = [&] { return a; };\nif (!f()) return 2;\nputs("x"); return;\nputs("y");'
    )
    assert (cell.stdout, cell.stderr) == ("x\n", "")
    failed = nb.attempt("#define NEED(c) if (!(c)) return 3\nint b = 5;\nNEED(a > b);\nint c;")
    assert failed.error.startswith("ExitStatus: the statement at In[2]:3 returned status 3")
    nb.run("%args one")
    assert nb.run('printf("%d %d %s", b, argc, argv[1]);\nreturn 0;').stdout == "5 2 one"


def test_names_from_headers_and_libraries(nb):
    cell = nb.run("""#include <cuComplex.h>
static void CUDART_CB on_done(void *data) { ++*(int *)data; }
typedef void (CUDART_CB *callback)(void *);
cuComplex twice(cuComplex);
cuComplex scaled(cuFloatComplex, float by);
cuComplex twice(cuComplex z) { return cuCaddf(z, z); }
const int index = 2, y1 = index + 1;
template <int N> int get() { return N + index; }
int n = 0;
callback f = on_done;
f(&n);
n + get<y1>() + twice({10, 0}).x""")
    assert (cell.value, cell.stderr) == ("26", "")


def test_a_guarded_header_with_windows_line_ends(nb, work):
    text = """#ifndef OPS_H
#define OPS_H
#ifdef __CUDACC__
#define OP(name, op) \\
    int name(int a, int b) { return a op b; }
#endif
#define COUNTER(name) static int name = 1
COUNTER(calls);
#endif
"""
    (work / "ops.h").write_text(text, newline="\r\n")
    cell = nb.run('#include "ops.h"\nOP(plus, +)\nCOUNTER(own);\ncalls += own++;\nputs(__func__);')
    assert (cell.stdout, nb.run("plus(calls, own)").value) == ("main\n", "4")


def test_a_local_that_cannot_last_works_and_says_so(nb):
    cell = nb.run("""int n = 2;
int global_n() { return n; }
int n = 3, grid[n][n];
sizeof grid + global_n()""")
    assert cell.value == "38"
    assert "In[1]:3: later cells will not see this n" in cell.stderr and "this grid" in cell.stderr


def test_packing_lasts_from_cell_to_cell(nb):
    nb.run("#pragma pack(push, 1)")
    assert nb.run("struct A { char c; int i; };\n#pragma pack(pop)\nsizeof(A)").value == "5"
    assert nb.run("struct B { char c; int i; };\nsizeof(B)").value == "8"


def test_packing_may_be_set_by_the_pragma_operator(nb):
    nb.run("""#define PRAGMA(text) _Pragma(#text)
PRAGMA(pack(push, 1))
struct Tight { char c; int i; };
_Pragma("pack(pop)")
struct Unused {};""")
    assert nb.run("struct Loose { char c; Tight t; int i; };\nsizeof(Loose)").value == "12"


def test_a_header_or_a_flag_that_changes_a_type_drops_its_variables(nb, work):
    (work / "p.h").write_text(
        "#ifndef P_H\n#define P_H\n#define WIDE 2\nstruct P { int a; float b; };\n#endif"
    )
    nb.run('%flags -DREAL=float\n#include "p.h"\nP p = {3, 1};\nREAL *buffer = 0;\nint other = 4;')
    listed = {row["Name"]: (row["Kind"], row["Cell"]) for row in nb.run("%who").table("who")}
    assert (listed["P"], listed["WIDE"]) == (
        ("type", "p.h:4"),
        ("macro", "p.h:3"),
    ) and "P_H" not in listed
    (work / "p.h").write_text("struct P { float b; int a; };")
    cell = nb.attempt("p.a")
    assert (
        "changed the type of p, so it was dropped" in cell.stderr and "p was dropped" in cell.error
    )
    assert "the type of buffer" in nb.attempt("%%flags -UREAL -DREAL=int\nbuffer").error
    cell = nb.run("%flags -DREAL=double\nother")
    assert cell.value == "4" and "changed the type of buffer" in cell.stderr


def test_rebuilt_libraries_and_options_files_are_noticed(nb, work):
    build = "!echo 'int version(void) {{ return {}; }}' | cc -shared -fPIC -xc - -o libv.so"
    (work / "options").write_text("-DOPTION=10")
    nb.run(build.format(1) + "\n%flags -L. -lv --options-file=options")
    assert nb.run('extern "C" int version();\nversion() + OPTION').value == "11"
    nb.run(build.format(2))
    (work / "options").write_text("-DOPTION=20")
    cell = nb.run("version() + OPTION")
    assert cell.value == "21" and "libv.so has been rebuilt" in cell.stderr


def test_statics_last_until_their_definition_changes(nb):
    counter = "#define STEP 1\nint *next() { static int n; n += STEP; return &n; }\n"
    nb.run(counter + "int *first = next();")
    assert nb.run("(next() == first) * *first").value == "2"
    assert nb.run(counter + "*next()").value == "1"
    cell = nb.run("#define STEP 5\n*next()")
    assert cell.value == "5" and "the static variable n starts afresh" in cell.stderr
    nb.attempt("abort();")
    cell = nb.run("*next()")
    assert cell.value == "5" and "was lost when In[5] crashed" in cell.stderr


def test_statics_that_cannot_be_shared_say_so(nb):
    nb.run("""template <int *P> int at() { return *P; }
struct S { static inline int n = 4; };
#define COUNT() static int calls; return ++calls
int count() { COUNT(); }""")
    cell = nb.run("at<&S::n>() + count()")
    assert cell.value == "5"
    assert "so it has its own" in cell.stderr and "through the macro COUNT" in cell.stderr


def test_saved_code_that_has_been_edited_is_pointed_out(nb):
    nb.run("int leaf() { return 1; }\nint root() { return leaf(); }\nint (*saved)() = root;")
    assert nb.run("int unrelated() { return 0; }\nsaved()").stderr == ""
    cell = nb.run("int leaf() { return 2; }\nsaved()")
    assert cell.value == "1" and "saved still holds the code that root had in In[1]" in cell.stderr
    cell = nb.run("saved = root;\nsaved()")
    assert (cell.value, cell.stderr) == ("2", "")


def test_an_edit_replaces_what_the_cell_defined(nb):
    nb.edit(
        "a",
        "#define LOUD\nint twice(int x) { return x + 2; }\nint gone() { return 0; }\nint kept = 1;",
    )
    nb.edit("b", "int caller() { return twice(10); }")
    edited = nb.edit("a", "int twice(long x) { return x * 2; }")
    assert (
        "no longer defines LOUD and gone" in edited.stderr and "both versions" not in edited.stderr
    )
    assert nb.edit("c", "#ifdef LOUD\n#error\n#endif\ncaller() + kept").value == "21"
    tried = nb.edit("b", "caller()")
    assert tried.value == "20" and "the old definition is in use" in tried.stderr


def test_without_an_id_both_versions_exist_until_del(nb):
    nb.run("struct P { int a; };\nP p;\nint x;\nint twice(int x) { return x + 2; }")
    cell = nb.run("int twice(long x) { return x * 2; }\ntwice(10)")
    assert cell.value == "12" and "than at In[1]:4, so both versions exist" in cell.stderr
    assert "nothing is called y" in nb.attempt("%del twice y").error
    assert "p, so it was dropped" in nb.run("%del twice, x P").stderr
    assert [row["Kind"] for row in nb.run("%who").table("who")] == ["lost variable"]


def test_restore_goes_past_old_errors_and_names_what_it_left_out(nb):
    nb.attempt("int a = 1;\nthrow 1;")
    # It prints in the loop's own statement, so the interrupt cannot come before that.
    request = nb.start(
        '#include <map>\nstd::map<int, int> m;\nfor (puts("go"), m[0]++;;) m.clear(), m[0]++;',
        until="go",
    )
    nb.manager.interrupt_kernel()
    assert "But m was in use, and may be left half changed" in nb.wait(request).error
    nb.run("int b = 2;")
    nb.run("b += a;")
    nb.run('printf("%d", b);')
    nb.attempt("abort();")
    cell = nb.run("%restore")
    assert "In[1] failed, as it did before" in cell.stderr
    assert "were not run again: In[4] (b)." in cell.stderr
    assert nb.run("a + b + m.size()").value == "3"
    assert "%debug needs a GPU" in nb.attempt("%debug").error


TABLE = "const int t[] = {1, 5, 9};\n"
ONE = "int one() { return 1; }\n"
METHOD = "struct S { int a = 4; int get() const { return a; } };\n"


def true_and_quiet(nb, cells):
    """The cases whose last cell does not show `true`, or that get a message."""
    failed = []
    for case in cells:
        nb.run("%reset")
        ran = [nb.attempt(code) for code in case]
        if ran[-1].value != "true" or any(cell.stderr for cell in ran):
            failed.append((case, ran[-1].value, [cell.stderr for cell in ran]))
    return failed


def test_pointers_to_functions_and_members_last_however_they_are_declared(nb):
    cases = [
        (METHOD + "int (S::*p)() const = &S::get;", "(S().*p)() == 4"),
        (f"namespace N {{ {METHOD} }}\nint N::S::*p = &N::S::a;", "N::S().*p == 4"),
        ("int f() noexcept { return 1; }\nint (*p)() noexcept = f;", "p() == 1"),
        (ONE + "int (*row[2])() = {one, one};\nint (*(*p)[2])() = &row;", "(*p)[1]() == 1"),
        (ONE + "int (*pick(int))() { return one; }", "pick(0)() == 1"),
        ("int row[3] = {1, 2, 3};\nint (&whole())[3] { return row; }", "whole()[2] == 3"),
    ]
    assert true_and_quiet(nb, cases) == []


def test_a_declaration_that_cannot_be_read_says_so(nb):
    nb.run("const int v = 1;")
    assert "In[2]:1: later cells will not see what this declares" in nb.run("int (v) = 5;").stderr


def test_a_simd_vector_takes_values_in_braces(nb):
    aligned = "typedef float four __attribute__((vector_size(16), may_alias));"
    assert nb.run(aligned + "\nfour v = {1, 2, 3, 4};").stderr == ""
    assert nb.run("v[2]").value == "3"


def test_a_const_member_or_template_gets_a_run_time_value_once(nb):
    count = "int count() { static int n; return ++n; }\n"
    cases = [
        (
            count + "struct A { static const int n; };\nconst int A::n = count();\n(void)A::n;",
            "A::n == 1 && count() == 2",
        ),
        (count + "template <class T> const int n = count();\n(void)n<int>;", "n<int> == 1"),
        (
            "template <int N> const int twice = 2 * N;\nint N = 7;",
            "std::integral_constant<int, twice<3>>::value == 6",
        ),
    ]
    assert true_and_quiet(nb, cases) == []


def test_a_const_whose_value_would_change_keeps_its_first(nb):
    drawn = "struct Drawn { int n; Drawn() : n(rand()) {} };\n"
    die = 'long operator""_d(unsigned long long sides) { return rand() % sides; }\n'
    operator = "struct S { %s const { return rand(); } };\nconstexpr S s{};\n"
    source = "struct Source { int next() const { return rand(); } };\n"
    values = [
        ("#include <random>\n", "std::random_device{}()"),
        (
            "#include <chrono>\n#define NOW std::chrono::steady_clock::now()\n",
            "NOW.time_since_epoch().count()",
        ),
        ("#define DRAW random()\n", "DRAW"),
        ("int draw() { return rand(); }\nconstexpr auto again = draw;\n", "again()"),
        (drawn, "Drawn().n"),
        ("template <class T> " + drawn, "Drawn<int>().n"),
        ("", "[] { static int n; return ++n; }()"),
        ("", "argc > 1"),
        ("int n = 3;\nint row[n];\n", "sizeof row"),
        ("namespace N { int x = 1; }\nusing N::x;\n", "x++"),
        ("namespace B { int x; }\nnamespace C { const int x = 1; }\n", "B::x++"),
        ("#if 1\nint x;\n#else\nconst int x = 1;\n#endif\n", "x++"),
        ("int x;\nnamespace C { const int x = 1; }\n", "x++"),
        ("int f(int) { return rand(); }\nconstexpr int f() { return 1; }\n", "f(1)"),
        (source + "constexpr Source s{};\n", "s.next()"),
        (die, "1'000'000_d"),
        ("enum Die { d6 };\nlong operator*(int, Die) { return rand(); }\n", "2 * d6"),
        (operator % "long operator()()", "s()"),
        (operator % "long operator[](int)", "s[1]"),
        (operator % "operator long()", "s"),
        (die + "#define ROLL 1000000_d\n", "ROLL"),
        ('int n;\nint operator"" _id(const char *, size_t) { return ++n; }\n', '"a"_id'),
        (
            source + "template <class T> constexpr int get(T t) { return t.next(); }\n",
            "get(Source{})",
        ),
    ]
    cases = [
        (f"{lead}const long a = {value};\nlong seen = a;", "a == seen") for lead, value in values
    ]
    cases.append(
        (drawn + "int f() { static const Drawn d; return d.n; }\nint seen = f();", "f() == seen")
    )
    scoped = f"namespace N {{ template <class T> {drawn} }}\nint f() {{ static const N::Drawn<int> d; return d.n; }}"
    cases.append((scoped + "\nint seen = f();", "f() == seen"))
    assert true_and_quiet(nb, cases) == []


def test_a_const_from_a_literal_that_only_does_arithmetic_reaches_a_program(nb):
    nb.run('size_t operator""_MiB(unsigned long long n) { return size_t(n) << 20; }')
    nb.run("const size_t bytes = 4_MiB;")
    assert nb.run('int main() { printf("%zu", bytes); }').stdout == "4194304"


def test_a_const_that_only_looks_as_if_it_would_change_is_a_constant(nb):
    converts = "struct C { int n = 4; operator int() const { return rand(); } };\n"
    values = [
        ("enum class Order { fixed = 1, random = 4 };\n", "(int)Order::random"),
        ("enum class Order { now = 4 };\n#define WHEN Order::now\n", "(int)WHEN"),
        ("struct C { int n = sizeof(int); C() = default; };\n", "C().n"),
        ("constexpr int square(int x) { return x * x; }\nconstexpr auto f = square;\n", "f(2)"),
        ("int row[4];\n", "sizeof row / sizeof row[0]"),
        ("int n;\nnamespace C { const int n = 4; }\n", "C::n"),
        ("int n;\nnamespace C { const int n = 4, m = n; }\n", "C::m"),
        ("long f(long x) { return x; }\nconstexpr int f(int x) { return x; }\n", "f(4)"),
        (
            "struct C { int g(); constexpr int f() const { return 4; } };\nconstexpr C c{};\n",
            "c.f()",
        ),
        ("struct C { int g(); };\nC c;\n", "sizeof(c.g())"),
        ('constexpr int operator""_w(unsigned long long n) { return int(n * 2); }\n', "2_w"),
        (
            "#include <iostream>\nenum E { red = 2 };\n"
            "std::ostream &operator<<(std::ostream &out, E) { return out.put('r'); }\n",
            "1 << red",
        ),
        (
            "struct C { int n = 2; int operator+(int) const { return rand(); } };\nconstexpr C c{};\n",
            "c.n + 2",
        ),
        (converts + "template <class T> struct Traits { enum { n = 4 }; };\n", "Traits<C>::n"),
        (converts + "constexpr C c{};\nconstexpr int width(C) { return 4; }\n", "width(c)"),
        (converts.replace("int n = 4;", "int n = 4; constexpr C() {}"), "C{}.n"),
        (
            'struct C { int n = 4; int &operator[](int) { puts(""); return n; }\n'
            "constexpr int operator[](int) const { return n; } };\nconstexpr C c{};\n",
            "c[0]",
        ),
    ]
    cases = [
        (f"{lead}const int a = {value};", "std::integral_constant<int, a>::value == 4")
        for lead, value in values
    ]
    assert true_and_quiet(nb, cases) == []


def test_a_headers_const_objects_are_made_once_and_its_constants_are_watched(nb, work):
    (work / "c.h").write_text("#include <vector>\nconst std::vector<int> v = {1, 2};\n" + TABLE)
    nb.run('#include "c.h"\nauto first = v.begin();\nconst int *p = t;')
    cell = nb.run("first == v.begin()")
    assert (cell.value, cell.stderr) == ("true", "")
    assert "p points to In[1]'s copy of t." in nb.run("p - t").stderr


def test_a_lambda_of_a_static_variable_lasts_beside_others_that_read_it(nb):
    first = "#include <functional>\nstatic int v = 2;\nauto f = [&] { return v; };"
    cases = [
        (first, "std::function<int()> g = [n = v] { return n; };", "f() + g() == 4"),
        (first, "auto g = [n = v, &f] { return n + f(); };", "f() + g() == 6"),
    ]
    assert true_and_quiet(nb, cases) == []


def test_memory_from_alloca_outlasts_the_cell(nb):
    nb.run('int *a = (int *)alloca(40);\na[0] = 77;\nconst char *s;\ns = strdupa("hi");')
    cell = nb.run(
        '{ volatile char junk[9000]; for (auto &c : junk) c = 1; }\nprintf("%d %s", a[0], s);'
    )
    assert cell.stdout == "77 hi"


def test_comparing_two_cells_addresses_of_a_constant_or_function_gets_a_warning(nb):
    cases = [
        ("t", TABLE + "const int *p = t + 1;", "p - t"),
        ("t", TABLE + "const int *p;\np = &t[1];", "const int *q = t;\nq < p"),
        ("t", TABLE + "struct V { const int *at; int n; } p = {t};\np.n = 3;", "p.at == t"),
        ("t", TABLE + "const int *last() { return t + 2; }\nauto p = t;", "last() - p"),
        (
            "t",
            TABLE + "long gap(const int *a, const int *b) { return b - a; }\nauto p = t;",
            "gap(t, p)",
        ),
        ("K", "const int K = 5;\nconst void *p = (void *)&K;", "p == &K"),
        ("s", 'const char *const s = "a b";\nconst char *p = strchr(s, 32);', "p - s"),
        ("C::t", "struct C { static constexpr int t[] = {1}; };\nauto p = C::t;", "p != C::t"),
        ("what f() returns", 'const char *f() { return "a"; }\nauto p = f();', "p == f()"),
        ("one", ONE + "int (*p[2])() = {one, one};", "p[0] == one"),
        ("one", ONE + "int (*p)() = one;\nbool is_one() { return p == one; }", "is_one()"),
    ]
    for target, first, second in cases:
        nb.run("%reset")
        assert nb.run(first).stderr == ""
        assert f"'s copy of {target}. Each cell" in nb.run(second).stderr, first


def test_other_uses_of_such_addresses_get_none(nb):
    saved = TABLE + "const int *p = t;"
    cases = [
        (saved, "p[1] == t[1] && *p == *t && memcmp(p, t, sizeof t) == 0"),
        (saved, "p = t;\np == t"),
        (saved + "\nint other[1];", "p = other;", "p != t"),
        ("int t[] = {1, 5, 9};\nconst int *p = t;", "p == t"),
        (ONE + "int (*p)() = one;", "p() == one()"),
        (TABLE + "int first(const int *x) { return *x; }\nauto p = first(t);", "p == first(t)"),
        ('const int N = 1;\nint m = 3;\nconst char *p = m & N ? "a" : 0;', "p && (m & N) == 1"),
    ]
    assert true_and_quiet(nb, cases) == []


def test_what_does_not_go_on_from_cell_to_cell_says_so(nb):
    assert "__COUNTER__ starts from 0" in nb.run("enum { A = __COUNTER__ };").stderr
    assert "#line has no effect" in nb.run("#line 100\n__LINE__").stderr
    pushed = '#define V 2\n#pragma push_macro("V")\n#undef V\n#pragma pop_macro("V")'
    assert "In[3]:4: #pragma pop_macro does not restore" in nb.run(pushed).stderr
    nb.run("struct M { mutable int n; };\nconstexpr M m{1};\nm.n = 5;")
    assert "its mutable members start afresh" in nb.run("m.n").stderr
    assert (
        nb.run("#include <setjmp.h>\njmp_buf place;\nif (!setjmp(place)) longjmp(place, 1);").stderr
        == ""
    )
    own = (
        "struct S { std::initializer_list<int> l; S *me = this; } s = {{1}};\nS *f() { return &s; }"
    )
    assert "a `this` that it saved is out of date" in nb.run(own).stderr
    assert "longjmp cannot go back" in nb.run("if (argc > 9) longjmp(place, 1);").stderr


def test_showing_a_value_takes_no_names_from_the_cell(nb):
    code = "using namespace std;\nstruct string { int n; };\nstring s = {2};\nint WEOF = 3;\ns.n + WEOF"
    assert nb.run(code).value == "5"
