"""Cells that are edited, run again or run out of order mean what the notebook now says."""

import differential
import pytest

CHOICE = "#ifdef {macro}\nint {name}() {{ return 1; }}\n#else\nint {name}() {{ return 2; }}\n#endif"
BETTER = "namespace exact { int f(int) { return 2; } }\n"


def run_all(nb, *cells):
    """Returns the last cell."""
    return [nb.run(cell) for cell in cells][-1]


@pytest.mark.parametrize("seed", range(4))
def test_generated_editing_sessions_give_the_right_values(nb, work, seed):
    assert differential.play_edits(nb, work, seed) == []


def test_a_function_joins_the_overloads_of_a_using_declaration(nb):
    first = "int f(double) { return 1; }"
    assert run_all(nb, first, BETTER + "using exact::f;", first, "f(5) * 10 + f(5.0)").value == "21"
    cells = "#include <cmath>\nusing std::abs;", "struct V {};\nint abs(V) { return 7; }"
    assert run_all(nb, *cells, "abs(-2.5) + abs(V())").value == "9.5"


@pytest.mark.parametrize("use", ["", "\nint g() { return f(1); }"])
def test_a_function_that_conflicts_with_a_using_declaration_takes_its_place(nb, use):
    cell = run_all(nb, BETTER + "using exact::f;", "int f(int) { return 3; }" + use)
    assert "the using-declaration at In[1]:2 is forgotten" in cell.stderr
    assert nb.run("f(1)").value == "3"
    cells = "namespace n { int v = 1; }\nusing n::v;", "int v(int) { return 4; }", "v(0)"
    assert run_all(nb, *cells).value == "4"


def test_a_specialisation_comes_before_a_use_through_a_macro(nb):
    cell = run_all(
        nb,
        "int early() { return 0; }",
        "template <class T> int pick() { return 1; }\ntemplate <> int pick<char>() { return 2; }\n"
        "#define PICKED pick<char>()",
        "int early() { return PICKED; }",
        "early()",
    )
    assert (cell.value, cell.stderr) == ("2", "")


@pytest.mark.parametrize(
    "older, newer",
    [
        ("namespace a { int f() { return @; } }\nusing namespace a;", "namespace b { int g() { return 7; } }\nusing namespace b;"),
        ("MAKE(f, @)\n#if ON\nint h();\n#endif", "#if ON\nint g() { return 7; }\n#endif"),
    ],
)  # fmt: skip
def test_an_edit_may_use_a_newer_cell_of_the_same_shape(nb, older, newer):
    nb.run("#define ON 1\n#define MAKE(name, value) int name() { return value; }")
    cell = run_all(nb, older.replace("@", "0"), newer, older.replace("@", "g()"), "f()")
    assert (cell.value, cell.stderr) == ("7", "")


@pytest.mark.parametrize("later", [BETTER + "using namespace exact;", "int f(int) { return 2; }"])
def test_code_that_is_run_again_and_cannot_see_an_overload_gets_a_note(nb, work, later):
    (work / "a.h").write_text("inline int a() { return 10; }")
    (work / "b.h").write_text("inline int b() { return 100; }")
    first = 'int f(double) { return 1; }\nint g() { return f(5); }\n#include "a.h"'
    second = f'int z() {{ return a(); }}\n#include "b.h"\n{later}'
    cell = run_all(nb, first, second, first, "g() + z() + b()")
    assert cell.value == "111" and "the code at In[3]:2 cannot call" in cell.stderr
    cell = run_all(nb, f"{later}\n{first}", "g() + z() + b()")
    assert (cell.value, cell.stderr) == ("112", "")


def test_an_edit_that_draws_code_ahead_leaves_it_its_header(nb, work):
    (work / "a.h").write_text("inline int a() { return 10; }")
    (work / "b.h").write_text("#define B 7")
    first = 'int f() { return @; }\n#include "a.h"'
    cells = first.replace("@", "0"), '#include "b.h"', "int g() { return B; }"
    assert run_all(nb, *cells, first.replace("@", "g()"), "f() + a()").value == "17"


def test_a_macro_may_be_edited_to_use_a_newer_operator(nb):
    cells = "#define M 1\nint f() { return M; }", "struct S {};\nint operator+(S, S) { return 5; }"
    assert run_all(nb, *cells, "#define M (S() + S())", "f()").value == "5"


def test_a_function_may_be_moved_into_a_namespace(nb):
    nb.edit("a", "int f(int) { return 2; }")
    nb.run("int f(double) { return 1; }\nint g() { return f(5); }")
    nb.edit("a", BETTER + "using exact::f;")
    assert nb.run("g()").value == "2"


def test_what_is_set_aside_for_a_missing_helper_comes_back_with_it(nb):
    made = "".join(f"MAKE(m{i})\n" for i in range(10))
    nb.run(f"""int helper() {{ return 2; }}
int between() {{ return helper(); }}
#define MAKE(name) int name() {{ return helper(); }}
template <class T> int pick() {{ return 1; }}
template <> int pick<char>() {{ return between(); }}
{made}""")
    nb.run("%del helper")
    assert "what In[1]:5 defines no longer builds" in nb.run("pick<char>()").stderr
    assert "uses pick without what In[1]:5 defines" in nb.run("pick<char>()").stderr
    cell = run_all(nb, "int helper() { return 3; }", "pick<char>() + m9()")
    assert (cell.value, cell.stderr) == ("6", "")


def test_saved_code_is_not_outdated_by_an_overload_that_it_cannot_call(nb):
    caller = "int g() { return f(5); }"
    run_all(
        nb, "int f(double) { return 1; }", caller, "int (*p)() = g;", "int f(int) { return 2; }"
    )
    cell = nb.run("p()")
    assert (cell.value, cell.stderr) == ("1", "")
    assert "p still holds the code that g had" in run_all(nb, caller, "p()").stderr


@pytest.mark.parametrize(
    "older, newer",
    [
        ("template <class T> int f(T) { return 1; }", "template <> int f<S>(S) { return 2; }"),
        ("int h(...) { return 1; }\ntemplate <class T> int f(T x) { return h(x); }", "int h(S) { return 2; }"),
    ],
)  # fmt: skip
def test_saved_code_is_outdated_by_what_a_template_may_pick_up(nb, older, newer):
    run_all(nb, "struct S {};", older, "int g() { return f(S()); }", "int (*p)() = g;", newer)
    assert nb.run("g()").value == "2"
    cell = nb.run("p()")
    assert cell.value == "1" and "p still holds the code that g had" in cell.stderr


def test_an_if_that_is_edited_out_stays_for_another_cell_that_has_it(nb):
    nb.edit("a", CHOICE.format(macro="X", name="g"))
    nb.edit("b", CHOICE.format(macro="X", name="h"))
    nb.edit("b", "int h() { return 3; }")
    assert nb.run("g() * 10 + h()").value == "23"


def test_so_do_a_using_declaration_and_a_macro(nb):
    nb.run(BETTER + "int f(double) { return 1; }")
    both = "using exact::f;\n#define N 10\n"
    nb.edit("a", both + "int g() { return f(5); }")
    nb.edit("b", both + "int h() { return N; }")
    assert nb.edit("b", "int h() { return 3; }").stderr == ""
    assert nb.run("g() + N").value == "12"
    notes = nb.edit("a", "int g() { return f(5); }").stderr
    assert "no longer defines N, so it is forgotten" in notes
    assert "no longer defines f, but the old definition is in use" in notes


def test_a_condition_means_one_thing_before_a_header_and_another_after(nb, work):
    (work / "x.h").write_text("#define X 1")
    (work / "y.h").write_text("#define Y 1")
    before, after = (CHOICE.format(macro="X", name=name) for name in "gh")
    assert run_all(nb, before, '#include "x.h"', after, "g() * 10 + h()").value == "21"
    cell = nb.run('#ifndef Y\nputs("a");\n#endif\n#include "y.h"\n#ifndef Y\nputs("b");\n#endif')
    assert cell.stdout == "a\n"


def test_a_directive_under_an_if_that_changes_earlier_code_gets_a_note(nb):
    default = "#ifndef X\n#define X\n#endif"
    cell = run_all(nb, CHOICE.format(macro="X", name="g"), default)
    assert "this #define also changes X in In[1]:1" in cell.stderr
    assert nb.run(default).stderr == ""
    nb.run("#define K 1\nint k() { return K; }")
    assert nb.run("#ifndef K\n#define K 3\n#endif").stderr == ""
    nb.run("#define L 1\nint l() { return L; }")
    again = "#ifdef L\n#undef L\n#endif\n#define L 2"
    assert "this #undef also changes L in l" in nb.run(again).stderr
    assert nb.run(again).stderr == ""
