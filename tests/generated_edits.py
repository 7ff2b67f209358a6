"""Random editing sessions, with the value that each definition must have after every step.

A notebook here always runs from top to bottom, but it is not written that way: cells are inserted
anywhere, edited to use newer cells, and run again unchanged. Each definition gives a number, which
is its own constant plus the numbers of the definitions that it uses.
"""

import random
from dataclasses import dataclass, field

PRELUDE = "#define MAKE(name, value) int name() { return value; }\n#define ON 1\n"
VARIABLE = "int $ = @;"
# A definition's text and a use of it. $ stands for its name, and @ for its value.
FORMS = [
    ("int $() { return @; }", "$()"),
    ("int $();\nint $() { return @; }", "$()"),
    ("template <class T> T $() { return @; }", "$<int>()"),
    ("struct $ { static int get() { return @; } };", "$::get()"),
    ("struct $ { int get(); };\nint $::get() { return @; }", "$().get()"),
    ("struct $ {};\nint operator+($, $) { return @; }", "($() + $())"),
    ("template <class T> int $() { return 0; }\ntemplate <> int $<char>() { return @; }", "$<char>()"),
    ("#define $ (@)", "$"),
    ("MAKE($, @)", "$()"),
    ("namespace $_ns { int $() { return @; } }", "$_ns::$()"),
    ("namespace $_ns { int $() { return @; } }\nusing namespace $_ns;", "$()"),
    ("namespace $_ns { int $() { return @; } }\nusing $_ns::$;", "$()"),
    ("#if ON\nint $() { return @; }\n#else\nint $() { return -1; }\n#endif", "$()"),
    ("int $(int n = @) { return n; }", "$()"),
    ('extern "C" int $() { return @; }', "$()"),
    ("namespace { int $() { return @; } }", "$()"),
    ("auto $ = [] { return @; };", "$()"),
    ("struct $_base { virtual int get() { return @; } };\nstruct $ : $_base {};", "$().get()"),
    ("template <int> struct $ {};\ntemplate <> struct $<1> { int n = @; };", "$<1>().n"),
    (VARIABLE, "$"),
    ("#ifndef $_OFF\nint $() { return @; }\n#endif", "$()"),
]  # fmt: skip
FUNCTIONS = [text for text, use in FORMS if use == "$()"]
# These use no other definition. What comes after // is the text of the header $.h.
LEAVES = [
    ("constexpr int $ = @;", "$"),
    ("enum { $ = @ };", "$"),
    ("#ifndef $\n#define $ @\n#endif", "$"),
    ('#include "$.h"//inline int $() { return @; }', "$()"),
    ('#include "$.h"//#define $ @', "$"),
    ('#include "$.h"\nusing namespace $_ns;//namespace $_ns { inline int $() { return @; } }', "$()"),
]  # fmt: skip
OVERLOADED = ("int $(double) { return @; }", "$(5)")
# Each adds a better match for such a call. & stands for the name of the function.
OVERLOADS = [
    "int &(int) { return @; }",
    "namespace $_ns { int &(int) { return @; } }\nusing namespace $_ns;",
    "namespace $_ns { int &(int) { return @; } }\nusing $_ns::&;",
    '#include "$.h"//inline int &(int) { return @; }',
]
MODULUS = 9973


@dataclass(eq=False)
class Definition:
    name: str
    text: str
    use: str
    is_leaf: bool
    function: "Definition | None" = None  # the one that it overloads
    overload: "Definition | None" = None
    constant: int = 0
    stored: tuple = ()  # a variable's value(), from when its cell ran
    uses: list = field(default_factory=list)
    first_run: tuple = ()  # each time is (step, place in the cell)
    last_run: tuple = ()

    def sees(self, overload):
        if overload.last_run[0] == self.last_run[0]:
            return overload.last_run < self.last_run
        return overload.first_run < self.last_run

    def call(self):
        return self.use.replace("$", self.name)

    def written(self):
        """Its text in the cell, and that of its header."""
        value = " + ".join([str(self.constant)] + [used.call() for used in self.uses])
        text = self.text.replace("&", self.function.name if self.function else "")
        text = text.replace("$", self.name)
        code, _, header = text.replace("@", f"({value}) % {MODULUS}").partition("//")
        return code, header and f"#pragma once\n{header}\n"

    def value(self, user=None):
        """Its number for a definition or else a statement, and whether a choice of overload is in it."""
        if self.stored:
            return self.stored
        if self.overload and (not user or user.sees(self.overload)):
            return self.overload.constant, bool(user)
        # A macro is looked up where it is used, and a variable's value among the statements.
        caller = user if self.text.startswith("#define") else self.text != VARIABLE and self
        parts = [used.value(caller) for used in self.uses]
        total = self.constant + sum(number for number, _ in parts)
        return total % MODULUS, bool(self.overload) or any(chosen for _, chosen in parts)


@dataclass(eq=False)
class Cell:
    id: str
    definitions: list = field(default_factory=list)


class Session:
    def __init__(self, seed):
        self.seed, self.random = seed, random.Random(seed)
        self.has_ids = seed % 2 == 0
        self.cells, self.count, self.time = [], 0, 0

    def definitions(self):
        return [definition for cell in self.cells for definition in cell.definitions]

    def above(self, definition):
        everything = self.definitions()
        return [other for other in everything[: everything.index(definition)] if other.use]

    def rewrite(self, definition):
        usable = [] if definition.is_leaf else self.above(definition)
        definition.constant = self.random.randrange(1000)
        definition.uses = self.random.sample(usable, min(len(usable), self.random.randint(0, 3)))

    def add(self, cell):
        self.count += 1
        form = self.random.choice(FORMS + LEAVES + [OVERLOADED] * 3)
        added = Definition(f"d{self.seed}_{self.count}", *form, is_leaf=form not in FORMS)
        cell.definitions.append(added)
        single = [d for d in self.above(added) if d.use == OVERLOADED[1] and not d.overload]
        if single and self.random.random() < 0.3:
            added.function = self.random.choice(single)
            added.function.overload = added
            added.text, added.use, added.is_leaf = self.random.choice(OVERLOADS), "", True
        self.rewrite(added)

    def insert(self):
        cell, end = Cell(f"cell{self.count}"), len(self.cells)
        self.cells.insert(self.random.choice([end, self.random.randint(0, end)]), cell)
        for _ in range(self.random.randint(1, 4)):
            self.add(cell)
        return [cell]

    def edit(self):
        cell = self.random.choice(self.cells)
        for definition in cell.definitions:
            if self.random.random() < 0.6:
                self.rewrite(definition)
            # Only a cell's id tells a function's new form from another function.
            if self.has_ids and definition.text in FUNCTIONS and self.random.random() < 0.3:
                definition.text = self.random.choice(FUNCTIONS)
        return [cell]

    def run_again(self):
        return [self.random.choice(self.cells)]

    def move(self):
        """Cuts a definition from a cell, and pastes it into the one above or below."""
        at = self.random.randrange(len(self.cells) - 1)
        pair = self.cells[at : at + 2]
        upper, lower = (cell.definitions for cell in pair)
        both = upper + lower
        cut = min(max(len(upper) + self.random.choice([-1, 1]), 0), len(both))
        if not any(d.function or d.overload for d in both):
            upper[:], lower[:] = both[:cut], both[cut:]
        return pair

    def step(self):
        """Changes the notebook, and returns the cells to run."""
        actions = [self.insert, self.edit, self.run_again] * 2 + [self.move]
        return self.random.choice(actions)() if len(self.cells) > 2 else self.insert()

    def run(self, cell):
        """Returns the cell's code, and its headers by name."""
        self.time += 1
        code, headers = "", {}
        for place, definition in enumerate(cell.definitions):
            definition.last_run = (self.time, place)
            definition.first_run = definition.first_run or definition.last_run
            text, header = definition.written()
            code += f"{text}\n"
            headers |= {f"{definition.name}.h": header} if header else {}
        for definition in cell.definitions:
            if definition.text == VARIABLE:
                definition.stored = ()
                definition.stored = definition.value()
        return code, headers

    def some_values(self):
        usable = [definition for definition in self.definitions() if definition.use]
        return self.random.sample(usable, self.random.randint(1, len(usable)))
