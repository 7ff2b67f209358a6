"""Random programs of declarations and statements, to be run both as one file and as cells.

A program is a list of pieces. In one file the definitions stand before main() and the rest inside
it; as cells they come in their order, cut at random. Every name has the program's number in it, so
that many programs can share one build. Each production below adds a few pieces, built from the
names that earlier ones made, and leaves new names for later ones to read and change.
"""

import random
from dataclasses import dataclass, field

PRELUDE = """#include <stdio.h>
#include <stdint.h>
#include <algorithm>
#include <functional>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>
"""
NUMBERS = ["int", "long", "short", "unsigned", "double", "unsigned char", "size_t"]
PRODUCTIONS, GPU_PRODUCTIONS = [], []


@dataclass
class Program:
    number: int
    random: random.Random
    header: list = field(default_factory=list)
    pieces: list = field(default_factory=list)  # (is a definition, text)
    # Expressions for small numbers, by what can be done with them.
    constants: list = field(default_factory=lambda: ["2", "3", "7"])
    variables: list = field(default_factory=list)  # plain names, of main()'s own
    places: list = field(default_factory=list)  # can be assigned to
    shared: list = field(default_factory=list)  # places that functions see too
    values: list = field(default_factory=list)  # can only be read
    calls: list = field(default_factory=list)  # have effects, so each needs a statement of its own
    inexact: list = field(default_factory=list)  # constants that come from a const double
    managed: list = field(default_factory=list)  # places that are __managed__ variables
    count: int = 0

    def names(self, letters):
        self.count += 1
        return [f"{letter}{self.number}_{self.count}" for letter in letters]

    def define(self, *texts, may_be_in_header=False):
        if may_be_in_header and self.random.random() < 0.4:
            self.header += texts
        else:
            self.pieces += [(True, text) for text in texts]

    def run(self, *texts):
        self.pieces += [(False, text) for text in texts]

    def show(self, *expressions):
        self.run(*(f'printf("{self.number} %g\\n", (double)({e}));' for e in expressions))

    def pick(self, *choices):
        return self.random.choice(choices)

    def expression(self, pool=None):
        pool = pool or self.places + self.values + self.constants[:4]
        a, b = (self.random.choice(pool) for _ in "ab")
        return self.pick(
            f"((int){a} % 50)", f"(((int){a} + (int){b}) % 97)", f"((int){a} * 3 % 89)"
        )

    def constant(self):
        return self.expression(self.constants)

    def variable(self):
        if not self.variables:
            number(self)
        return self.random.choice(self.variables)

    def place(self):
        self.variable()
        return self.random.choice(self.places)

    def add_variable(self, name):
        self.variables.append(name)
        self.places.append(name)


def production(function):
    PRODUCTIONS.append(function)
    return function


def gpu_production(function):
    GPU_PRODUCTIONS.append(function)
    return function


@production
def number(p):
    (v,) = p.names("v")
    kind, value = p.pick(*NUMBERS), p.expression()
    p.run(
        p.pick(
            f"{kind} {v} = {value};",
            f"{kind} {v}({value});",
            f"auto {v} = ({kind}){value};",
            f"static {kind} {v} = {value};",
            f"std::remove_const_t<const {kind}> {v} = {value} + 0.5;",
        )
    )
    p.add_variable(v)


@production
def assignment(p):
    p.run(f"{p.place()} = {p.expression()};")


@production
def call(p):
    if p.calls:
        p.run(f"{p.place()} = (int){p.random.choice(p.calls)} % 100;")


@production
def constant(p):
    (c,) = p.names("C")
    value = p.constant()
    is_inexact = any(name in value for name in p.inexact)  # g++ does not take it for a constant.
    text = p.pick(
        f"const int {c} = {value};",
        f"{'const' if is_inexact else 'constexpr'} long {c} = {value};",
        f"const int {c} = {value};" if is_inexact else f"enum {{ {c} = {value} }};",
        f"#define {c} {value}",
        f"static const double {c} = {value} + 0.25;",
    )
    p.define(text)
    p.inexact += [c] * (is_inexact or "double" in text)
    p.constants.insert(0, c)


@production
def snapshot(p):
    (c,) = p.names("c")
    p.run(f"const {p.pick('int', 'auto', 'double')} {c} = {p.pick(p.place(), *p.shared)};")
    p.values.append(c)


@production
def global_and_function(p):
    g, f = p.names("gf")
    p.define(f"{p.pick('', 'static ')}int {g} = {p.constant()};")
    p.shared.append(g)
    p.places.append(g)
    p.define(f"int {f}() {{ return {g} = {p.expression(p.shared + p.constants)}; }}")
    p.calls.append(f"{f}()")


@production
def header_variable(p):
    g, f = p.names("gf")
    declared, place = p.pick(
        (f"{p.pick('', 'static ', 'inline ')}int {g} = 4;", g),
        (f"extern long {g};\nlong {g};", g),
        (f"namespace {g} {{ short a, b[2] = {{1, 2}}; }}", f"{g}::b[1]"),
        (f"std::vector<int> {g}(3, 5);", f"{g}[2]"),
    )
    p.header += [declared, f"inline int {f}() {{ return ++{place}; }}"]
    p.shared.append(place)
    p.places.append(place)
    p.calls.append(f"{f}()")


@production
def function_static(p):
    (f,) = p.names("f")
    body = p.pick(
        "static int n; return n += k;",
        "static int a = k, *b = &a; return ++*b;",
        "static const int first = k; return first + k;",
        "static std::vector<int> seen; seen.push_back(k); return seen.size();",
        "thread_local long n[2] = {1, 2}; return n[1] += k;",
        "if (k) { static struct { int n; } s; return ++s.n; } static int n = 9; return n++;",
        "static short n = 1; decltype(n) copy = n++; copy += 5; return n + k;",
    )
    head = p.pick("int", "static int", "inline int", "template <class T = int> int")
    p.define(f"{head} {f}(int k) {{ {body} }}", may_be_in_header=True)
    p.calls += [f"{f}(0)", f"{f}(3)"] + [f"{f}<char>(1)"] * ("template" in head)
    p.show(f"{f}(2)")


@production
def static_member(p):
    (s,) = p.names("S")
    texts, place = p.pick(
        ([f"struct {s} {{ static inline int n = 1; }};"], f"{s}::n"),
        ([f"struct {s} {{ static int n[2], m; }};", f"int {s}::n[2] = {{5}};"], f"{s}::n[0]"),
        ([f"template <class T> struct {s} {{ static inline T n; }};"], f"{s}<long>::n"),
        (
            [
                f"template <int N> struct {s} {{ static int n; }};",
                f"template <int N> int {s}<N>::n = N;",
            ],
            f"{s}<3>::n",
        ),
        ([f"template <class T> T {s} = 6;"], f"{s}<int>"),
        ([f"thread_local int {s} = 8;"], s),
        ([f"struct {s} {{ static int &at() {{ static int n = 2; return n; }} }};"], f"{s}::at()"),
    )
    p.define(*texts, may_be_in_header=True)
    p.shared.append(place)
    p.places.append(place)


@production
def alias(p):
    (r,) = p.names("r")
    target, v = p.place(), p.variable()
    text, place = p.pick(
        (f"auto &{r} = {target};", r),
        (f"auto *{r} = &{target};", f"(*{r})"),
        (f"auto *const {r} = &{target};", f"{r}[0]"),
        (f"decltype(({v})) {r} = {v};", r),
        (f"decltype(auto) {r} = ({v});", r),
    )
    p.run(text)
    p.places.append(place)


@production
def declared_type(p):
    t, m = p.names("tM")
    v = p.variable()
    p.define(
        f"#define {m}(a) do {{ decltype(a) copy = a; copy += 1; a = (int)a * 2 % 50; }} while (0)",
        may_be_in_header=True,
    )
    # nvcc refuses decltype of a __managed__ variable.
    place = p.pick(*(place for place in p.places if place not in p.managed))
    p.run(
        f"{p.pick(f'decltype({v})', 'decltype(auto)')} {t} = {v};",
        f"{t} += 1;",
        f"{m}({place});",
    )
    p.run(f"{{ decltype(auto) inner = {v}; inner += 1; }}")
    p.show(f"std::is_reference<decltype({p.variable()})>::value", f"sizeof({t})")
    p.add_variable(t)


@production
def array(p):
    (a,) = p.names("a")
    x, y = p.expression(), p.expression()
    p.run(
        p.pick(
            f"int {a}[] = {{{x}, {y}}};",
            f"long {a}[2 + {p.constant()}] = {{{x}, {y}}};",
            f"std::vector<int> {a}{{{x}, {y}}};",
            f"std::vector<int> {a}(2, {y});",
            f"alignas(1024) int {a}[3] = {{{x}}};",
        )
    )
    p.show(f"sizeof {a}", *[f"(uintptr_t){a} % 1024"] * ("alignas" in p.pieces[-1][1]))
    p.places.append(f"{a}[1]")


@production
def temporary(p):
    s, t = p.names("St")
    x = p.expression()
    p.define(
        f"struct {s} {{ int a; const int &r; std::initializer_list<int> l; }};",
        may_be_in_header=True,
    )
    text, value = p.pick(
        (f"std::initializer_list<int> {t} = {{1, {x}}};", f"{t}.begin()[1]"),
        (f"auto {t} = {{{x}, 2}};", f"(*{t}.begin())"),
        (f"const int &{t} = {x} + 1;", t),
        (f"{s} {t}{{1, {x} + 1, {{}}}};", f"{t}.r"),
        (f"{s} {t}[] = {{{{1, 2, {{{x}}}}}}};", f"(*{t}[0].l.begin())"),
        (f"auto {t} = {s}{{1, {x} + 2, {{}}}};", f"{t}.r"),
    )
    p.run(text)
    p.values.append(value)


@production
def initialisation(p):
    s, o = p.names("So")
    p.define(
        f"struct {p.pick('', 'alignas(2048) ')}{s} {{ int w; {s}() : w(9) {{}} explicit {s}(int) : w(1) {{}} {s}(double) : w(2) {{}} "
        f"{s}(std::initializer_list<int>) : w(3) {{}} {s}(const {s} &) : w(4) {{}} }};",
        may_be_in_header=True,
    )
    x = p.expression()
    form = p.pick("", f" = {x}", f"({x})", f"{{{x}}}", f" = {{{x}}}", f" = {s}({x})", "{}")
    p.run(f"{s} {o}{form};")
    p.show(f"(uintptr_t)&{o} % alignof({s})")
    p.places.append(f"{o}.w")


@production
def packing(p):
    (s,) = p.names("S")
    p.define(
        f"#pragma pack(push, {p.pick(1, 2)})\nstruct {s} {{ char c; int i; }};\n#pragma pack(pop)"
    )
    p.constants.append(f"sizeof({s})")


@production
def shaped_by_macro(p):
    m, v = p.names("Mv")
    x = p.expression()
    macro, text = p.pick(
        (f"{m} static long", f"{m} {v} = {x};"),
        (f"{m} char *", f"{m} {v}_p = 0, {v} = {x};"),
        (f"{m}(t) std::remove_const_t<t>", f"{m}(const short) {v} = {x};"),
        (f"{m}(n) v##n", f"int {m}({v[1:]}) = {x};"),
        (f"{m}(n) __attribute__((aligned(n)))", f"int {v} {m}(64) = {x};"),
        (f"{m}(n, x) int n = -x", f"{m}({v}, -{x});"),
    )
    p.define(f"#define {macro}", may_be_in_header=True)
    p.run(text)
    p.show(f"sizeof {v}")
    p.add_variable(v)


@production
def list_macro(p):
    each, x, a, b = p.names("LXab")
    p.define(f"#define {each} {x}({a}) {x}({b})", may_be_in_header=True)
    item, text, value = p.pick(
        ("n,", f"enum {{ {each} }};", b),
        (f"int n() {{ return {p.constant()}; }}", each, f"{b}()"),
        (f"int n = {p.constant()};", each, b),
        ("struct n { char c[sizeof #n]; };", each, f"sizeof({b})"),
    )
    p.define(f"#define {x}(n) {item}", f"{text}\n#undef {x}")
    p.values.append(value)


@production
def changing_macro(p):
    k, f, g, v = p.names("Kfgv")

    def change():
        lines = f"#undef {k}\n#define {k} {p.random.randrange(3)}\n"
        return p.pick(lines, "", f"#if {p.pick(f'{k}', f'!{k}', '1')}\n{lines}#endif\n")

    def guarded(text):
        return p.pick(text, f"#if {k}\n{text}{change()}#else\n{text.replace(k, '9')}#endif\n")

    start = p.pick(f"#define {k} 1\n", f"#ifndef {k}\n#define {k} 0\n#endif\n")
    functions = (change() + guarded(f"int {name}() {{ return {k}; }}\n") for name in (f, g))
    p.define(f"{start}{''.join(functions)}{change()}#undef {k}")
    steps = (change() + guarded(f"{v} = {v} * 3 + {k};\n") for _ in range(3))
    p.run(f"int {v} = 0;\n{start}{''.join(steps)}#undef {k}")
    p.values += [f"{f}()", f"{g}()"]
    p.show(f"{f}()", f"{g}()", v)


@production
def overloads(p):
    f, g, h = p.names("fgh")
    first, second = p.pick(
        ("double", "int"), ("std::pair<const int *, int>", "std::pair<int *, int>")
    )
    argument = "5" if first == "double" else f"{second}()"
    p.define(f"int {f}({first}) {{ return 1; }}", f"int {g}() {{ return {f}({argument}); }}")
    p.show(f"{g}()")
    p.define(f"int {f}({second}) {{ return 2; }}", f"int {h}() {{ return {f}({argument}); }}")
    p.values += [f"{g}()", f"{h}()", f"{f}({argument})"]


@production
def argument_lookup(p):
    s, a, g, o, m = p.names("SAgom")
    p.define(
        f"struct {s} {{ int v; operator int() const {{ return v; }} }};",
        f"typedef {s} {a};",
        may_be_in_header=True,
    )
    p.define(
        f"{s} {m}(int v) {{ return {{v}}; }}",
        f"{s} {m}_kept = {{3}};",
        p.pick(
            f"int {g}() {{ return {s}{{3}} * {s}{{4}}; }}",
            f"int {g}() {{ return {m}(3) * {m}(4); }}",
            f"int {g}() {{ return {m}_kept * {m}_kept; }}",
            f"struct {g} {{ operator int() {{ return {m}(3) * {m}(4); }} }};",
        ),
        f"int operator*({a}, {a}) {{ return 50; }}",
        f"void swap({s} &x, {p.pick(s, a)} &y) {{ x.v = y.v = 11; }}",
    )
    p.run(f"{s} {o}[2] = {{{{1}}, {{{p.expression()}}}}};", f"std::reverse({o}, {o} + 2);")
    p.values += [f"{g}()", f"({o}[0] * {o}[1])"]
    p.places.append(f"{o}[0].v")


@production
def virtual_functions(p):
    b, d, o = p.names("BDo")
    derived = f"struct {d} : {b} {{ int n = 4; int get() override {{ return n++; }} }};"
    p.define(
        f"struct {b} {{ virtual int get() = 0; }};", p.pick(derived, f"namespace {{ {derived} }}")
    )
    p.run(f"{b} *{o} = new {d};")
    p.calls.append(f"{o}->get()")
    p.values.append(f"(dynamic_cast<{d} *>({o}) != nullptr)")


@production
def closure(p):
    (f,) = p.names("l")
    v = p.variable()
    text = p.pick(
        f"[=] {{ return (int){v}; }}",
        f"[&] {{ return (int){v}; }}",
        f"[n = {p.expression()}]() mutable {{ return n++; }}",
        f"[&] {{ static int n; return n += (int){v} % 5 + 1; }}",
    )
    p.run(f"{p.pick('auto', 'std::function<int()>')} {f} = {text};")
    p.calls.append(f"{f}()")


@production
def bindings(p):
    a, b = p.names("ab")
    p.run(f"auto [{a}, {b}] = std::make_pair({p.expression()}, 2.5);")
    p.show(f"std::is_reference<decltype({b})>::value")
    p.places.append(a)


@production
def jumps(p):
    v, w, label = p.names("vwL")
    target = p.place()
    p.run(
        p.pick(
            f"if ({p.expression()} % 2) goto {label};\nint {v};\n{target} = 1;\n{label}: {v} = 5;",
            f"int {v} = 0;\n{label}: std::vector<int> {w}({v} + 1);\nif (++{v} < 3) goto {label};\n{v} += {w}.size();",
            f"int {v} = {p.expression()};\nif ({v} > 1000) return;",
        )
    )
    p.add_variable(v)


@production
def macro_that_defines(p):
    m, f, t = p.names("Mft")
    p.define(
        f"typedef float {t};",
        f"#define {m}(name, op) inline int name(int a) {{ return a op 2; }}",
        may_be_in_header=True,
    )
    p.define(
        f"{m}({f}, {p.pick('+', '*')})",
        f"{t} {f}_of({t});",
        f"{t} {f}_of({t} x) {{ return {f}(x); }}",
    )
    p.values.append(f"{f}_of(4)")


@production
def macro_that_declares(p):
    m, v = p.names("Mv")
    p.define(
        f"#define {m}(name, ...) long name##_all[] = {{__VA_ARGS__}}, name = sizeof #name",
        may_be_in_header=True,
    )
    p.run(f"{m}({v}, 1, {p.expression()});")
    p.add_variable(v)
    p.places.append(f"{v}_all[1]")


@gpu_production
def device_variable(p):
    d, k, f, a = p.names("dkfa")
    text, name = p.pick(
        (f"__device__ int {d} = 3;", d),
        (f"static __device__ int {d};", d),
        (f"namespace {d} {{ static __device__ int n = 1; }}", f"{d}::n"),
        (f"template <class T> __device__ T {d} = 2;", f"{d}<int>"),
    )
    p.define(text, f"__global__ void {k}(int by) {{ {name} += by; }}", may_be_in_header=True)
    p.define(
        f"int {f}(const int *at) {{ int n; cudaMemcpy(&n, at, 4, cudaMemcpyDefault); return n; }}"
    )
    p.run(f"int *{a};", f"cudaGetSymbolAddress((void **)&{a}, {name});", f"auto {k}_saved = {k};")
    p.calls += [f"({kernel}<<<1, 1>>>(2), {f}({a}))" for kernel in (k, f"{k}_saved")]


@gpu_production
def managed_and_constant(p):
    m, c, k, f = p.names("mckf")
    p.define(
        f"__managed__ int {m} = 1;",
        f"__constant__ int {c} = 2;",
        f"__global__ void {k}() {{ static int n; {m} += {c} + n++; }}",
        may_be_in_header=True,
    )
    p.define(f"int {f}(int n) {{ return cudaMemcpyToSymbol({c}, &n, 4); }}")
    p.run(f"auto {k}_saved = {k};")
    p.places.append(m)
    p.managed.append(m)
    p.calls += [f"{f}(5)", f"{f}(1)"]
    p.calls += [
        f"({kernel}<<<1, 1>>>(), cudaDeviceSynchronize(), {m})" for kernel in (k, f"{k}_saved")
    ]


def generate(seed, with_gpu=False):
    p = Program(seed, random.Random(seed))
    choices = PRODUCTIONS + [assignment, call] * 3 + GPU_PRODUCTIONS * 3 * with_gpu
    for _ in range(p.random.randint(5, 12)):
        p.random.choice(choices)(p)
    p.show(*p.calls, *p.places, *p.values)
    return p


def header_of(programs):
    text = PRELUDE + "".join(f"{piece}\n" for p in programs for piece in p.header)
    if random.Random(programs[0].number).random() < 0.5:
        return f"#pragma once\n{text}"
    return f"#ifndef PROGRAMS_H\n#define PROGRAMS_H\n{text}#endif\n"


def as_one_file(programs, header):
    text = f'#include "{header}"\n'
    for p in programs:
        text += "".join(f"{piece}\n" for defines, piece in p.pieces if defines)
        body = "".join(f"{piece}\n" for defines, piece in p.pieces if not defines)
        text += f"void main{p.number}() {{\n{body}}}\n"
    return text + "int main() {\n" + "".join(f"main{p.number}();\n" for p in programs) + "}\n"


def as_cells(programs, header, count):
    """Each program is cut at its own places into `count` parts, and a cell has one part of each."""
    cells = [f'#include "{header}"\n'] + [""] * (count - 1)
    for p in programs:
        cutter = random.Random(p.number)
        cuts = sorted(cutter.randint(0, len(p.pieces)) for _ in range(count - 1))
        for index, (start, end) in enumerate(zip([0, *cuts], [*cuts, None], strict=True)):
            cells[index] += "".join(f"{piece}\n" for _, piece in p.pieces[start:end])
    return cells
