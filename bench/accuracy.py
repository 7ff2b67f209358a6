"""Compares %%bench's cold times with Nsight Compute's, and tests %compare's verdicts. Needs a GPU.

JUPYTER_PATH=PREFIX/share/jupyter PYTHONPATH=scripts python bench/accuracy.py
"""

import csv
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from nspy_client import Kernel

KERNELS = """
__global__ void saxpy(long n, float a, const float *x, float *y) {
    long i = blockIdx.x * (long)blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
__global__ void sum(long n, const float *x, float *y) {
    float s = 0;
    for (long i = blockIdx.x * 256l + threadIdx.x; i < n; i += gridDim.x * 256l) s += x[i];
    y[blockIdx.x * 256 + threadIdx.x] = s;
}
__global__ void transpose(int n, const float *x, float *y) {
    int r = blockIdx.y * 16 + threadIdx.y, c = blockIdx.x * 16 + threadIdx.x;
    y[c * n + r] = x[r * n + c];
}
__global__ void chain(int steps, float *y) {
    float v = y[threadIdx.x];
    for (int i = 0; i < steps; i++) v = v * 0.999f + 1;
    y[blockIdx.x * 256 + threadIdx.x] = v;
}
__global__ void matmul(int n, const float *x, float *y) {
    int r = blockIdx.y * 16 + threadIdx.y, c = blockIdx.x * 16 + threadIdx.x;
    float s = 0;
    for (int k = 0; k < n; k++) s += x[r * n + k] * x[k * n + c];
    y[r * n + c] = s;
}
"""
CASES = {
    **{
        f"saxpy 2^{p}": f"saxpy<<<1 << {p - 8}, 256>>>(1 << {p}, 2, x, y)"
        for p in (16, 20, 22, 24, 26)
    },
    "sum 2^25": "sum<<<1056, 256>>>(1 << 25, x, y)",
    "transpose 4096": "transpose<<<dim3(256, 256), dim3(16, 16)>>>(4096, x, y)",
    "fma chain": "chain<<<1056, 256>>>(100000, y)",
    "matmul 2880": "matmul<<<dim3(180, 180), dim3(16, 16)>>>(2880, x, y)",
}
LAUNCHES = 3
# Where the arrays lie in memory moves the transpose's time by up to 10%, under either tool.
PLACES = 6


def ncu_times() -> dict[str, float]:
    """In ns, with ncu's own cache flush: the median of a case's launches, averaged over places."""
    launches = "".join(
        f"for (int i = 0; i < {LAUNCHES}; i++) {launch};\n" for launch in CASES.values()
    )
    program = f"""#include <stdlib.h>
{KERNELS}
int main() {{
    float *x, *y, *h = (float *)malloc(4l << 26);
    for (long i = 0; i < 1 << 26; i++) h[i] = rand() / 1e9f - 1;
    for (int place = 0; place < {PLACES}; place++) {{
        cudaMalloc(&x, 4l << 26); cudaMemcpy(x, h, 4l << 26, cudaMemcpyDefault);
        cudaMalloc(&y, 4l << 26); cudaMemcpy(y, h, 4l << 26, cudaMemcpyDefault);
        {launches}
    }}
    return cudaDeviceSynchronize();
}}"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "peer.cu").write_text(program)
        subprocess.run(
            ["nvcc", "-O2", "-arch=native", "peer.cu", "-o", "peer"], cwd=folder, check=True
        )
        command = ["ncu", "--clock-control", "none", "--csv", "--print-units", "base"]
        command += ["--metrics", "gpu__time_duration.sum", "./peer"]
        report = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    rows = csv.DictReader(line for line in report.stdout.splitlines() if line.startswith('"'))
    times = [float(row["Metric Value"].replace(",", "")) for row in rows]
    medians = [statistics.median(times[i : i + LAUNCHES]) for i in range(0, len(times), LAUNCHES)]
    return {name: statistics.mean(medians[i :: len(CASES)]) for i, name in enumerate(CASES)}


def our_time(kernel: Kernel, launch: str) -> float:
    """The median of a default sweep, averaged over the places that `xs` and `ys` point to."""
    body = f'float *x = xs[place], *y = ys[place];\nNSPY_RANGE("r") {launch};'
    cells = (kernel.run(f"%%bench place={i} --plot none\n{body}") for i in range(PLACES))
    return statistics.mean(float(cell.table("bench")[0]["Median"]) for cell in cells)


def sweep(launch: str, options: str = "") -> str:
    arrays = "float *x = nspy_randn(1 << 26), *y = nspy_randn(1 << 26);"
    return f'%%bench --plot none --quiet {options}\n{arrays}\nNSPY_RANGE("r") {launch};'


def agrees_with_ncu(kernel: Kernel) -> bool:
    theirs, well = ncu_times(), True
    print(f"{'kernel':16}{'nspy, us':>11}{'ncu, us':>11}{'ratio':>8}   within 3% or 1.5 us")
    kernel.run(f"""float *xs[{PLACES}], *ys[{PLACES}];
for (int i = 0; i < {PLACES}; i++) xs[i] = nspy_randn(1 << 26), ys[i] = nspy_randn(1 << 26);""")
    for name, launch in CASES.items():
        ours, peer = our_time(kernel, launch), theirs[name]
        close = abs(ours - peer) <= max(0.03 * peer, 1500)
        print(f"{name:16}{ours / 1e3:11.2f}{peer / 1e3:11.2f}{ours / peer:8.3f}   {close}")
        well &= close
    return well


def verdict(kernel: Kernel, before: str, after: str) -> tuple[str, float]:
    kernel.run(sweep(before, "--name before"))
    kernel.run(sweep(after, "--name after"))
    row = kernel.run("%compare before after --plot none").table("compare")[0]
    return row["Verdict"], row["Change"]


def compares_well(kernel: Kernel) -> bool:
    cases = [CASES[name] for name in ("saxpy 2^16", "saxpy 2^22", "saxpy 2^26", "fma chain")]
    verdicts = [verdict(kernel, launch, launch) for launch in cases * 5]
    same = sum(word == "same" for word, _ in verdicts)
    largest = max(abs(change) for _, change in verdicts)
    print(f"a kernel against itself: {same} of 20 say same; the largest change is {largest:.1f}%")
    word, change = verdict(
        kernel, CASES["fma chain"], CASES["fma chain"].replace("100000", "103000")
    )
    print(f"3% more work: {word}, by {change:.1f}%")
    return same >= 19 and word == "slower"


def main() -> int:
    with Kernel() as kernel:
        print(kernel.run("%gpu").stdout.splitlines()[0])
        kernel.run(KERNELS)
        return 0 if all([agrees_with_ncu(kernel), compares_well(kernel)]) else 1


if __name__ == "__main__":
    sys.exit(main())
