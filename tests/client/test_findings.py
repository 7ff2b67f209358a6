"""Verdicts, findings and their lines, from records that are played back (see tests/playback.py).
`faulty`, `mended` and `pairs` were captured on an H200. Tests of a rule's edges make their values up,
starting from a captured launch."""

import io
import os
import re
from pathlib import Path

import findings
import playback
import pytest
from nspy_client import TABLE
from PIL import Image
from playback import Player, captured

FAULTS = (playback.DATA / "faults.cu").read_text()
ELAPSED, ACTIVE = ".pct_of_peak_sustained_elapsed", ".avg.pct_of_peak_sustained_active"
TIME, CYCLES = "gpu__time_duration.sum", "sm__cycles_active"
WAITS = """#include <cuda/barrier>
__device__ inline float twice(const float *p) {
    return 2 * __ldg(p + threadIdx.x);
}
__global__ void waits(float *p, void *shared) {
    auto *bar = (cuda::barrier<cuda::thread_scope_device> *)shared;
    bar->arrive_and_wait();
    p[threadIdx.x] = twice(p + 32);
    bar->arrive_and_wait();
}"""


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    return playback.install(Path(os.environ["NSPY_PREFIX"]), tmp_path_factory.mktemp("playback"))


@pytest.fixture
def nb(start, stand_in):
    manager, env = stand_in
    kernel = start(manager(), **env)
    kernel.run(FAULTS)
    return kernel


@pytest.fixture
def play(work):
    return Player(work)


def profile(nb, launch="launch_faulty(0, 0);", options="--set sol"):
    """The launch is built and never made."""
    return nb.run(f'%%profile {options}\nif (getenv("NEVER")) {{ {launch} }}')


def name(row):
    return row["Kernel"].removeprefix("void ").split("(")[0]


def made_up(symbol="_Z10contiguousPKfPf", blocks=65536, threads=256, loads=(), **more):
    """A launch of 100 µs on 132 SMs at 2 GHz, which keeps no unit more than 10% busy but for `loads`."""
    busy = dict.fromkeys(["sm", "dram", "l2", "l1"], 10) | dict(loads)
    values = dict.fromkeys(captured("faulty")[0]["values"], 0) | {
        TIME: 1e5,
        "sm__cycles_elapsed.avg.per_second": 2e9,
        f"{CYCLES}.sum": 132 * 2e5,
        f"{CYCLES}.max": 2e5,
        "smsp__inst_executed.sum": 1e6,
        "smsp__thread_inst_executed.sum": 1e6 * min(threads, 32),
        f"sm__warps_active{ACTIVE}": 90,
        f"sm__throughput.avg{ELAPSED}": busy["sm"],
        f"gpu__dram_throughput.avg{ELAPSED}": busy["dram"],
        f"lts__throughput.avg{ELAPSED}": busy["l2"],
        f"l1tex__throughput{ACTIVE}": busy["l1"],
        f"gpu__compute_memory_throughput.avg{ELAPSED}": max(busy["dram"], busy["l2"], busy["l1"]),
    }
    launch = {"symbol": symbol, "grid": [blocks, 1, 1], "block": [threads, 1, 1], "registers": 16}
    return launch | {
        "local": 0,
        "shared": more.get("shared", 0),
        "values": values | more.get("values", {}),
    }


def stalls(**cycles):
    return {
        f"smsp__average_warps_issue_stalled_{k}_per_issue_active.ratio": v
        for k, v in cycles.items()
    }


def test_each_fault_has_its_bound_its_line_and_about_its_gain(nb, play):
    play.counts(captured("faulty"))
    cell = profile(nb)
    verdicts = cell.table("verdict")
    assert [(name(row), row["Bound"]) for row in verdicts] == [
        ("any_grid", "launch"),
        ("columns<32>", "shared"),
        ("window<true>", "dram"),
        ("strided", "l2"),
        ("any_block", "latency"),
        ("branches<1>", "compute"),
        ("horner<double>", "compute"),
    ]
    assert verdicts[3]["OfPeak"] == pytest.approx(88.3, abs=0.1)
    assert "double-precision pipe" in verdicts[6]["Why"]
    lines = {
        "strided": "y[i] = x[j]",
        "columns<32>": "sum += tile",
        "branches<1>": "i < steps",
        "any_block": "void any_block",
        "window<true>": "kept[INDEXED",
        "any_grid": "void any_grid",
        "horner<double>": "T(0.99)",
    }
    found = {name(row): row for row in cell.table("findings")}
    assert len(cell.table("findings")) == 7
    for (kernel, text), slow, quick in zip(
        lines.items(), captured("faulty"), captured("mended"), strict=True
    ):
        row = found[kernel]
        assert row["Cell"] == "In[1]" and text in row["Source"]
        assert FAULTS.splitlines()[row["Line"] - 1] == row["Source"]
        # The mended any_grid has four times the work.
        measured = slow["values"][TIME] / quick["values"][TIME] * (4 if kernel == "any_grid" else 1)
        low = 0.25 if kernel == "window<true>" else 0.65
        assert low < row["Gain"] / measured < 1.55, kernel


def test_the_answer_comes_first_and_the_rest_is_folded_in_an_archive_too(nb, play):
    play.counts(captured("faulty"))
    shown = profile(nb)
    nb.run("%save kept.zip")
    for cell in shown, nb.run("%open kept.zip"):
        tables = {c["data"][TABLE]["name"]: c["data"]["text/html"] for c in cell.displays(TABLE)}
        assert list(tables) == ["verdict", "findings", "counters", "sol", "kernels"]
        folded = [kind for kind, html in tables.items() if re.match("<div[^>]*><details>", html)]
        assert folded == ["counters", "sol", "kernels"]
        assert "columns&lt;32&gt;" in tables["verdict"] and "c &lt; 32" in tables["findings"]
    play.counts(captured("mended"))
    asked = profile(nb, options="--metrics dram__bytes_read.sum")
    assert "No findings" in asked.stdout and len(asked.table("verdict")) == 7
    assert "<details>" not in asked.displays(TABLE)[1]["data"]["text/html"]


def test_a_kernel_that_lacks_counters_is_not_called_free_of_faults(nb, play):
    launches = captured("mended")
    values = launches[0]["values"]
    values |= {metric: float("nan") for metric in values if "throughput" in metric}
    play.counts(launches)
    cell = profile(nb)
    assert "No findings" not in cell.stdout
    assert "counters are missing for 1 of 7 kernels" in cell.stderr


def remote(host=0, peer=0, unit="lts"):
    sectors = f"{unit}__t_sectors_srcunit_tex_aperture"
    traffic = {
        "l1tex__m_xbar2l1tex_read_bytes.sum": 2**22,
        "l1tex__m_l1tex2xbar_write_bytes.sum": 0,
    }
    return traffic | {f"{sectors}_sysmem.sum": host, f"{sectors}_peer.sum": peer}


def compression(unit, sent, success, written=2**27, **more):
    """A kernel that moves 256 MiB to and from DRAM."""
    values = {"dram__bytes.sum": 2**28, "l1tex__m_l1tex2xbar_write_bytes.sum": written}
    part, name = unit.split()
    values[f"{part}__{name}_input_sectors.sum"] = sent / 32
    values[f"{part}__average_{name}_input_sector_success_rate.pct"] = success
    return values | {f"{part}__{name}_input_sectors_{k}.sum": v / 32 for k, v in more.items()}


ATOMIC = "lts__d_atomic_input_cycles_active"
SHARED = "l1tex__data_pipe_lsu_wavefronts_mem_shared"
# A launch, and its one finding: the name, the gain and words of the evidence.
CASES = [
    (
        made_up(values={f"{ATOMIC}.max{ELAPSED}": 33, f"{ATOMIC}.avg{ELAPSED}": 0.5}),
        ("atomics", 6.6, "66 times its share"),
    ),
    (
        made_up(
            loads={"l1": 90},
            values={
                f"{SHARED}.sum": 0.88 * 132 * 2e5,
                f"{SHARED}_op_atom.sum": 0.88 * 132 * 2e5,
                "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_atom.sum": 0.66 * 132 * 2e5,
            },
        ),
        ("atomics", 3.5, "75% of their cycles"),
    ),
    (
        made_up(blocks=133, shared=200000, loads={"sm": 48}, values={f"{CYCLES}.sum": 133e5}),
        ("tail", 1.9, "133 blocks 132 at a time, so the last wave has only 1."),
    ),
    (
        made_up(threads=16, loads={"sm": 85}, values={f"sm__warps_active{ACTIVE}": 48}),
        ("partial-warps", 1.9, "16 threads takes 32 lanes"),
    ),
    (
        made_up(values={f"{CYCLES}.sum": 132 * 5e4}),
        ("imbalance", 3.6, "4.0 times as long"),
    ),
    (
        made_up(loads={"sm": 30}, values={f"sm__warps_active{ACTIVE}": 20}),
        ("imbalance", 2.5, "20% where 100% would fit"),
    ),
    (
        made_up(values=stalls(barrier=16, wait=3, selected=1)),
        ("stalls", 1.6, "80% of their time waiting at barriers"),
    ),
    (
        made_up(loads={"sm": 90}, values={f"sm__inst_executed_pipe_xu{ACTIVE}": 90}),
        ("special-functions", 1.9, "90% busy"),
    ),
    (
        made_up(loads={"l2": 80}, values={"l1tex__m_xbar2l1tex_read_bytes.sum": 2**30}),
        ("rereads", 1.9, "1 GiB from L2"),
    ),
    (
        made_up(loads={"l2": 16}, values={f"lts__throughput.max{ELAPSED}": 80}),
        ("hot-spot", 4.5, "at 80% of its peak, and the average one at 16%"),
    ),
    (
        made_up(values=remote(host=2**17)),
        ("remote-memory", 6.2, "4 MiB to or from the host's memory, at 41.9 GB/s"),
    ),
    (
        made_up(values=remote(peer=2**17, unit="syslts")),
        ("remote-memory", 6.2, "another GPU's memory"),
    ),
    (
        made_up(
            loads={"sm": 90},
            values={
                f"sm__inst_executed_pipe_xu{ACTIVE}": 90,
                "sm__inst_executed_pipe_xu.sum": 6e5,
                "sm__inst_executed_pipe_fp64.sum": 3e5,
            },
        ),
        ("double-precision", 7.3, "converts to and from double is 90% busy"),
    ),
    (
        made_up(threads=32, values={f"sm__warps_active{ACTIVE}": 9}),
        ("low-occupancy", 6.6, "at 32 threads a block"),
    ),
    (
        made_up(loads={"dram": 90}, values=compression("lts gcomp", 2**27, 4)),
        ("compression", 1.3, "128 MiB to compressible memory, and 4% of that"),
    ),
    (
        made_up(loads={"dram": 90}, values=compression("lts gcomp", 2**28, 100, written=2**26)),
        ("compression", 1.6, "compresses 256 MiB, which is 4.0 times what it writes"),
    ),
]
# Each has a fault's sign, and nothing to gain from mending it.
HEALTHY = [
    made_up(values=remote(host=1)),
    made_up(threads=100, loads={"dram": 90}),
    made_up(loads={"dram": 85}, values=stalls(long_scoreboard=50, selected=1)),
    made_up(blocks=1, threads=1, values={TIME: 3500} | stalls(imc_miss=9, selected=1)),
    made_up(blocks=132 * 8 * 2),
    made_up(loads={"l2": 80}, values={"l1tex__m_xbar2l1tex_read_bytes.sum": 2**24}),
    # cp.async, whose bytes are not counted with the loads'.
    made_up(
        loads={"l2": 80},
        values={
            "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": 16e5,
            "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum": 1e5,
            "smsp__sass_data_bytes_mem_global_op_ldgsts.sum": 32 * 16e5,
        },
    ),
    # A partial last wave, in which every SM still has enough to do.
    made_up(blocks=132 * 17, loads={"sm": 85}, values={f"sm__warps_active{ACTIVE}": 72}),
    # Strided loads, while arithmetic takes the time.
    made_up(
        loads={"sm": 90, "l1": 20},
        values={
            f"sm__pipe_tensor_cycles_active{ACTIVE}": 90,
            "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": 32e5,
            "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum": 1e5,
            "smsp__sass_data_bytes_mem_global_op_ld.sum": 4 * 32e5,
        },
    ),
    # One thread of a warp feeds the tensor cores.
    made_up(
        loads={"sm": 85},
        values={
            f"sm__pipe_tensor_cycles_active{ACTIVE}": 85,
            "smsp__thread_inst_executed.sum": 8e6,
        },
    ),
    # Ordinary memory, whose writes also pass through Hopper's compressor; and data that compresses.
    made_up(loads={"dram": 90}, values=compression("lrc ilc", 2**27, 0, compressible=0)),
    made_up(loads={"dram": 90}, values=compression("lrc ilc", 2**27, 25, compressible=2**25)),
]


def test_each_kind_is_found_first_at_its_line_and_not_in_its_fix(nb, play):
    nb.run(findings.SOURCE)
    play.counts(captured("pairs"))
    launches = [pair.launch(is_fixed) for pair in findings.PAIRS for is_fixed in (False, True)]
    cell = profile(nb, "float *x, *y, *pinned; float4 *packed; int sms;" + "".join(launches))
    times = {name(row): row["Time"] for row in cell.table("verdict")}
    for pair in findings.PAIRS:
        slow, fixed = (f"{pair.kernel}<{is_fixed}>" for is_fixed in ("false", "true"))
        first = next(row for row in cell.table("findings") if name(row) == slow)
        assert (first["Finding"], first["Line"]) == (pair.finding, pair.line)
        assert pair.finding not in [
            r["Finding"] for r in cell.table("findings") if name(r) == fixed
        ]
        # Mending spills also removes arithmetic on indices, which no counter foretells.
        room = 5 if pair.finding == "spills" else 2
        assert 1 / room < first["Gain"] * times[fixed] / times[slow] < room, first


def test_the_other_rules(nb, play):
    launches = [launch for launch, _ in CASES] + HEALTHY
    play.counts([launch | {"symbol": f"k{i}"} for i, launch in enumerate(launches)])
    cell = profile(nb)
    rows = cell.table("findings")
    assert [row["Gain"] for row in rows] == sorted((row["Gain"] for row in rows), reverse=True)
    rows.sort(key=lambda row: int(row["Kernel"][1:]))
    assert [(row["Kernel"], row["Finding"], round(row["Gain"], 1)) for row in rows] == [
        (f"k{i}", kind, gain) for i, (_, (kind, gain, _)) in enumerate(CASES)
    ]
    for row, (_, (_, _, words)) in zip(rows, CASES, strict=True):
        assert words in row["Evidence"] and row["Advice"] and row["Line"] is None
    verdicts = {row["Kernel"]: row for row in cell.table("verdict")}
    assert (
        "80% of their time waiting at barriers, and 15% waiting for the prev"
        in verdicts["k6"]["Why"]
    )
    bounds = [verdicts[f"k{len(CASES) + i}"]["Bound"] for i in range(len(HEALTHY))]
    assert bounds == [
        "latency",
        "dram",
        "dram",
        "launch",
        "latency",
        "l2",
        "l2",
        "compute",
        "tensor",
        "tensor",
        "dram",
        "dram",
    ]


@pytest.mark.parametrize(
    ("kind", "step", "flags", "gain"),
    [
        ("float", "a = a * c + 1;", "-fmad=false", 1.9),
        ("double", "a = __dadd_rn(a * c, 1);", "", 1.9),
        ("float", "a = __fmul_rn(a, c) + 1, b *= c, d += c;", "", 1.3),
        # One add can take in only one of two products.
        ("float", "a = __fmul_rn(a, c) + __fmul_rn(b, d), b += c;", "", 1.3),
        ("float", "a *= c, b += c;", "", None),
        ("float", "d = __fmul_rn(a, c), a = d + 1, b = fmaxf(b, d);", "", None),
        ("float", "d = __fmul_rn(a, c), a = d + 1, ((volatile float *)p)[5] = d;", "", None),
    ],
)
def test_only_a_product_that_is_just_added_is_unfused(nb, play, kind, step, flags, gain):
    nb.run(f"%flags -lineinfo {flags}")
    nb.run(f"""__global__ void steps({kind} *p, int n) {{
    {kind} a = p[0], b = p[1], c = p[2], d = p[3];
    for (int i = 0; i < n; i++) {{ {step} }}
    *p = a * b + d;
}}""")
    pipe = {"float": "fma", "double": "fp64"}[kind]
    values = {
        f"sm__pipe_{pipe}_cycles_active{ACTIVE}": 95,
        f"sm__inst_executed_pipe_{pipe}.sum": 1e6,
    }
    for op in "mul", "add":
        values[f"smsp__sass_thread_inst_executed_op_{kind[0]}{op}_pred_on.sum"] = 16e6
    launch = made_up(f"_Z5stepsP{kind[0]}i", loads={"sm": 95}, values=values)
    play.counts([launch, launch | {"symbol": "from_a_library"}])
    rows = profile(nb, "steps<<<1, 1>>>(0, 0);").table("findings")
    found = [(name(r), r["Line"], round(r["Gain"], 1)) for r in rows if r["Finding"] == "unfused"]
    assert found == [("steps", 3, gain)] * bool(gain)


def test_a_fault_is_found_in_a_grid_of_one_block(nb, play):
    launch = captured("faulty")[1] | {"grid": [1, 1, 1]}
    shrunk = ("sum", "throughput.avg.pct_of_peak_sustained_elapsed")
    launch["values"] = {
        metric: amount / 132 if metric.endswith(shrunk) and metric != TIME else amount
        for metric, amount in launch["values"].items()
    }
    play.counts([launch])
    gains = {row["Finding"]: row["Gain"] for row in profile(nb).table("findings")}
    assert gains["bank-conflicts"] > 15 and "small-grid" in gains


def test_missing_counters_give_no_verdict_and_no_finding(nb, play):
    play.counts([made_up() | {"values": {TIME: 1e5}}])
    cell = profile(nb)
    assert [(row["Bound"], row["OfPeak"]) for row in cell.table("verdict")] == [(None, None)]
    assert cell.table("findings") == []


def test_printfs_arguments_are_not_spills_and_its_repeats_are_explained(nb, play):
    nb.run('__global__ void tell(int v) { printf("%d %d\\n", v, threadIdx.x); }')
    spilling = captured("faulty")[4]
    play.counts([spilling | {"symbol": "_Z4telli"}, spilling], by_cupti=True)
    cell = profile(nb, "tell<<<1, 1>>>(1); launch_faulty(0, 0);")
    assert [(name(row), row["Finding"]) for row in cell.table("findings")] == [
        ("window<true>", "spills")
    ]
    assert "prints again in each pass" in cell.stderr
    play.counts([spilling], by_cupti=True)
    assert "prints again" not in profile(nb).stderr
    play.counts([spilling])
    assert "prints again" not in profile(nb, "tell<<<1, 1>>>(1); launch_faulty(0, 0);").stderr


def test_of_several_lines_the_samples_choose_and_else_the_loops(nb, play):
    nb.run("""__global__ void both(const float *x, float *y, int n) {
    float sum = x[threadIdx.x * 32];
#pragma unroll 1
    for (int i = 0; i < n; i++) sum += y[i * 32 + threadIdx.x];
    y[threadIdx.x] = sum;
}""")
    launch = captured("faulty")[0] | {"symbol": "_Z4bothPKfPfi"}
    play.counts([launch])
    cell = profile(nb, "both<<<1, 1>>>(0, 0, 0);")
    assert [(row["Line"], row["OtherLines"]) for row in cell.table("findings")] == [(4, "2")]
    assert "In[2]:4 (or 2)" in cell.displays(TABLE)[1]["data"]["text/plain"]
    first = int(re.search(r"^(\w+) +LDG", nb.run("%sass both").stdout, re.M)[1], 16)
    play.counts([launch])
    play.samples(launch["symbol"], [("In[2]", 2, first, "lg_throttle", 50)])
    cell = profile(nb, "both<<<1, 1>>>(0, 0, 0);", "--set sol --lines")
    assert [(row["Line"], row["OtherLines"]) for row in cell.table("findings")] == [(2, "4")]
    assert [c["data"][TABLE]["name"] for c in cell.displays(TABLE)][:3] == [
        "verdict",
        "findings",
        "lines",
    ]


def test_the_line_that_wastes_sectors_is_the_one_at_fault_whatever_the_samples_say(nb, play):
    nb.run("""__global__ void both(const float *x, float *y) {
    float sum = x[threadIdx.x * 32];
    sum += y[threadIdx.x];
    y[threadIdx.x] = sum;
}""")
    launch, call = captured("faulty")[0] | {"symbol": "_Z4bothPKfPf"}, "both<<<1, 1>>>(0, 0);"
    profile(nb, call, "")
    loads = {
        p.line: p.offset for p in playback.places(nb, "both", launch["symbol"]) if "LDG" in p.text
    }
    samples = [("In[2]", 3, loads[3], "lg_throttle", 50)]
    play.counts([launch])
    play.samples(launch["symbol"], samples, [[("In[2]", 2, loads[2], n, 0)] for n in (20, 36)])
    cell = profile(nb, call, "--set sol --lines")
    assert [(row["Line"], row["OtherLines"]) for row in cell.table("findings")] == [(2, None)]
    for table in "lines", "sass":
        rows = [
            (r["Line"], r["Samples"], r["ExcessSectors"], r["ExcessWavefronts"])
            for r in cell.table(table)
        ]
        assert sorted(rows) == [(2, 0, 28, 0), (3, 50, 0, 0)]
    shown = cell.displays(TABLE)[2]["data"]["text/plain"]
    assert "Wasted" in shown and "Conflicts" not in shown
    play.samples(launch["symbol"], samples, excess=[])
    cell = profile(nb, call, "--lines")
    assert [row["ExcessSectors"] for row in cell.table("lines")] == [None]
    assert "bank conflicts were not counted" in cell.stderr


def test_samples_in_the_toolkits_headers_count_at_the_line_that_called_them(nb, play):
    nb.run(WAITS)
    launch = "waits<<<1, 1>>>(0, 0);"
    symbol = "_Z5waitsPfPv"
    profile(nb, launch, "")
    places = playback.places(nb, "waits", symbol)
    waits = [place for place in places if "SLEEP" in place.text]
    load = next(place for place in places if "LDG.E.CONSTANT" in place.text)
    assert not any("In[" in place.file for place in [*waits, load])
    samples = [(*waits[0][:3], "sleeping", 60), (*waits[-1][:3], "sleeping", 25)]
    samples += [(*load[:3], "long_scoreboard", 10)]
    # An offset that is not that line's, as in a function that the kernel calls.
    samples += [("/elsewhere/library.h", 7, load.offset, "wait", 5)]
    play.samples(symbol, samples)
    cell = profile(nb, launch, "--lines")
    sampled = [(r["Cell"], r["Line"], r["Percent"]) for r in cell.table("lines") if r["Samples"]]
    assert sampled == [("In[2]", 3, 10), ("In[2]", 7, 60), ("In[2]", 9, 25), ("library.h", 7, 5)]
    listed = {row["Offset"]: row for row in cell.table("sass")}
    assert len(listed) == 3 and listed[load.offset]["Instruction"] == load.text
    assert (listed[waits[0].offset]["Line"], listed[waits[0].offset]["Stall"]) == (7, "asleep")


def test_a_line_in_a_module_too_large_to_read_whole(nb, play):
    nb.run("""template <int N> __global__ void one(float *y) { *y = N; }
template <int N> void many() {
    one<N><<<1, 1>>>(0);
    if constexpr (N > 0) many<N - 1>();
}""")
    play.counts(captured("faulty")[:1])
    cell = profile(nb, "many<150>(); launch_faulty(0, 0);")
    assert [(row["Cell"], row["Line"]) for row in cell.table("findings")] == [("In[1]", 4)]


def test_dram_bytes_of_cuptis_replay_have_a_caveat_unless_far_more_than_l2_holds(nb, play):
    for size, metric, by_cupti, is_said in (
        (2**27, "dram__bytes.sum", True, 1),
        (2**27, "dram__bytes.sum", False, 0),
        (2**32, "dram__bytes.sum", True, 0),
        (2**27, TIME, True, 0),
    ):
        play.counts([made_up(values={"dram__bytes.sum": size})], by_cupti)
        shown = profile(nb, options=f"--metrics {metric}").displays(TABLE)
        assert sum("does not empty L2" in c["data"]["text/html"] for c in shown) == is_said


def test_the_memory_hierarchy(nb, play):
    traffic = {"l1tex__m_xbar2l1tex_read_bytes.sum": 2**26}
    traffic[f"l1tex__m_xbar2l1tex_read_bytes.sum{ELAPSED}"] = 12
    traffic |= {f"smsp__sass_data_bytes_mem_shared_op_{op}.sum": 512 for op in ("ld", "ldsm")}
    play.counts([launch | {"values": launch["values"] | traffic} for launch in captured("mended")])
    cell = profile(nb, options="--set memory")
    links = {(r["From"], r["To"]): r for r in cell.table("memory") if name(r) == "contiguous"}
    assert links["L1", "Global"]["Bytes"] == links["Global", "L1"]["Bytes"] == 2**26
    assert links["DRAM", "L2"]["Bandwidth"] == pytest.approx(2**26 / 50.6e3, rel=0.01)
    assert links["L2", "L1"]["OfPeak"] == 12 and links["Shared memory", "Shared"]["Bytes"] == 1024
    assert max(row["L2HitRate"] for row in cell.table("memory")) == 100
    assert cell.displays("image/png")[0]["data"]["text/plain"] == "<memory hierarchy: 4 kernels>"
    assert Image.open(io.BytesIO(cell.pngs[0])).width == 1400 and "font" not in cell.stderr
    play.counts(captured("mended"))
    assert profile(nb).pngs == []
