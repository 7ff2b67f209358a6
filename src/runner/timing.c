#include "runner/runner.h"

#include <math.h>

#include "runner/device.h"
#include "runner/kernels.h"

static void *flush_buffer;
/* A replay's is the driver's own, as the cell's call to the runtime is still under way. */
static CUdeviceptr replay_buffer;
static uint64_t replay_buffer_id;
static bool has_launched;

static size_t l2_bytes(void)
{
    int bytes = 0;
    driver.cuDeviceGetAttribute(&bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device_current());
    return bytes > 0 ? (size_t)bytes : 1 << 20;
}

/* The replacement policy is not documented, so this leaves a margin. */
static size_t flush_bytes(void) { return 4 * l2_bytes(); }

/* The driver sets aside 3/16 of L2 by itself, so only a larger share is the user's doing. */
static void note_set_aside(void)
{
    size_t bytes = 0;
    if (!driver.cuCtxGetLimit(&bytes, CU_LIMIT_PERSISTING_L2_CACHE_SIZE) && bytes > l2_bytes() / 4)
        report_note((note_record){NOTE_SET_ASIDE, .amount = (double)bytes});
}

static CUresult sweep_buffer(void *buffer, own_kernel with, size_t bytes_per_thread)
{
    size_t threads = flush_bytes() / bytes_per_thread;
    return kernels_launch(with, threads, NULL, (void *[]){&buffer, &threads});
}

/* `discards` also lets go of the lines that were read. That brings times nearer to ncu's, but
 * DRAM's bytes agree better without it. */
static CUresult flush_with(void *buffer, bool discards)
{
    /* No amount of reading evicts a persisting line. A GPU that has none refuses this. */
    driver.cuCtxResetPersistingL2Cache();
    CUresult result = sweep_buffer(buffer, KERNEL_READ_THROUGH, 16);
    result = result || !discards ? result : sweep_buffer(buffer, KERNEL_DISCARD, 128);
    return result ? result : driver.cuCtxSynchronize();
}

static void flush_l2(void)
{
    device_require(runtime.cudaDeviceSynchronize(), "the work before the range");
    if (!flush_buffer) {
        device_require(arrays_allocate(&flush_buffer, flush_bytes()),
                       "allocating the buffer that flushes L2");
        device_require(runtime.cudaMemset(flush_buffer, 0, flush_bytes()), "flushing L2");
    }
    device_require_driver(flush_with(flush_buffer, true), "flushing L2");
    note_set_aside();
}

void timing_end_replays(void)
{
    /* The cell may have reset the device. */
    if (replay_buffer && device_allocation_id((void *)replay_buffer) == replay_buffer_id)
        driver.cuMemFree(replay_buffer);
    replay_buffer = 0;
}

bool timing_empty_l2(void)
{
    if (!device_can_launch() || !device_synchronise())
        return false;
    if (!replay_buffer || device_allocation_id((void *)replay_buffer) != replay_buffer_id ||
        device_locate((void *)replay_buffer, &(size_t){0}) != device_current()) {
        timing_end_replays();
        if (driver.cuMemAlloc(&replay_buffer, flush_bytes()))
            return false;
        replay_buffer_id = device_allocation_id((void *)replay_buffer);
        driver.cuMemsetD8(replay_buffer, 0, flush_bytes());
    }
    return flush_with((void *)replay_buffer, false) == CUDA_SUCCESS;
}

void timing_start_records(void)
{
    if (device_can_launch() && !profiler_capturing() && timing_mark(NULL, false))
        device_synchronise();
}

void timing_begin(void) { has_launched = false; }

void timing_prepare(void)
{
    if (run.kind != RUN_SWEEP)
        return;
    unmeasured_begin();
    if (device_in_use() && !profiler_capturing()) {
        /* CUPTI stalls a run's first launch while it sets up a buffer. Let that be one of ours. */
        if (run.flags & RUN_COLD)
            flush_l2();
        else if (!has_launched)
            timing_mark(NULL, false);
        has_launched = true;
    }
    unmeasured_end();
}

void timing_release(void)
{
    if (flush_buffer)
        runtime.cudaFree(flush_buffer);
    flush_buffer = NULL;
}

bool timing_mark(void *stream, bool is_end)
{
    return !kernels_launch(is_end ? KERNEL_MARK_END : KERNEL_MARK_START, 1, stream, NULL);
}

double timing_marks(int count)
{
    /* Some 20 µs, which is longer than the host takes over a launch. */
    long long cycles = 40000LL * count;
    cudaEvent_t start = NULL, end = NULL;
    float ms = NAN;
    bool ok = !runtime.cudaEventCreate(&start) && !runtime.cudaEventCreate(&end) &&
              !kernels_launch(KERNEL_HOLD, 1, NULL, (void *[]){&cycles}) &&
              !runtime.cudaEventRecord(start, NULL);
    for (int i = 0; ok && i < count; i++)
        ok = timing_mark(NULL, false);
    if (ok && !runtime.cudaEventRecord(end, NULL) && !runtime.cudaDeviceSynchronize())
        runtime.cudaEventElapsedTime(&ms, start, end);
    runtime.cudaEventDestroy(start);
    runtime.cudaEventDestroy(end);
    return ms * 1e6;
}
