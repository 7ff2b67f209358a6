#include "runner/runner.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "record/collector.h"
#include "runner/device.h"

enum { MAX_FAILURES = 32 };

static const collector *opened, *started;
static const char *cupti_file, *collector_file;
static char problem[512];
static bool is_guest, is_resting;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static failure_record failures[MAX_FAILURES];
static size_t failure_count;
static atomic_bool has_named_suspects;

/* Launches go through a stub that all callers of a kernel share, so compare the whole trace. */
static bool is_new(const failure_record *failure)
{
    pthread_mutex_lock(&lock);
    /* The second half of the room is kept for launches, which matter more. */
    bool fresh = failure_count < (failure->is_launch ? MAX_FAILURES : MAX_FAILURES / 2);
    for (size_t i = 0; fresh && i < failure_count; i++)
        fresh = failures[i].error != failure->error ||
                memcmp(&failures[i].where, &failure->where, sizeof failure->where) != 0;
    if (fresh)
        failures[failure_count++] = *failure;
    pthread_mutex_unlock(&lock);
    return fresh;
}

static void call_failed(failure_record *failure, const char *function, const char *kernel)
{
    /* The helpers report their own failures, and libraries probe with calls that may fail. */
    failure->range = ranges_current();
    if (failure->range == RANGE_UNMEASURED && !ranges_in_setup())
        return;
    bool from_cell = modules_trace(&failure->where, NULL);
    if ((!from_cell && !failure->is_launch) || !is_new(failure))
        return;
    /* CUDA 12 does not name a kernel whose launch never reached the driver. */
    kernel = kernel ? kernel : symbols_kernel_name((const void *)(uintptr_t)failure->function);
    bool is_runtime = strstr(function, "cuda");
    const char *strings[] = {
        function, kernel,
        is_runtime ? device_error_name(failure->error) : device_driver_error_name(failure->error),
        is_runtime ? device_error_text(failure->error) : device_driver_error_text(failure->error)};
    report_strings(RECORD_FAILURE, failure, sizeof *failure, LENGTH(strings), strings);
}

static char *demangle(const char *symbol)
{
    static void *library;
    library = library ? library : dlopen("libstdc++.so.6", RTLD_NOW);
    char *(*convert)(const char *, char *, size_t *, int *) =
        library ? dlsym(library, "__cxa_demangle") : NULL;
    return convert ? convert(symbol, NULL, NULL, &(int){0}) : NULL;
}

static const char *open_collector(void)
{
    static const collector_host host = {
        report,           ranges_current,     call_failed,
        ranges_at,        ranges_pause_clock, device_synchronise,
        device_describe,  demangle,           ranges_current_part,
        ranges_launching, inputs_written,     timing_mark,
        timing_marks,     timing_empty_l2,    device_driver_function};
    if (opened)
        return NULL;
    if (!*cupti_file)
        return "the CUDA toolkit has no libcupti";
    if (!*collector_file)
        return "nspy was not built with CUPTI for this major version of CUDA";
    /* Lazily, as an older CUPTI lacks the functions for counters. */
    void *library = dlopen(cupti_file, RTLD_NOW | RTLD_GLOBAL);
    library = library ? dlopen(collector_file, RTLD_LAZY) : NULL;
    collector_open_function *entry = library ? dlsym(library, COLLECTOR_OPEN) : NULL;
    opened = entry ? entry(&host) : NULL;
    const char *reason = opened ? NULL : dlerror();
    return opened || reason ? reason : "the collector did not load";
}

void profiler_start(const char *cupti_path, const char *collector_path)
{
    cupti_file = cupti_path;
    collector_file = collector_path;
    const char *reason = device_has_driver() ? open_collector() : "there is no NVIDIA driver";
    reason = reason ? reason : opened->start(false);
    started = reason ? NULL : opened;
    snprintf(problem, sizeof problem, "%s", reason ? reason : "");
}

void profiler_offer(const char *cupti_path, const char *collector_path, bool as_guest)
{
    cupti_file = or_die(strdup(cupti_path));
    collector_file = or_die(strdup(collector_path));
    is_guest = as_guest;
    is_resting = true;
    const char *reason = device_has_driver() ? open_collector() : "there is no NVIDIA driver";
    snprintf(problem, sizeof problem, "%s", reason ? reason : "");
}

void profiler_rest(void)
{
    if (started)
        started->stop();
    is_resting |= started != NULL;
    started = NULL;
}

void profiler_forget_names(void)
{
    if (opened)
        opened->forget_names();
}

void profiler_owner_changed(void)
{
    if (started && is_guest)
        started->owner_changed();
}

const char *profiler_problem(void) { return problem; }

bool profiler_capturing(void) { return started && started->capturing(); }

void profiler_interrupted(void)
{
    if (started && !atomic_exchange(&has_named_suspects, true))
        started->name_suspects(report_from_signal);
}

void profiler_catalogue(const char *device)
{
    const char *reason = open_collector();
    if (reason)
        report_strings(RECORD_CATALOGUE, NULL, 0, 1, &reason);
    else
        opened->catalogue(device);
}

void profiler_select(const frame *request)
{
    if (started || (is_resting && opened))
        opened->select(request);
}

void profiler_range_closed(uint32_t range)
{
    if (started && (run.flags & RUN_COUNT_RANGES))
        started->range_closed(range);
}

void profiler_release(void)
{
    if (started)
        started->release();
}

void profiler_begin(void)
{
    failure_count = 0;
    has_named_suspects = false;
    const char *refusal = NULL;
    if (run.flags & RUN_UNTRACED) {
        profiler_rest();
    } else if (is_resting && opened && (run.flags & RUN_HAS_GPU)) {
        refusal = opened->start(is_guest);
        started = refusal ? NULL : opened;
        is_resting = !started;
        /* An ordinary cell runs all the same, and is told that it was not profiled. */
        refusal = is_guest || run.kind == RUN_SWEEP ? refusal : NULL;
    }
    refusal = started ? started->begin(&run) : refusal;
    if (refusal)
        run_report(STOP_CUDA, 0, refusal, NULL);
}

/* CUDA may not be called from CUPTI's callback, so a failed launch is looked into afterwards. */
static void report_limits(uint64_t function)
{
    /* The struct grows from one toolkit to the next. */
    union {
        struct cudaFuncAttributes known;
        char room[1024];
    } attributes;
    if (runtime.cudaFuncGetAttributes(&attributes.known, (void *)(uintptr_t)function))
        return;
    limits_record limits = {
        function, attributes.known.numRegs, (int32_t)attributes.known.sharedSizeBytes,
        attributes.known.maxThreadsPerBlock, attributes.known.maxDynamicSharedSizeBytes};
    report(RECORD_LIMITS, &limits, sizeof limits, NULL, 0);
}

/* Without the collector, the last error is all that is known of failed calls. */
static void report_last_error(void)
{
    failure_record failure = {.error = (int32_t)runtime.cudaGetLastError(), .is_launch = 1};
    const char *strings[] = {"a CUDA call or launch", NULL, device_error_name(failure.error),
                             device_error_text(failure.error)};
    if (failure.error && failure.error != cudaErrorNotReady)
        report_strings(RECORD_FAILURE, &failure, sizeof failure, LENGTH(strings), strings);
}

void profiler_end(done_record *done)
{
    done->profiled = started || !device_in_use();
    if (!done->profiled && !done->cuda_error)
        report_last_error();
    if (!started)
        return;
    for (size_t i = 0; !done->cuda_error && i < failure_count; i++)
        if (failures[i].function)
            report_limits(failures[i].function);
    started->end(done);
    timing_end_replays();
}
