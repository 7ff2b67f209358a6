"""The Python package, with the frameworks' arrays and kernels. Each test skips without its own."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import nspy
import pytest
import run_notebook
from jupyter_client.manager import KernelManager

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
SOURCE = """
__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
template <int K> __global__ void times(const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = K * x[i];
}
__global__ void strided(const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = x[i * 32];
}
__global__ void idle(const float *x, float *y) {}
__global__ void corner(nspy_tensor<float> t) { t.data[t.stride[0] + 2 * t.stride[1]] = t.shape[0]; }
__global__ void wild(float *p) { p[1ll << 40] = 1; }
void add_to(nspy_tensor<const float> x, float *y) {
    saxpy<<<(x.size + 255) / 256, 256, 0, nspy_stream()>>>(x.size, 1, x.data, y);
}
float first(const float *x) { return x[0]; }
"""
N = 1 << 20


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def m(torch):
    return nspy.compile(SOURCE)


@pytest.fixture
def script(torch, tmp_path):
    """Runs a program in a new Python that has torch, nspy, m and x. Returns its output."""

    def run(text):
        start = f"import nspy, torch\nm = nspy.compile({SOURCE!r})\nx = torch.ones({N}).cuda()\n"
        (tmp_path / "script.py").write_text(start + textwrap.dedent(text))
        argv = [sys.executable, "script.py"]
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, timeout=80)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def by_range(result, column, metric="gpu__time_duration.sum"):
    return {row["Annotation"]: row[column] for row in result.rows if row["Metric"] == metric}


def test_kernels_templates_and_host_functions_take_tensors(torch, m):
    x, y = torch.randn(2, N, device="cuda")
    wanted = y + 2 * x
    m.saxpy[N // 256, 256](N, 2.0, x, y)
    torch.testing.assert_close(y, wanted)
    m["times<3>"][N // 256, 256](x, y)
    m.add_to(x, y)
    torch.testing.assert_close(y, 4 * x)
    t = torch.zeros(5, 4, device="cuda").T
    m.corner[1, 1](t)
    assert t.nonzero().tolist() == [[1, 2]] and t[1, 2] == 4


def test_mistakes_are_exceptions_and_cuda_goes_on(torch, m):
    x = torch.ones(256, device="cuda")
    for given in x.cpu(), x.double(), x[::2], x.cpu().numpy():
        with pytest.raises((TypeError, ValueError), match="float \\*y"):
            m.saxpy[1, 128](128, 1.0, x, given)
    with pytest.raises(ValueError, match="on the GPU"):
        m.first(x)
    for shape in (1, 2048), (1, 32, 1 << 20):
        with pytest.raises(nspy.CudaError, match="saxpy"):
            m.saxpy[shape](1, 1.0, x, x)
    m.saxpy[1, 256, 100_000](256, 1.0, x, x)
    assert x.sum() == 512


def test_the_current_stream_is_used_and_captured(torch, m):
    x, y = torch.zeros(2, N, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        x.fill_(1)
        m.saxpy[N // 256, 256](N, 1.0, x, y)
        m.add_to(x, y)
    torch.cuda.synchronize()
    assert y.sum() == 2 * N
    fresh, graph = nspy.compile(SOURCE + "// Its first launch is captured."), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        fresh.saxpy[N // 256, 256](N, 1.0, x, y)
        fresh.add_to(x, y)
    assert y.sum() == 2 * N
    graph.replay()
    graph.replay()
    assert y.sum() == 6 * N


def test_one_sweep_times_and_checks_every_framework(torch, m):
    cupy, jax, triton = map(pytest.importorskip, ("cupy", "jax", "triton"))
    global tl
    import triton.language as tl

    @triton.jit
    def doubled(x, y):
        at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(y + at, 2 * tl.load(x + at))

    jitted = jax.jit(lambda x: 2 * x)

    @nspy.bench(n=[16 * N], baseline="torch", runs=5)
    def twice(n):
        x = torch.randn(n, device="cuda")
        in_cupy, in_jax = cupy.from_dlpack(x), jax.dlpack.from_dlpack(x)
        with nspy.range("torch"):
            y = 2 * x
        nspy.check(y)
        with nspy.range("triton"):
            doubled[(n // 1024,)](x, y)
        nspy.check(y)
        with nspy.range("cupy"):
            z = 2 * in_cupy
        nspy.check(z)
        with nspy.range("jax"):
            w = jitted(in_jax)
        nspy.check(w)
        with nspy.range("mine"):
            m["times<2>"][n // 256, 256](in_jax, z)
        nspy.check(z)
        with nspy.range("wrong"):
            m["times<3>"][n // 256, 256](in_cupy, y)
        nspy.check(y)

    result = twice()
    times, checks = by_range(result, "Median"), by_range(result, "Check")
    assert checks.pop("wrong") == "wrong" and set(checks.values()) == {"ok"} and len(checks) == 5
    assert max(times.values()) < 3 * min(times.values())
    with pytest.raises(ValueError, match="read-only"):
        m.idle[1, 1](jax.numpy.ones(4), jax.numpy.ones(4))


def test_cupys_current_stream_is_used(torch, m):
    cupy = pytest.importorskip("cupy")
    x, y = cupy.ones(N, "f"), cupy.zeros(N, "f")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        m.saxpy[N // 256, 256](N, 3.0, x, y)
        graph = stream.end_capture()
    assert y.sum() == 0
    graph.launch()
    cupy.cuda.Device().synchronize()
    assert y.sum() == 3 * N


def test_a_reused_block_does_not_pass_and_inputs_repeat(torch, m):
    @nspy.bench(way=["torch", "mine", "idle"], baseline="way=torch", runs=3)
    def body(way):
        x = torch.randn(N, device="cuda")
        wanted = 2 * x
        del wanted
        with nspy.range("r"):
            y = 2 * x if way == "torch" else torch.empty_like(x)
            if way != "torch":
                m["times<2>" if way == "mine" else "idle"][N // 256, 256](x, y)
        nspy.check(y, keep=True)

    assert [row["Check"] for row in body().rows] == ["ok", "ok", "wrong"]


def test_times_and_verdicts_on_tensors(torch):
    x = torch.randn(2048, 2048, device="cuda", dtype=torch.bfloat16)
    once, twice = nspy.time(lambda: x @ x), nspy.time(lambda: (x @ x, x @ x))
    assert 1e-6 < once < 1e-2 and 1.5 * once < twice < 2.2 * once
    nspy.expect(x @ x, x.float() @ x.float())
    with pytest.raises(nspy.ProfileError, match="index"):
        nspy.expect(x.T, x)


def test_counters_findings_and_lines(torch, m):
    x, y = torch.randn(32 * N, device="cuda"), torch.zeros(N, device="cuda")
    with nspy.profile(set="full") as p:
        m.strided[N // 256, 256](x, y)
        y += 1
    torch.testing.assert_close(y, x[::32] + 1)
    assert ("strided", "uncoalesced") in {
        (r["Kernel"][:7], r["Finding"]) for r in p.tables["findings"]
    }
    assert len(p.tables["sol"]) == 2

    def body():
        with nspy.range("sum"):
            x.sum()

    metric = "dram__bytes_read.sum"
    read = by_range(nspy.bench(body, metrics=[metric], runs=2)(), "AvgValue", metric)["sum"]
    assert read == pytest.approx(4 * 32 * N, rel=0.05)
    lines = nspy.profile(lines=True)(lambda: [m.strided[N // 256, 256](x, y) for _ in range(50)])
    assert any("x[i * 32]" in row["Source"] for row in lines.tables["lines"])


def test_a_profile_leaves_the_device_heap_working(script):
    said = script("""
        heap = nspy.compile('''__global__ void take(float *got) { *got += malloc(64) != nullptr; }
        void load() { cudaFuncAttributes unused; cudaFuncGetAttributes(&unused, take); }''')
        heap.load()
        with nspy.profile(set="sol"):
            heap.take[1, 1](x)
        heap.take[1, 1](x)
        print("successes:", int(x[0]) - 1)
    """)
    assert "successes: 2" in said


def test_torchs_profiler_works_after_us_and_we_after_it(script):
    said = script("""
        def theirs():
            with torch.profiler.profile() as p:
                x.mul_(1)
                torch.cuda.synchronize()
            return [e.device_time for e in p.events() if e.device_type.name == "CUDA"]
        big = x.repeat(64)
        before = nspy.time(lambda: big.mul_(1))
        assert len(theirs()) == 1
        after = nspy.time(lambda: big.mul_(1))
        assert abs(after / before - 1) < 0.2, (before, after)
        again = theirs()
        assert len(again) == 1 and 0.5 < again[0] < 100, again
        with nspy.profile() as p, nspy.range("r"):
            m.add_to(x, x)
        assert [row["Kernel"][:5] for row in p.tables["kernels"]] == ["saxpy"], p.tables
        with nspy.profile(set="sol") as p:
            m.add_to(x, x)
        assert "sol" not in p.tables, p.tables
    """)
    assert "torch.profiler" in said and "counters could not be read" in said


def test_a_device_fault_is_an_exception(script):
    said = script("""
        try:
            nspy.time(lambda: m.wild[1, 1](x))
        except nspy.CudaError as error:
            print(error)
    """)
    assert "in kernel wild" in said and "restarted" in said and "%debug" not in said


def test_an_operator_passes_opcheck_and_compiles_and_is_captured(torch, m):
    add_to = nspy.torch_op(m.add_to)
    x, y = torch.randn(N, device="cuda"), torch.zeros(N, device="cuda")
    assert set(torch.library.opcheck(add_to, (x, y)).values()) == {"SUCCESS"}

    @torch.compile(fullgraph=True, mode="reduce-overhead")
    def model(x):
        y = x.sin()
        add_to(x, y)
        return y * 2

    for _ in range(4):
        x = torch.randn(N, device="cuda")
        torch.testing.assert_close(model(x), 2 * (x.sin() + x))


def test_python_cells_share_the_notebooks_arrays(torch, start):
    nb = start(NSPY_PYTHON=sys.executable)
    nb.run("%%python\nimport torch\nnb.y = torch.zeros(256, device='cuda')")
    nb.run(f"float *x = nspy_randn(256);\n{SOURCE}\nsaxpy<<<1, 256>>>(256, 2, x, y);")
    nb.run("""%%python
x = torch.from_dlpack(nb.x)
assert x.shape == (256,) and x.std() > 0.5 and torch.equal(nb.y, 2 * x)
x.fill_(1)
nb.saxpy[1, 256](256, 1.0, nb.x, x)""")
    shown = nb.run("float v;\ncudaMemcpy(&v, x + 9, 4, cudaMemcpyDefault);\nv")
    assert float(shown.value) == 2
    cell = nb.run("""%%python
%%bench k=2,3 --runs 3
with nspy.range("mine"):
    nb.y.zero_()
    nb.saxpy[1, 256](256, k, x, nb.y)
nspy.expect(nb.y, 2 * x)""")
    assert [row["Check"] for row in cell.table("bench")] == ["ok", "wrong"]
    cell = nb.run('%%bench --runs 3\nNSPY_RANGE("c") saxpy<<<1, 256>>>(256, 2, x, y);')
    assert cell.table("bench")[0]["Median"] > 0
    assert nb.run("saxpy<<<1, 256>>>(256, 2, x, y);").table("kernels")[0]["Kernel"][:5] == "saxpy"
    assert "in kernel wild" in nb.attempt("wild<<<1, 1>>>(x);").error
    assert (
        nb.run("%%python\nimport torch\nprint(torch.ones(2).cuda().sum().item())").stdout == "2.0\n"
    )


def test_the_example(torch, start):
    pytest.importorskip("triton")
    path = Path(__file__).parents[2] / "examples/python/rmsnorm.ipynb"
    # After torch.compile, Python takes about 2 s to exit, with or without nspy, and by default it
    # gets SIGTERM after 2.5 s. It gets 4.5 s here, which is less than nspy would wait for an engine
    # that hung. ipykernel would also wait for torch.compile's pool of workers.
    manager = KernelManager(kernel_name="python3", shutdown_wait_time=9)
    kernel = start(manager, TORCHINDUCTOR_COMPILE_THREADS="1")
    _, cells = run_notebook.run(path, kernel)
    assert [cell.error for cell in cells] == [""] * len(cells)
    said = [line for cell in cells for line in cell.stderr.splitlines() if "warning" in line]
    # The notebook's text explains what torch.compile does on the host.
    assert [line for line in said if not re.search('throttled|range "torch.compile"', line)] == []
    (rows,) = [cell.table("bench") for cell in cells if cell.table("bench")]
    assert {row["Check"] for row in rows} == {"ok"} and len({r["Annotation"] for r in rows}) == 4
