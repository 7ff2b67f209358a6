"""The examples in the README and in docs/, and the outputs that are shown with them.

The blocks of a page run in order, in one directory:

    ```cuda      a cell of Nsight C
    ```python    a cell of a Python kernel, less any line that installs a package
    ```sh        commands, if they all start with nspy. tests/system has those that install or submit

An ```output block after one of those has lines that it must print, in that order. `...` marks a cut,
and `↪` goes on with a long line. Times and what follows from them may differ. The block is compared
where there is no GPU, and an ```output gpu block where there is one.

`python tests/manual.py PAGE...` writes the real output into each block that is empty or out of date.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from jupyter_client.manager import KernelManager
from nspy_client import Kernel
from run_notebook import outputs_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
KERNELS = {"cuda": "nspy", "python": "python3"}
# Notebooks whose GPU kernels a page uses without showing them.
BORROWED = {"README.md": "examples/quickstart.ipynb"}

BODY = r"((?:(?!```).*\n)*)```\n"
EXAMPLE = re.compile(rf"^```(cuda|python|sh)\n{BODY}(?:\n```output( gpu)?\n{BODY})?", re.M)
TIME = r"[\d.]+ (?:ns|µs|ms|s)\b"
NUMBER = r"(?<![\w\[.])[-+−]?\d[\d.,]*(?:e[-+]\d+)?"
# What a cell says when it, or one before it, needs a GPU or a package that is not here.
NO_GPU = "no GPU here|nothing to save|no cell has failed|needs nvdisasm|No module named '(torch|cupy|triton)'"


@dataclass
class Example:
    language: str
    code: str
    shown: str | None = None
    needs_gpu: bool = False
    span: tuple = ()  # of `shown` in the page


@dataclass
class Outcome:
    text: str
    error: str


def blocks(page, language):
    return re.findall(rf"^```{language}\n{BODY}", page.read_text(), re.M)


def examples(page):
    found = []
    if page.name in BORROWED:
        cells = json.loads((ROOT / BORROWED[page.name]).read_text())["cells"]
        sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
        found = [Example("cuda", source) for source in sources if "__global__" in source]
    for match in EXAMPLE.finditer(page.read_text()):
        language, code, gpu, shown = match.groups()
        if language == "python":
            code = re.sub(r"^[!%]pip install .*\n", "", code, flags=re.M)
        if code and (language != "sh" or re.fullmatch(r"(nspy (?!submit|colab).*\n)+", code)):
            found.append(Example(language, code.rstrip(), shown, bool(gpu), match.span(4)))
    return found


def uses_python(page):
    return any(e.language == "python" or e.code.startswith("%%python") for e in examples(page))


WITH_EXAMPLES = [page for page in PAGES if examples(page)]


def plain(text):
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def run_cell(kernel, code):
    cell, text = kernel.attempt(code), ""
    for output in outputs_of(cell):
        whole = output.get("data", {}).get("text/plain") or "\n".join(output.get("traceback", []))
        text += output.get("text") or (whole and whole + "\n")
    return Outcome(plain(text), cell.error)


def run_commands(code, work, env):
    text, program = "", Path(os.environ["NSPY_PREFIX"]) / "bin/nspy"
    for line in code.splitlines():
        words = [program, *shlex.split(line, comments=True)[1:]]
        done = subprocess.run(
            words, cwd=work, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        text += done.stdout
        if done.returncode:
            return Outcome(text, done.stdout.splitlines()[-1])
    return Outcome(text, "")


def run(page, start, work, env):
    """Yields each example with its outcome. `start` starts a Jupyter kernel in `work`."""
    shutil.copytree(ROOT / "examples", work / "examples")
    kernels, env = {}, {**env, "NSPY_COMPILER": "fast"}
    for example in examples(page):
        name = KERNELS.get(example.language)
        if name and name not in kernels:
            kernels[name] = start(KernelManager(kernel_name=name), NSPY_COMPILER="fast")
        code = example.code
        yield example, run_cell(kernels[name], code) if name else run_commands(code, work, env)


def repeatable(line):
    """A line less what differs between runs and machines: times, all that a row derives from them,
    shares of a peak, a place on the roofline, gains, addresses and their distances, the names of the GPU and the host, and the folder
    of an nvcc that is not on the PATH."""
    line = re.sub(r"[\d.]+(?= sectors of)|[\d,]+(?= bytes after)|\d+(?= bytes\. Of)", "#", line)
    line = re.sub(r"NVIDIA [^·]*|(?<=sm_)\w+|(?<=compute_)\d\w+", "GPU ", line)
    line = re.sub(r"^(Result .* ·) \S+$", r"\1", line)
    line = re.sub(r"(?<=  FP32 ) +[\d.]+ +[\d.]+", " #", line)
    line = re.sub(r"^/\S+/(?=nvcc )", "", line)
    line = re.sub(rf"0x[\da-f]+|{NUMBER}%|(?<=· )[\d.]+×", "#", line)
    start, *rest = re.split(TIME, line, maxsplit=1)
    rest = [re.sub(rf"{TIME}|{NUMBER}( [KMG]?i?B\b)?", "#", part) for part in rest]
    rest = [re.sub(r"  (fastest|tied|faster|slower|same)$", "", part) for part in rest]
    return " ".join("#".join([start, *rest]).split())


def of_a_search(line):
    """Which points a search tries, and which of the near ties wins, follow from times too."""
    return re.sub(NUMBER, "#", repeatable(line))


def problem(example, outcome, compares=True):
    """How an outcome differs from what the page says, or ""."""
    lines = (example.shown or "").replace("\n  ↪ ", " ").splitlines()
    reduce = of_a_search if example.code.startswith("%%tune") else repeatable
    shown = [reduce(line) for line in lines if line.strip() not in ("", "...")]
    if outcome.error and not any(s.startswith(outcome.error.split(" ")[0]) for s in shown):
        return "it fails, and the page does not show that"
    if compares and example.shown == "":
        return "its output block is empty"
    printed = map(reduce, outcome.text.splitlines())
    for line in shown if compares else []:
        start = line.removesuffix("...")
        if not any(real == line or (start != line and real.startswith(start)) for real in printed):
            return f"it does not print: {line}"
    return ""


def check(page, start, work, env, has_gpu):
    """With no GPU, an example that needs one must still have valid options, and build
    but for the variables of earlier cells that could not run."""
    problems, not_run = [], set()
    for example, outcome in run(page, start, work, env):
        unknown = set(re.findall(r'"(\w+)" is undefined', outcome.error))
        if not has_gpu and (re.search(NO_GPU, outcome.error) or (unknown and unknown <= not_run)):
            not_run.update(re.findall(r"\w+", example.code))
            if example.language == "python":
                break
            if example.needs_gpu or example.shown is None:
                continue
        if found := problem(example, outcome, compares=example.needs_gpu == has_gpu):
            problems.append(f"{example.code}\n-- {found}\n{outcome.text}")
    assert not problems, "\n\n".join(problems)


def for_page(text):
    """Wraps long messages, and leaves out the warnings that depend on the moment."""
    lines = [line for line in text.splitlines() if not re.search("is unstable|throttled", line)]
    wrapper = textwrap.TextWrapper(
        100, subsequent_indent="  ↪ ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(line if "  " in line else wrapper.fill(line) for line in lines).strip() + "\n"


def refresh(page):
    text, has_gpu = page.read_text(), bool(shutil.which("nvidia-smi"))
    with tempfile.TemporaryDirectory() as work, ExitStack() as stack:

        def start(manager, **variables):
            return stack.enter_context(Kernel(manager, cwd=work, env={**os.environ, **variables}))

        outcomes = list(run(page, start, Path(work), os.environ))
    for example, outcome in reversed(outcomes):
        is_compared = example.shown is not None and example.needs_gpu == has_gpu
        if is_compared and problem(example, outcome):
            text = text[: example.span[0]] + for_page(outcome.text) + text[example.span[1] :]
    page.write_text(text)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        refresh(Path(name))
