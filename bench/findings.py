"""Judges %%profile's findings on slow kernels and their fixes, beside ncu's. Needs a GPU.

JUPYTER_PATH=PREFIX/share/jupyter PYTHONPATH=scripts python bench/findings.py
"""

import csv
import math
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from nspy_client import Json, Kernel

SOURCE = Path(__file__).with_suffix(".cu").read_text()
FILL = """#include <cuda.h>
__global__ void fill(float *p) { p[id()] = __sinf(id() % 9973); }
float4 *compressible(size_t bytes) {
    CUmemAllocationProp kind = {CU_MEM_ALLOCATION_TYPE_PINNED};
    kind.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    kind.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_GENERIC;
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle memory;
    CUdeviceptr p;
    if (cuMemCreate(&memory, bytes, &kind, 0) || cuMemAddressReserve(&p, bytes, 0, 0, 0) ||
        cuMemMap(p, bytes, 0, memory, 0) || cuMemSetAccess(p, bytes, &access, 1)) return nullptr;
    return (float4 *)p;
}"""
SETUP = """int sms; cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
float *x, *y, *pinned;
cudaMalloc(&x, 16l * N), cudaMalloc(&y, 4l * N), cudaMallocHost(&pinned, N);
float4 *packed = compressible(16l * N);
fill<<<N / 64, 256>>>(x);"""
PEAK = ".avg.pct_of_peak_sustained_elapsed"
SHARES = [f"{unit}_throughput{PEAK}" for unit in ("sm_", "gpu__compute_memory", "gpu__dram")]
BYTES = "dram__bytes.sum"
METRICS = ",".join([*SHARES, BYTES])
# The rules of ncu that speak of each finding.
RULES = {
    "uncoalesced": ("UncoalescedGlobalAccess", "MemoryCacheAccessPattern"),
    "bank-conflicts": ("SharedMemoryConflicts", "UncoalescedSharedAccess"),
    "hot-spot": ("WorkloadImbalance",),
    "remote-memory": ("MemoryApertureUsage",),
    "compression": ("MemoryL2Compression",),
    "divergence": ("ThreadDivergence",),
    "partial-warps": ("LaunchConfiguration", "ThreadDivergence"),
    "small-grid": ("LaunchConfiguration",),
    "tail": ("LaunchConfiguration",),
    "low-occupancy": ("TheoreticalOccupancy", "AchievedOccupancy"),
    "imbalance": ("WorkloadImbalance", "AchievedOccupancy"),
    "double-precision": ("SOLFPRoofline", "FPInstructions", "SlowPipeLimiter"),
    "unfused": ("FPInstructions",),
}
OTHER_RULES = ("CPIStall", "IssueSlotUtilization")


@dataclass
class Pair:
    kernel: str
    finding: str
    shape: str = "N / 256, 256"
    fixed_shape: str = ""
    arguments: tuple[str, str] = ("", "")

    def launch(self, is_fixed: bool) -> str:
        shape = (is_fixed and self.fixed_shape) or self.shape
        return f"{self.kernel}<{is_fixed:d}><<<{shape}>>>(x, y{self.arguments[is_fixed]});"

    @property
    def line(self) -> int:
        start = SOURCE.index(f" {self.kernel}(")
        return SOURCE.count("\n", 0, SOURCE.index("// at fault", start)) + 1


PAIRS = [
    Pair("column_read", "uncoalesced"),
    Pair("column_write", "uncoalesced"),
    Pair("one_field", "uncoalesced"),
    Pair("tile_columns", "bank-conflicts", "dim3(128, 128), dim3(32, 8)"),
    Pair("spread_stores", "bank-conflicts", "16384, 256"),
    Pair("window", "spills", "16384, 256"),
    Pair("total", "atomics", "16384, 256"),
    Pair("counters", "atomics", "16384, 256"),
    Pair("product", "rereads", "dim3(64, 64), dim3(32, 32)"),
    Pair("one_flag", "hot-spot", "16384, 256"),
    Pair("from_host", "remote-memory", "16384, 256", arguments=(", pinned", ", x")),
    Pair("faint_values", "compression", arguments=(", packed", ", packed")),
    Pair("long_and_short", "divergence", "16384, 256"),
    Pair("odd_and_even", "divergence", "16384, 256"),
    Pair("half_warps", "partial-warps", "65536, 16", "4096, 256"),
    Pair("much_shared", "low-occupancy", "N / 128, 128, 48 << 10", "N / 256, 256"),
    Pair("one_warp_blocks", "low-occupancy", "N / 32, 32", "N / 256, 256"),
    Pair("few_blocks", "small-grid", "8, 256", "8192, 256"),
    Pair(
        "last_wave",
        "tail",
        "sms + 1, 1024",
        "sms, 1024",
        (", 100 * sms", ", 100 * (sms + 1)"),
    ),
    Pair("heavy_blocks", "imbalance", "8192, 256"),
    Pair("literals", "double-precision", "16384, 256"),
    Pair("doubles", "double-precision", "16384, 256"),
    Pair("small_angles", "special-functions", "16384, 256"),
    Pair("rounded_twice", "unfused", "16384, 256"),
    Pair("one_load_at_a_time", "stalls", "16384, 256"),
]


def program(kernels: str, launches: str) -> str:
    return (
        f"{kernels}\n{FILL}\nint main() {{ {SETUP}\n{launches}\nreturn cudaDeviceSynchronize(); }}"
    )


def run_ncu(kernels: str, launches: str, *options: str) -> list[Json]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "peer.cu").write_text(program(kernels, launches))
        build = ["nvcc", "-O2", "-lineinfo", "-arch=native", "peer.cu", "-lcuda", "-o", "peer"]
        subprocess.run(build, cwd=folder, check=True)
        command = ["ncu", "--clock-control", "none", "--csv", "--print-units", "base"]
        command += ["--launch-skip", "1", *options, "./peer"]
        report = subprocess.check_output(command, cwd=folder, text=True)
    return list(csv.DictReader(line for line in report.splitlines() if line.startswith('"')))


def ncu_gain(rows: list[Json], finding: str) -> float:
    """Its largest estimate for that fault, which is a share of the time, as a factor."""
    rules = RULES.get(finding, OTHER_RULES)
    saved = [float(row["Estimated Speedup"] or 0) for row in rows if row["Rule Name"] in rules]
    return 100 / max(100 - max(saved, default=0), 0.1)


def disagreements(ours: list[Json], theirs: list[Json]) -> list[str]:
    """The figures that are over 3% from ncu's. Shares under 5%, and under 1 MB, are only noise."""
    peers = {row["Metric Name"]: row["Metric Value"].replace(",", "") for row in theirs}
    found = []
    for row in ours:
        value, peer = row["Value"], float(peers[row["Metric"]])
        is_large = max(value, peer) > (1e6 if row["Metric"] == BYTES else 5)
        if is_large and abs(value - peer) > 0.03 * peer:
            found.append(f"{row['Metric']} is {value:.4g}, and ncu's {peer:.4g}")
    return found


def judge(nb: Kernel, pair: Pair, theirs: list[Json]) -> tuple[bool, bool, bool, bool]:
    """Whether the fault is first and at its line, gone when fixed, better estimated, and agreed."""
    slow, fixed = (
        nb.run(f"%%profile --metrics {METRICS}\n{pair.launch(is_fixed)}")
        for is_fixed in (False, True)
    )
    measured = slow.table("verdict")[0]["Time"] / fixed.table("verdict")[0]["Time"]
    found = [(row["Finding"], row["Line"]) for row in slow.table("findings")]
    ours = next((r["Gain"] for r in slow.table("findings") if r["Finding"] == pair.finding), 1)
    peer = ncu_gain(theirs, pair.finding)
    remains = pair.finding in {row["Finding"] for row in fixed.table("findings")}
    differences = disagreements(slow.table("counters"), theirs)
    print(
        f"{pair.kernel}: {pair.finding} at {pair.line}; found {found}{', and in the fix' * remains}"
    )
    print(
        f"    gain {measured:.2f}, estimated {ours:.2f}, by ncu {peer:.2f}",
        *differences,
        sep="\n    ",
    )
    is_nearer = abs(math.log(ours / measured)) < abs(math.log(peer / measured))
    return found[:1] == [(pair.finding, pair.line)], not remains, is_nearer, not differences


def edit_ratio(nb: Kernel) -> float:
    """How much sooner an edited kernel gets its verdict and its finding's line than from ncu."""
    ratios = []
    for turn in range(3):
        kernel = f"__global__ void edited(float *x, float *y) {{ y[id()] = x[4 * id()] + {turn}; }}"
        launch = "edited<<<N / 256, 256>>>(x, y);"
        start = time.perf_counter()
        nb.run(f"%%profile --set full\n{kernel}\n{launch}")
        middle = time.perf_counter()
        run_ncu(SOURCE[: SOURCE.index("template")] + kernel, launch, "--set", "full")
        ratios.append((time.perf_counter() - middle) / (middle - start))
    return statistics.median(ratios)


def main() -> int:
    slow = "\n".join(pair.launch(False) for pair in PAIRS)
    theirs = run_ncu(SOURCE, slow, "--set", "full", "--metrics", METRICS)
    with Kernel() as nb:
        nb.run(SOURCE)
        nb.run(f"{FILL}\n{SETUP}")
        results = [
            judge(nb, pair, [row for row in theirs if int(row["ID"]) == index])
            for index, pair in enumerate(PAIRS)
        ]
        ratio = edit_ratio(nb)
    count = len(PAIRS)
    targets = {
        "first, at their line": count - 1,
        "gone from the fix": count,
        "estimated better than by ncu": math.ceil(0.75 * count),
        "within 3% of ncu": count,
    }
    met = [ratio >= 4]
    for (title, least), column in zip(targets.items(), zip(*results, strict=True), strict=True):
        print(f"{sum(column)} of {count} {title} (target {least})")
        met.append(sum(column) >= least)
    print(f"An edit to its verdict is {ratio:.1f} times as fast as nvcc and ncu (target 4)")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
