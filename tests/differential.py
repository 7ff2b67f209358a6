"""Runs generated programs as one file under nvcc and as cells in the kernel, and compares them.

    python tests/differential.py FIRST_SEED COUNT [--gpu | --edits]

with the kernel's prefix on JUPYTER_PATH and scripts/ on PYTHONPATH, runs more than the tests do.
With --edits, it plays generated editing sessions instead.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import generated_edits
import generated_programs
from nspy_client import Kernel

BATCH, CELLS, STEPS = 40, 5, 24


def lines_by_program(output):
    lines = defaultdict(list)
    for line in output.splitlines():
        number, _, value = line.partition(" ")
        lines[int(number)].append(value)
    return lines


def compare(kernel, folder, seeds, with_gpu=False):
    """Returns a line for each difference, and for each message. `folder` is the kernel's."""
    programs = [generated_programs.generate(seed, with_gpu) for seed in seeds]
    header = f"programs{seeds[0]}.h"
    (folder / header).write_text(generated_programs.header_of(programs))
    (folder / "whole.cu").write_text(generated_programs.as_one_file(programs, header))
    build = ["nvcc", "-w", *["-arch=native"] * with_gpu, "whole.cu", "-o", "whole"]
    subprocess.run(build, cwd=folder, check=True)
    expected = lines_by_program(subprocess.check_output(folder / "whole", text=True))
    assert expected and set(expected) <= set(seeds)

    kernel.run("%reset\n%flags -w")
    output, problems = "", []
    for code in generated_programs.as_cells(programs, header, CELLS):
        cell = kernel.attempt(code)
        if cell.error:
            return [f"seeds from {seeds[0]}: {cell.error}"]
        output += cell.stdout
        # Overloads are meant here, and the kernel cannot know that.
        problems += [line for line in cell.stderr.splitlines() if "both versions exist" not in line]
    got = lines_by_program(output)
    return problems + [
        f"seed {s}: {got[s]}, not {expected[s]}" for s in seeds if got[s] != expected[s]
    ]


def play_edits(kernel, folder, seed):
    """Returns the first error or wrong value in an editing session, after the cells that led to it."""
    session, played = generated_edits.Session(seed), []
    is_noted = False  # that some code is on the wrong side of an overload; a variable may keep that
    kernel.run("%reset\n%flags -w")
    kernel.run(generated_edits.PRELUDE)
    for step in range(STEPS):
        for changed in session.step():
            code, headers = session.run(changed)
            for name, text in headers.items():
                (folder / name).write_text(text)
            played.append(f"// {changed.id} {headers or ''}\n{code}")
            cell = kernel.edit(changed.id, code) if session.has_ids else kernel.attempt(code)
            is_noted |= "the code at" in cell.stderr
            if cell.error:
                return [*played, f"seed {seed}: {cell.error}"]
        if step % 3 < 2:
            continue
        shown = session.some_values()
        played.append("".join(f'printf("%d\\n", (int){d.call()});\n' for d in shown))
        cell = kernel.attempt(played[-1])
        is_noted |= "the code at" in cell.stderr
        if cell.error:
            return [*played, f"seed {seed}: {cell.error}"]
        for definition, line in zip(shown, cell.stdout.split(), strict=True):
            value, has_overload = definition.value()
            if int(line) != value and not (has_overload and is_noted):
                return [*played, f"seed {seed}: {definition.name} is {line}, not {value}"]
    return []


def main():
    first, count = int(sys.argv[1]), int(sys.argv[2])
    found = 0
    with tempfile.TemporaryDirectory() as folder, Kernel(cwd=folder, env=os.environ) as kernel:
        batch = 1 if "--edits" in sys.argv else BATCH
        for start in range(first, first + count, batch):
            seeds = range(start, min(start + batch, first + count))
            if "--edits" in sys.argv:
                problems = play_edits(kernel, Path(folder), start)
            else:
                problems = compare(kernel, Path(folder), seeds, "--gpu" in sys.argv)
            found += len(problems)
            print(
                *problems,
                f"{seeds[0]} to {seeds[-1]}: {len(problems)} problems",
                sep="\n",
                flush=True,
            )
    sys.exit(found != 0)


if __name__ == "__main__":
    main()
