"""%%profile, counters and %%sanitize on a GPU. One process at a time can read its counters."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import findings
import pytest
from nspy_client import TABLE

FAULTS = (Path(__file__).parents[1] / "data/faults.cu").read_text()
ARRAYS = "float *x = nspy_randn(1 << 26), *y = nspy_zeros(1 << 26);"
INSTRUCTIONS = "smsp__inst_executed.sum"
WAIT = """__device__ long now() { long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; }
__global__ void wait_us(long us) { for (long t = now(); now() - t < 1000 * us;) {} }"""
PLANTED = """__global__ void planted(const float *x, float *y) {
    long i = blockIdx.x * 256l + threadIdx.x;
    float v = x[i];
    for (int k = 0; k < 400; k++) v = __sinf(v) + 1;
    y[i] = v;
}"""


@pytest.fixture
def nb(start):
    kernel = start()
    kernel.run(FAULTS)
    kernel.run(ARRAYS)
    return kernel


def has_cuda_12(nb):
    return int(nb.run("CUDART_VERSION").value) < 13000


@pytest.fixture
def own_replay(nb):
    if has_cuda_12(nb):
        pytest.skip("with CUDA 12, CUPTI replays kernels, and does not empty L2 or hide printf")


def counters(cell):
    return {(row["Kernel"], row["Metric"]): row["Value"] for row in cell.table("counters")}


def name(row):
    return row["Kernel"].removeprefix("void ").split("(")[0]


def test_each_fault_is_found_and_its_mended_twin_has_none(nb):
    faulty = nb.run("%%profile --set sol --roofline\nlaunch_faulty(x, y);")
    mended = nb.run("%%profile --set full\nlaunch_mended(x, y);")
    assert len(faulty.table("sol")) == len(mended.table("sol")) == 7
    firsts = {name(row): row for row in reversed(faulty.table("findings"))}
    assert {(kernel, row["Finding"]) for kernel, row in firsts.items()} == {
        ("strided", "uncoalesced"),
        ("columns<32>", "bank-conflicts"),
        ("branches<1>", "divergence"),
        ("any_block", "low-occupancy"),
        ("window<true>", "spills"),
        ("any_grid", "small-grid"),
        ("horner<double>", "double-precision"),
    }
    assert firsts["strided"]["Line"] == 4 and firsts["columns<32>"]["Gain"] > 10
    # One float a thread is too little to keep the fastest GPUs' DRAM busy.
    assert {row["Finding"] for row in mended.table("findings")} <= {"stalls"}
    verdicts = {name(row): row for row in faulty.table("verdict")}
    assert verdicts["columns<32>"]["Bound"] == "shared"
    assert "waiting for global memory" in verdicts["any_block"]["Why"]
    links = {(r["From"], r["To"]): r for r in mended.table("memory") if name(r) == "contiguous"}
    assert len(links) == 10 and links["L2", "L1"]["Bytes"] == pytest.approx(1 << 26, rel=0.02)
    placed = {name(row): row for row in faulty.table("roofline")}["horner<double>"]
    assert (placed["Precision"], placed["FLOPs"]) == ("FP64", 8192 * 256 * 256 * 2)
    assert 50 < placed["OfRoof"] <= 100 and len(faulty.pngs) == 1


@pytest.mark.parametrize("kind", ["unfused", "compression"])
def test_findings_that_need_their_own_counters(start, kind):
    nb = start()
    nb.run(findings.SOURCE)
    nb.run(f"{findings.FILL}\n{findings.SETUP}")
    asked = (
        "int can; cuDeviceGetAttribute(&can, CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED, 0);"
    )
    if kind == "compression" and nb.run(f"{asked}\ncan").value == "0":
        pytest.skip("this GPU has no compressible memory")
    (pair,) = [pair for pair in findings.PAIRS if pair.finding == kind]
    ordinary = "faint_values<0><<<N / 1024, 256>>>(x, y, (float4 *)y);"
    slow, *others = (
        nb.run(f"%%profile --set sol\n{launch}").table("findings")
        for launch in (pair.launch(False), pair.launch(True), ordinary)
    )
    assert [(row["Finding"], row["Line"]) for row in slow[:1]] == [(kind, pair.line)]
    assert kind not in [row["Finding"] for rows in others for row in rows]


def test_profiling_a_changed_kernel_shows_what_moved(nb):
    code = """%%profile --set sol
__global__ void gather(const float *x, float *y) {{
    long i = blockIdx.x * 256l + threadIdx.x;
    y[i] = x[i * {}];
}}
gather<<<8192, 256>>>(x, y);"""
    assert not nb.run(code.format(32)).table("compare")
    moved = {row["Metric"]: row for row in nb.run(code.format(1)).table("compare")}
    assert (moved["uncoalesced"]["Before"], moved["uncoalesced"]["After"]) == (True, False)
    assert not nb.run(code.format(1)).table("compare")


def ask_ncu(program, metrics):
    """Values by launch and metric. The program's first launch, which fills an array, is left out."""
    ncu = ["ncu", "--clock-control", "none", "--csv", "--print-units", "base", "--launch-skip", "1"]
    report = subprocess.check_output([*ncu, "--metrics", ",".join(metrics), program], text=True)
    rows = csv.DictReader(line for line in report.splitlines() if line.startswith('"'))
    return {(int(r["ID"]), r["Metric Name"]): r["Metric Value"].replace(",", "") for r in rows}


@pytest.mark.skipif(not shutil.which("ncu"), reason="there is no ncu")
def test_counters_agree_with_ncu(nb, own_replay, tmp_path):
    exact = ["smsp__inst_executed.sum", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"]
    exact += ["l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", "launch__registers_per_thread"]
    exact += [f"smsp__sass_thread_inst_executed_op_{op}_pred_on.sum" for op in ("ffma", "dfma")]
    shares = ["sm__throughput", "gpu__compute_memory_throughput", "gpu__dram_throughput"]
    shares = [f"{share}.avg.pct_of_peak_sustained_elapsed" for share in shares]
    traffic = ["dram__bytes_read.sum", "dram__bytes_write.sum"]
    metrics = ",".join(exact + shares + traffic)
    launches = """contiguous<<<1 << 18, 256>>>(x, y); any_block<<<1 << 17, 512>>>(x, y);
any_grid<<<8192, 256>>>(x, y, 1 << 26); horner<double><<<65536, 256>>>(y); branches<1><<<65536, 256>>>(y);"""
    ours = nb.run(f"%%profile --metrics {metrics}\n{launches}").table("counters")
    (tmp_path / "peer.cu").write_text(f"""{FAULTS}
__global__ void fill(float *p) {{ long i = blockIdx.x * 256l + threadIdx.x; p[i] = __sinf(i % 9973); }}
int main() {{ float *x, *y; cudaMalloc(&x, 4l << 26); cudaMalloc(&y, 4l << 26); fill<<<1 << 18, 256>>>(x);
{launches} return cudaDeviceSynchronize(); }}""")
    subprocess.run(["nvcc", "-arch=native", "peer.cu", "-o", "peer"], cwd=tmp_path, check=True)
    # When it makes several passes, ncu counts up to 3 MB more of DRAM's writes than in one.
    theirs = ask_ncu(tmp_path / "peer", exact + shares) | ask_ncu(tmp_path / "peer", traffic)
    kernels = list(dict.fromkeys(row["Kernel"] for row in ours))
    assert len(kernels) == 5 and len(ours) == len(theirs)
    misses = []
    for row in ours:
        peer = float(theirs[kernels.index(row["Kernel"]), row["Metric"]])
        # A kernel that reads no array still fetches its code and its parameters.
        room = 0 if row["Metric"] in exact else 5 if row["Unit"] == "%" else max(0.03 * peer, 1e6)
        print(name(row), row["Metric"], row["Value"], peer)
        if abs(row["Value"] - peer) > room:
            misses.append((name(row), row["Metric"], row["Value"], peer))
    assert misses == []


def test_side_effects_happen_once_and_many_launches_are_sampled(nb):
    nb.run("__global__ void bump(int *p) { ++*p; }\nint *count = nspy_alloc(int, 1), seen = 0;")
    cell = nb.run("""%%profile --set full
cudaMemset(count, 0, 4);
for (int i = 0; i < 2000; i++) bump<<<1, 1>>>(count);
seen++;""")
    assert "1997 others" in cell.stderr
    assert [(row["Launches"], row["Replayed"]) for row in cell.table("sol")] == [(2000, 3)]
    after = nb.run("int h; cudaMemcpy(&h, count, 4, cudaMemcpyDefault);\nh * 10 + seen")
    assert after.value == "20001"


def test_a_replay_leaves_no_trace_in_any_memory_or_in_the_output(nb, own_replay):
    nb.run("""__device__ int global;
__global__ void bump(int *a, int *b, int *c, int *d) { printf("%d %d %d %d %d\\n", ++*a, ++*b, ++*c, ++*d, ++global); }
int *plain = nspy_alloc(int, 1), *managed, *pinned, *pooled;
cudaMallocManaged(&managed, 4), cudaMallocHost(&pinned, 4), cudaMallocAsync(&pooled, 4, 0);
for (int *p : {plain, managed, pinned, pooled}) cudaMemset(p, 0, 4);
void *arguments[] = {&plain, &managed, &pinned, &pooled};""")
    launches = [
        "bump<<<1, 1>>>(plain, managed, pinned, pooled);",
        "cudaLaunchCooperativeKernel((void *)bump, 1, 1, arguments);",
        "{ cudaLaunchConfig_t shape = {1, 1}; cudaLaunchKernelExC(&shape, (void *)bump, arguments); }",
        "bump<<<1, 1, 0, cudaStreamPerThread>>>(plain, managed, pinned, pooled);",
    ]
    for turn, options in enumerate(["--set full", "--lines"]):
        cell = nb.run("\n".join([f"%%profile {options} --launches 4", *launches]))
        printed = [line.split() for line in cell.stdout.splitlines() if line[:1].isdigit()]
        assert printed == [[str(4 * turn + count)] * 5 for count in (1, 2, 3, 4)]
        assert [row["Launches"] for row in cell.table("kernels")] == [4]
        assert "warning" not in cell.stderr and "prints again" not in cell.stderr
        assert "spills" not in [row["Finding"] for row in cell.table("findings")]
        assert not [row for row in cell.table("copies") if row["Memory"] != "managed"]


@pytest.mark.parametrize("options", ["--set sol", "--lines"])
def test_a_replay_of_the_first_launch_leaves_the_device_heap_as_one_run_would(start, options):
    fresh = start()
    fresh.run("""__global__ void take(void **p) { *p = malloc(5 << 20); }
__global__ void give(void **p) { free(*p); }
void **taken;
cudaMalloc(&taken, 16);
bool has(int i) { void *p; cudaMemcpy(&p, taken + i, 8, cudaMemcpyDefault); return p; }""")
    fresh.run(f"%%profile {options}\ntake<<<1, 1>>>(taken);")
    assert fresh.run("has(0)").value == "true"
    # The heap has 8 MiB, so it holds one such block and no more.
    assert fresh.run("take<<<1, 1>>>(taken + 1);\nhas(1)").value == "false"
    assert fresh.run("give<<<1, 1>>>(taken); take<<<1, 1>>>(taken + 1);\nhas(1)").value == "true"


def test_with_no_room_for_a_copy_cupti_replays_and_that_is_said(nb, start):
    start().run(
        "size_t left, all; void *most;\ncudaMemGetInfo(&left, &all), cudaMalloc(&most, all / 2);"
    )
    cell = nb.run("%%profile --metrics dram__bytes.sum --lines\ncontiguous<<<65536, 256>>>(x, y);")
    shown = "".join(part["data"]["text/plain"] for part in cell.displays(TABLE))
    assert cell.table("verdict") and cell.table("lines") and "can differ from ncu's" in shown
    assert "room for a copy" in cell.stderr
    fresh = start()
    fresh.run("""%%profile --set sol
__global__ void take(void **p) { *p = malloc(1 << 20); }
void **taken, *seen = nullptr;
cudaMalloc(&taken, 8);
take<<<1, 1>>>(taken);
cudaMemcpy(&seen, taken, 8, cudaMemcpyDefault);""")
    assert fresh.run("seen != nullptr").value == "true"


def test_a_bad_launch_or_a_fault_in_a_replay_is_reported_as_that(nb):
    for options in "--set sol", "--lines":
        refused = nb.attempt(f"%%profile {options}\ncontiguous<<<1, 4096>>>(x, y);")
        assert refused.error.startswith("CudaError") and "4096" in refused.error.replace(",", "")
        assert "could not be read" not in refused.stderr
    assert nb.run("%%profile --set sol\ncontiguous<<<64, 256>>>(x, y);").table("verdict")
    faulted = nb.attempt("%%profile --set sol\ncontiguous<<<64, 256>>>(x, nullptr);")
    assert "illegal" in faulted.error.lower() and "contiguous" in faulted.error


def test_a_program_that_resets_the_device_loses_no_records(nb):
    cell = nb.run("""%%profile --set sol
__global__ void one(float *p) { *p = 1; }
int main() {
    float *p;
    for (int i = 0; i < 2; i++) cudaMalloc(&p, 4), one<<<1, 1>>>(p), cudaDeviceReset();
}""")
    assert [row["Replayed"] for row in cell.table("sol")] == [2] and "warning" not in cell.stderr


def test_a_graphs_kernels_keep_their_records_beside_counters(nb):
    nb.run("""cudaStream_t s[4]; cudaEvent_t mark; cudaGraph_t graph; cudaGraphExec_t ready;
cudaEventCreate(&mark);
for (auto &next : s) cudaStreamCreate(&next);
cudaStreamBeginCapture(s[0], cudaStreamCaptureModeGlobal);
cudaEventRecord(mark, s[0]);
for (int i = 1; i < 4; i++) cudaStreamWaitEvent(s[i], mark);
for (int i = 0; i < 8; i++) any_block<<<4096, 256, 0, s[i / 2]>>>(x, y + (i << 20));
for (int i = 1; i < 4; i++) cudaEventRecord(mark, s[i]), cudaStreamWaitEvent(s[0], mark);
cudaStreamEndCapture(s[0], &graph), cudaGraphInstantiate(&ready, graph);""")
    direct = "contiguous<<<4096, 256>>>(x, y);"
    magic, graph = f"%%profile --metrics {INSTRUCTIONS}", "cudaGraphLaunch(ready, s[0]);"
    cell = nb.run(f"{magic}\n{direct} {graph} {direct}")
    rows = {name(row): row for row in cell.table("kernels")}
    seen = {kernel: (row["Launches"], row["Replayed"]) for kernel, row in rows.items()}
    assert seen == {"any_block": (8, 0), "contiguous": (2, 2)}
    assert rows["any_block"]["Min"] > 1000 and "no record" not in cell.stderr
    assert "graph were timed, but not replayed" in cell.stderr
    assert counters(cell) == counters(nb.run(f"{magic}\n{direct}"))
    sampled = nb.run(f"%%profile --lines\n{direct} {graph} {direct}")
    seen = {name(row): row["Launches"] for row in sampled.table("kernels")}
    assert seen["contiguous"] == 2 and (seen.get("any_block") == 8 or "no record" in sampled.stderr)


def test_counters_that_another_process_holds_leave_the_notebook_working(nb, start, work):
    launch, other = "contiguous<<<65536, 256>>>(x, y);", start()
    other.run("__global__ void nothing() {}")
    request = other.start(
        """%%profile --set sol
#include <unistd.h>
nothing<<<1, 1>>>(), puts("holding");
while (access("done", F_OK)) usleep(10000);""",
        until="holding",
    )
    for options in "--set sol", "--lines":
        cell = nb.run(f"%%profile {options}\n{launch}")
        # Under a newer driver, CUDA 12 holds the counters only while a kernel is being counted.
        got_them = cell.table("lines") or any(row["Bound"] for row in cell.table("verdict"))
        assert "another profiler holds them" in cell.stderr or (got_them and has_cuda_12(nb))
        assert cell.table("kernels")
        assert nb.run(launch).table("kernels")
    (work / "done").touch()
    other.wait(request)
    cell = nb.run(f"%%profile --set sol --lines\n{launch}")
    assert cell.table("verdict") and cell.table("lines")


def test_each_line_has_its_wasted_sectors_and_its_bank_conflicts(nb):
    nb.run("""__global__ void both(const float *x, float *y) {
    __shared__ float tile[256 * 8];
    long i = blockIdx.x * 256l + threadIdx.x;
    float near = x[i];
    float far = x[4 * i];
    tile[threadIdx.x * 8] = near + far;
    __syncthreads();
    y[i] = tile[threadIdx.x];
}""")
    launch, warps = "both<<<16384, 256>>>(x, y);", 16384 * 8
    if has_cuda_12(nb):
        assert "that needs CUDA 13" in nb.run(f"%%profile --lines\n{launch}").stderr
        return
    for options, launches in ("", 1), ("", 2), ("--set sol", 1):
        cell = nb.run(f"%%profile --lines {options}\n{launch * launches}")
        excess = {
            r["Line"]: (r["ExcessSectors"], r["ExcessWavefronts"]) for r in cell.table("lines")
        }
        assert {line: found for line, found in excess.items() if found != (0, 0)} == {
            5: (12 * warps, 0),
            6: (0, 7 * warps),
        }
        assert [row["Launches"] for row in cell.table("kernels")] == [launches]
    found = {row["Finding"]: (row["Line"], row["OtherLines"]) for row in cell.table("findings")}
    assert found["uncoalesced"] == (5, None)


def test_time_then_counters_then_lines_then_time(nb):
    defined = nb.run(PLANTED).reply["execution_count"]
    launch = "planted<<<16384, 256>>>(x, y);"
    sweep = f'%%bench --plot none --budget 0.3\nNSPY_RANGE("r") {launch}'
    before = nb.run(sweep).table("bench")[0]["Median"]
    counted = nb.run(f"%%profile --set sol\n{launch}")
    lines = nb.run(f"%%profile --lines\n{launch}")
    both = nb.run(f"%%profile --lines --set sol\n{launch}")
    after = nb.run(sweep).table("bench")[0]["Median"]
    assert after == pytest.approx(before, rel=0.02)
    assert counted.table("kernels")[0]["Avg"] == pytest.approx(before, rel=0.1)
    assert both.table("counters") and "second time" in both.stderr
    filled = nb.run(f"%%profile --lines --warmup 1\nx = nspy_randn(1 << 22);\n{launch}")
    for cell in lines, both, filled:
        hottest = max(cell.table("lines"), key=lambda row: row["Samples"])
        assert (hottest["Cell"], hottest["Line"]) == (f"In[{defined}]", 4)
        assert hottest["Percent"] > 80 and "__sinf" in hottest["Source"] and hottest["Stall"]


def test_a_wait_in_the_toolkits_headers_shows_at_the_users_line(nb):
    cell = nb.run("""%%profile --lines
#include <cuda/barrier>
__global__ void meet(cuda::barrier<cuda::thread_scope_device> *all) {
    if (!blockIdx.x && !threadIdx.x) for (long t = clock64(); clock64() - t < 2e6;) {}
    all->arrive_and_wait();
}
auto *all = nspy_alloc(cuda::barrier<cuda::thread_scope_device>, 1);
__global__ void prepare(cuda::barrier<cuda::thread_scope_device> *all) { init(all, 32 * 256); }
prepare<<<1, 1>>>(all);
meet<<<32, 256>>>(all);""")
    rows = [row for row in cell.table("lines") if name(row) == "meet"]
    hottest = max(rows, key=lambda row: row["Samples"])
    assert "arrive_and_wait" in hottest["Source"] and hottest["Percent"] > 80
    listed = [row["Percent"] for row in cell.table("sass") if name(row) == "meet"]
    assert sum(listed) == pytest.approx(100)


def test_lines_in_a_header_and_counters_of_a_program(nb, work):
    (work / "planted.cuh").write_text(PLANTED)
    cell = nb.run("""%%profile --lines --metrics smsp__inst_executed.sum
#include "planted.cuh"
int main() { float *p; cudaMalloc(&p, 4 << 22); planted<<<16384, 256>>>(p, p); }""")
    hottest = max(cell.table("lines"), key=lambda row: row["Samples"])
    assert hottest["Cell"].endswith("planted.cuh") and "__sinf" in hottest["Source"]
    assert cell.table("counters")[0]["Value"] > 16384 * 8 * 400


def test_counters_in_a_sweep(nb):
    body = """NSPY_RANGE("one") contiguous<<<n, 256>>>(x, y);
NSPY_RANGE("two") { contiguous<<<n, 256>>>(x, y); contiguous<<<n, 256>>>(x, y); }"""
    sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
    for replay in ("kernel", "range"):
        line = f"%%bench n=64,128 --runs 2 --replay {replay} --metrics time,{sectors} --plot none"
        rows = nb.run(f"{line}\n{body}").table("bench")
        counts = {(r["Annotation"], r["n"]): r["AvgValue"] for r in rows if r["Metric"] == sectors}
        assert counts == {
            ("one", 64): 2048,
            ("one", 128): 4096,
            ("two", 64): 4096,
            ("two", 128): 8192,
        }
        assert all(row["AvgValue"] > 500 for row in rows)


def test_timeline_copies_calls_and_ranges(nb, work):
    nb.run(f"""{WAIT}
cudaStream_t s[2]; float *pinned;
for (auto &next : s) cudaStreamCreate(&next);
cudaMallocHost(&pinned, 1 << 24);""")
    cell = nb.run("""%%profile --trace trace.json --warmup 1
NSPY_RANGE("step") {
    NSPY_RANGE("upload") cudaMemcpy(y, pinned, 1 << 24, cudaMemcpyDefault);
    NSPY_RANGE("launch") for (auto next : s) wait_us<<<1, 1, 0, next>>>(2000);
    NSPY_RANGE("download") cudaMemcpy(pinned, y, 1 << 23, cudaMemcpyDefault);
}""")
    events = json.loads((work / "trace.json").read_text())["traceEvents"]
    first, second = (event for event in events if event.get("cat") == "kernel")
    assert first["tid"] != second["tid"] and abs(first["ts"] - second["ts"]) < first["dur"] / 2
    launch = {row["Range"]: row for row in cell.table("ranges")}["step/launch"]
    assert launch["GpuProjected"] == pytest.approx(2e6, rel=0.3) == launch["GpuBusy"]
    assert '"step/launch" ended before the GPU' in cell.stderr
    copies = {(row["Direction"], row["Memory"], row["Bytes"]) for row in cell.table("copies")}
    assert copies == {("Host to device", "pinned", 1 << 24), ("Device to host", "pinned", 1 << 23)}
    assert {row["Call"]: row["Calls"] for row in cell.table("api")}["cudaMemcpy"] == 2
    assert len(cell.pngs) == 1


def test_page_migration(nb):
    cell = nb.run("""%%profile
float *m; cudaMallocManaged(&m, 4 << 20); memset(m, 0, 4 << 20);
any_block<<<4096, 256>>>(m, m); cudaDeviceSynchronize();
printf("%g", m[5]);""")
    moved = {row["Direction"]: row["Bytes"] for row in cell.table("copies")}
    assert moved["Pages to device"] == 4 << 20 and moved["Pages to host"] > 0


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="there is no compute-sanitizer")
def test_the_sanitizer_points_at_cell_lines(nb):
    place = nb.run("""__global__ void past(float *p) {
    p[threadIdx.x + 1] = 1;
}
__global__ void race(float *p) {
    __shared__ float s[64];
    s[threadIdx.x] = 1;
    p[threadIdx.x] = s[63 - threadIdx.x];
}""").reply["execution_count"]
    cell = "%%sanitize {}\nfloat *p; cudaMalloc(&p, 256);\n{}<<<1, {}>>>(p);"
    overrun = nb.attempt(cell.format("", "past", 64))
    raced = nb.attempt(cell.format("racecheck", "race", 64))
    clean = nb.attempt(cell.format("memcheck", "past", 63))
    assert overrun.error.startswith("CudaError") and f"In[{place}]:2" in overrun.error
    assert "p[threadIdx.x + 1]" in overrun.table("sanitizer")[0]["Source"]
    assert raced.table("sanitizer")[0]["Line"] in (6, 7)
    assert not clean.error and "no problem" in clean.stdout
    assert nb.run("x != nullptr").value == "true"
