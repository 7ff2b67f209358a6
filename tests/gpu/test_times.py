"""All of a range's work counts, and one timer serves a sweep. These need the GPU to themselves."""

import pytest

KERNELS = """#include <thread>
#include <unistd.h>
__device__ long now() { long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; }
__device__ void spin(long us) { for (long t = now(); now() - t < 1000 * us;) {} }
__global__ void wait_us(long us) { spin(us); }
cudaStream_t a, b;
cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking); cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking);
template <class F> cudaGraphExec_t capture(F launches, int flags = 0) {
    cudaGraph_t graph; cudaGraphExec_t ready;
    cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal); launches(); cudaStreamEndCapture(a, &graph);
    cudaGraphInstantiate(&ready, graph, flags);
    if (flags) cudaGraphUpload(ready, a);
    return ready;
}"""
BENCH = "%%bench --plot none --runs 5 --quiet "
TIME = "gpu__time_duration.sum"


@pytest.fixture
def nb(start):
    kernel = start()
    kernel.run(KERNELS)
    return kernel


def rows(cell, metric=TIME):
    return {row["Annotation"]: row for row in cell.table("bench") if row["Metric"] == metric}


def microseconds(cell):
    return {name: row["Median"] / 1e3 for name, row in rows(cell).items()}


def best(cell):
    return [name for name, row in rows(cell).items() if row["Best"]]


def test_a_graph_at_a_late_point_puts_the_whole_sweep_on_one_timer(nb):
    nb.run(
        "cudaGraphExec_t ten = capture([] { for (int i = 0; i < 10; i++) wait_us<<<1, 1, 0, a>>>(5); });"
    )
    cell = nb.run(
        BENCH
        + """graph=false,true --cache warm
NSPY_RANGE("r") { if (graph) cudaGraphLaunch(ten, a); else for (int i = 0; i < 10; i++) wait_us<<<1, 1, 0, a>>>(5); }"""
    )
    plain, graph = [row for row in cell.table("bench") if row["Metric"] == TIME]
    assert (plain["Timer"], graph["Timer"], plain["NumRuns"]) == ("concurrent", "concurrent", 5)
    assert plain["Median"] == pytest.approx(graph["Median"], rel=0.1)


def test_kernels_that_must_run_together_do(nb):
    nb.run("""__global__ void consume(volatile int *flag, int *saw) { for (long t = now(); !*flag && now() - t < 5e7;) {} *saw = *flag; }
__global__ void produce(volatile int *flag) { *flag = 1; }""")
    cell = nb.run(
        BENCH
        + """
int *flag = nspy_alloc(int, 1), *saw = nspy_alloc(int, 1), one = 1;
cudaFuncAttributes loaded; cudaFuncGetAttributes(&loaded, produce);
NSPY_RANGE("pair") { consume<<<1, 1, 0, a>>>(flag, saw); produce<<<1, 1, 0, b>>>(flag); }
nspy_expect(saw, &one, 1);"""
    )
    assert rows(cell)["pair"]["Check"] == "ok"


def test_conditional_nodes_and_launches_from_the_device_count(nb):
    nb.run("""__global__ void body(cudaGraphConditionalHandle again, int *count) { spin(100); cudaGraphSetConditional(again, ++*count % 3); }
__global__ void parent() { wait_us<<<1, 1, 0, cudaStreamFireAndForget>>>(300); }
__global__ void launcher(cudaGraphExec_t child) { cudaGraphLaunch(child, cudaStreamGraphTailLaunch); }
int *count = nspy_alloc(int, 1);
cudaGraphExec_t loop, child = capture([] { wait_us<<<1, 1, 0, a>>>(300); }, cudaGraphInstantiateFlagDeviceLaunch);
cudaGraphExec_t outer = capture([&] { launcher<<<1, 1, 0, a>>>(child); }, cudaGraphInstantiateFlagDeviceLaunch);
{
    cudaGraph_t graph; cudaGraphCreate(&graph, 0);
    cudaGraphNodeParams node = {cudaGraphNodeTypeConditional};
    cudaGraphConditionalHandleCreate(&node.conditional.handle, graph, 1, cudaGraphCondAssignDefault);
    node.conditional.type = cudaGraphCondTypeWhile, node.conditional.size = 1;
    cudaGraphNode_t added;
#if CUDART_VERSION >= 13000
    cudaGraphAddNode(&added, graph, 0, 0, 0, &node);
#else
    cudaGraphAddNode(&added, graph, 0, 0, &node);
#endif
    cudaStreamBeginCaptureToGraph(a, node.conditional.phGraph_out[0], 0, 0, 0, cudaStreamCaptureModeGlobal);
    body<<<1, 1, 0, a>>>(node.conditional.handle, count);
    cudaStreamEndCapture(a, 0); cudaGraphInstantiate(&loop, graph, 0);
}""")
    cell = nb.run(
        BENCH
        + """
NSPY_RANGE("loop") cudaGraphLaunch(loop, a);
NSPY_RANGE("both") { NSPY_RANGE("1") cudaGraphLaunch(loop, a); NSPY_RANGE("2") cudaGraphLaunch(loop, a); }
NSPY_RANGE("device graph") cudaGraphLaunch(outer, a);
NSPY_RANGE("child") parent<<<1, 1>>>();"""
    )
    expected = dict.fromkeys(["loop", "both/1", "both/2", "device graph", "child"], 310)
    assert microseconds(cell) == pytest.approx({**expected, "both": 610}, rel=0.1)
    assert "warning" not in cell.stderr
    cell = nb.run(BENCH + '\nNSPY_RANGE("child") parent<<<1, 1>>>();')
    assert microseconds(cell) == pytest.approx({"child": 310}, rel=0.1)


def test_prefetches_count_and_persisting_lines_are_flushed(nb):
    nb.run("""__global__ void chase(const int *next, int *out) {
    int at = 0;
    for (int i = 0; i < 1000; i++) at += 1024 + __ldcg(next + at);
    *out = at;
}
int *next = nspy_alloc(int, 1024 * 1001), *out = nspy_alloc(int, 1), *managed;
cudaMallocManaged(&managed, 16 << 20);
cudaDeviceProp gpu; cudaGetDeviceProperties(&gpu, 0);
if (gpu.persistingL2CacheMaxSize) {
    cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, gpu.persistingL2CacheMaxSize);
    cudaStreamAttrValue window = {};
    window.accessPolicyWindow = {next, 4096 * 1001, 1, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
    cudaStreamSetAttribute(b, cudaStreamAttributeAccessPolicyWindow, &window);
}""")
    cell = nb.run(
        BENCH
        + """
NSPY_RANGE("persisting") chase<<<1, 1, 0, b>>>(next, out);
cudaDeviceSynchronize(); cudaCtxResetPersistingL2Cache();
NSPY_RANGE("plain") chase<<<1, 1, 0, a>>>(next, out);
NSPY_RANGE("marks them") chase<<<1, 1, 0, b>>>(next, out);
cudaDeviceSynchronize(); memset(managed, 0, 16 << 20);
#if CUDART_VERSION >= 13000
NSPY_RANGE("prefetch") cudaMemPrefetchAsync(managed, 16 << 20, {cudaMemLocationTypeDevice, 0}, 0, a);
#else
NSPY_RANGE("prefetch") cudaMemPrefetchAsync(managed, 16 << 20, 0, a);
#endif"""
    )
    times = microseconds(cell)
    assert times["persisting"] == pytest.approx(times["plain"], rel=0.15) and times["prefetch"] > 30


def test_a_persisting_read_is_cold_and_a_large_set_aside_is_told(nb):
    nb.run("""__global__ void read_all(const float4 *x, long n, float *out) {
    float sum = 0;
    for (long i = blockIdx.x * 256l + threadIdx.x; i < n; i += gridDim.x * 256l) sum += x[i].x + x[i].w;
    if (sum == 12345) *out = sum;
}
cudaDeviceProp gpu; cudaGetDeviceProperties(&gpu, 0);
size_t bytes = gpu.l2CacheSize / 3 / 4096 * 4096;
float *x = nspy_randn(bytes / 4), *y = nspy_randn(bytes / 4);""")
    if nb.run("gpu.persistingL2CacheMaxSize").value == "0":
        pytest.skip("this GPU has no persisting lines")
    nb.run("""cudaStreamAttrValue window = {};
window.accessPolicyWindow = {y, bytes, 1, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
cudaStreamSetAttribute(b, cudaStreamAttributeAccessPolicyWindow, &window);""")
    ranges = """
NSPY_RANGE("plain") read_all<<<1056, 256, 0, a>>>((float4 *)x, bytes / 16, x);
NSPY_RANGE("persisting") read_all<<<1056, 256, 0, b>>>((float4 *)y, bytes / 16, x);"""
    bench = "%%bench --plot none --runs 100 "
    by_default = nb.run(bench + ranges)
    nb.run("cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, gpu.persistingL2CacheMaxSize);")
    large, warm = nb.run(bench + ranges), nb.run(bench + "--cache warm" + ranges)
    nb.run("cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 0);")
    none = nb.run(bench + ranges)
    cells = [by_default, large, warm, none]
    assert [cell.stderr.count("set aside for persisting") for cell in cells] == [0, 1, 0, 0]
    cold = pytest.approx(microseconds(none)["plain"], rel=0.03)
    assert microseconds(by_default) == {"plain": cold, "persisting": cold}
    assert microseconds(large)["persisting"] == cold != microseconds(warm)["persisting"]


def test_another_clock_is_shown_when_it_ranks_otherwise(nb):
    cell = nb.run(
        BENCH
        + """
NSPY_RANGE("one stream") wait_us<<<1, 1, 0, a>>>(900);
NSPY_RANGE("two streams") { wait_us<<<1, 1, 0, a>>>(500); wait_us<<<1, 1, 0, b>>>(500); }"""
    )
    assert best(cell) == ["two streams"] and rows(cell, "gpu_span") and "otherwise" in cell.stderr
    cell = nb.run(
        BENCH
        + """
NSPY_RANGE("on the GPU") wait_us<<<1, 1>>>(200);
NSPY_RANGE("on the host") { wait_us<<<1, 1>>>(50); usleep(1000); }
NSPY_RANGE("in a thread") wait_us<<<1, 1>>>(5);
std::thread([] { wait_us<<<1, 1>>>(500); }).join();"""
    )
    assert best(cell) == ["on the GPU"] and rows(cell, "host_time")
    assert "far longer on the host" in cell.stderr and "another thread" in cell.stderr
    cell = nb.run(
        BENCH
        + """--metrics gpu_span
float *x = nspy_randn(1 << 24);
NSPY_RANGE("checks") { wait_us<<<1, 1>>>(100); nspy_expect_keep(x, x, 1 << 24); wait_us<<<1, 1>>>(100); }"""
    )
    assert rows(cell, "gpu_span")["checks"]["Median"] == pytest.approx(202e3, rel=0.05)


def test_a_dependent_launch_overlaps(nb):
    nb.run("""__global__ void early() {
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    spin(300);
}
cudaDeviceProp gpu; cudaGetDeviceProperties(&gpu, 0);""")
    if int(nb.run("gpu.major").value) < 9:
        pytest.skip("dependent launch needs compute capability 9")
    cell = nb.run(
        BENCH
        + """
cudaLaunchAttribute allowed = {cudaLaunchAttributeProgrammaticStreamSerialization};
allowed.val.programmaticStreamSerializationAllowed = 1;
cudaLaunchConfig_t config = {1, 1, 0, a, &allowed, 1};
NSPY_RANGE("plain") for (int i = 0; i < 2; i++) early<<<1, 1, 0, a>>>();
NSPY_RANGE("dependent") for (int i = 0; i < 2; i++) cudaLaunchKernelEx(&config, early);"""
    )
    assert best(cell) == ["dependent"] and rows(cell, "gpu_span")


def test_impossible_rates_and_used_up_inputs_are_warned_of(nb):
    nb.run("""__global__ void settle(int *left) { spin(*left); *left = 1; }
int *left = nspy_rand(int, 1, 500, 600);""")
    cell = nb.run(
        BENCH + '\nnspy_bytes(1e9); nspy_flops(1e12);\nNSPY_RANGE("r") settle<<<1, 1>>>(left);'
    )
    assert all(
        text in cell.stderr for text in ("impossible", "TFLOP/s, above", "uses up its input")
    )
    assert (
        "unstable"
        in nb.run(BENCH + "\nwait_us<<<1, 1>>>(nspy_run_index() % 2 ? 300 : 100);").stderr
    )
    assert nb.run("%%bench --plot none --quiet\nwait_us<<<1, 1>>>(1);").stderr == ""


def test_a_range_that_tunes_itself_at_first_is_not_warned_of(nb):
    nb.run("cudaEvent_t mark;\ncudaEventCreate(&mark);\nfloat ms;\nbool is_tuned = false;")
    cell = nb.run(f"""{BENCH}
NSPY_RANGE("r") {{
    for (int i = 0; !is_tuned && i < 20; i++) {{
        wait_us<<<1, 1>>>(50);
        cudaEventRecord(mark), cudaEventSynchronize(mark), cudaEventElapsedTime(&ms, mark, mark);
    }}
    is_tuned = true;
    wait_us<<<1, 1>>>(50);
}}""")
    assert "first run" not in cell.stderr


def test_an_endless_kernel_costs_its_point(nb):
    body = '\nputs(mode == 1 ? "going" : "");\nNSPY_RANGE("r") wait_us<<<1, 1, 0, a>>>(mode == 1 ? 1e9 : 10);'
    cell = nb.run(BENCH + "mode=0,1,2 --timeout 0.5" + body)
    assert [row["NumRuns"] for row in cell.table("bench")] == [5, 0, 5]
    assert '"r" failed at mode=1: timed out' in cell.stderr and "wait_us" in cell.stderr
    request = nb.start(BENCH + "mode=0,2,1" + body, until="going")
    nb.manager.interrupt_kernel()
    cell = nb.wait(request)
    assert "running mode=1" in cell.error and [row["mode"] for row in cell.table("bench")] == [0, 2]


def test_a_refused_launch_is_not_a_lost_record(nb):
    cell = nb.attempt("""__global__ void __launch_bounds__(64) narrow() {}
__global__ void __maxnreg__(200) fat(float *p) {
    float r[150];
    for (int i = 0; i < 150; i++) r[i] = p[i + threadIdx.x];
    for (int k = 0; k < p[0]; k++)
        for (int i = 0; i < 150; i++) r[i] = r[i] * r[(i + 1) % 150] + 1;
    for (int i = 0; i < 150; i++) p[i + threadIdx.x] = r[i];
}
narrow<<<1, 128>>>();
fat<<<1, 1024>>>(nspy_zeros(2048));""")
    assert cell.error.startswith("CudaError") and "no record" not in cell.stderr
