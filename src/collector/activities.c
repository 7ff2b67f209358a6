#include "collector/collector.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Later versions of these records only add fields at the end. */
typedef CUpti_ActivityKernel9 kernel_activity;
typedef CUpti_ActivityMemcpy5 copy_activity;
typedef CUpti_ActivityMemcpyPtoP4 peer_activity;
typedef CUpti_ActivityMemset4 memset_activity;
typedef CUpti_ActivityUnifiedMemoryCounter2 migration_activity;

enum { BUFFER_BYTES = 1 << 20, BATCH = 256 };

static atomic_uint_fast64_t dropped;
/* The durations of the start marks seen, for activities_calibrate(). */
static atomic_uint_fast64_t marks_ns;
static atomic_bool watches_migration;
/* CUPTI's clock less ours. */
static uint64_t clock_offset;
static CUpti_ActivityKind timer = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

#define COMMON_FIELDS(source, activity)                                       \
    .kind = (activity), .start_ns = (source)->start, .end_ns = (source)->end, \
    .device = (source)->deviceId, .stream = (source)->streamId

#define TRANSFER(source, activity, way)                                                \
    owned((activity_record){COMMON_FIELDS(source, activity), .bytes = (source)->bytes, \
                            .name = (way)},                                            \
          (source)->correlationId, NULL)

static activity_record owned(activity_record record, uint32_t correlation, const char *kernel)
{
    owner caller = correlation ? ledger_owner(correlation) : hidden_owner(record.start_ns);
    if (caller.bracket)
        hidden_record(caller.bracket, &record, kernel);
    record.range = caller.range;
    record.part = caller.part;
    record.launched_ns = caller.launched_ns;
    return record;
}

static uint32_t direction_of(const copy_activity *copy)
{
    bool pageable = copy->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                    copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    switch (copy->copyKind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return TO_DEVICE | (pageable ? FROM_PAGEABLE : 0);
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return TO_HOST | (pageable ? FROM_PAGEABLE : 0);
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return WITHIN_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return BETWEEN_DEVICES;
    default:
        return WITHIN_DEVICE;
    }
}

/* No call asks for a migration, so it belongs to the whole run. */
static activity_record convert_migration(const migration_activity *pages)
{
    bool inwards =
        pages->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
    return (activity_record){pages->start,
                             pages->end,
                             pages->value,
                             .kind = ACTIVITY_MIGRATION,
                             .name = inwards ? TO_DEVICE : TO_HOST,
                             .range = run.flags & RUN_TRACE ? 0 : RANGE_UNMEASURED,
                             .device = inwards ? pages->dstId : pages->srcId};
}

static bool is_complete(const activity_record *record)
{
    return record->start_ns && record->end_ns >= record->start_ns;
}

static activity_record convert_kernel(const kernel_activity *kernel)
{
    activity_record record = {
        COMMON_FIELDS(kernel, ACTIVITY_KERNEL),
        .registers = kernel->registersPerThread,
        .shape = {{(uint32_t)kernel->gridX, (uint32_t)kernel->gridY, (uint32_t)kernel->gridZ},
                  {(uint32_t)kernel->blockX, (uint32_t)kernel->blockY, (uint32_t)kernel->blockZ},
                  (uint32_t)(kernel->staticSharedMemory + kernel->dynamicSharedMemory)},
    };
    const char *name = kernel->name ? kernel->name : "";
    record = owned(record, kernel->correlationId, name);
    bool is_start_mark = !strcmp(name, MARK_START_KERNEL);
    marks_ns += is_start_mark ? record.end_ns - record.start_ns : 0;
    /* While the counters are on, these records read 0 ns. They are never on for a graph. */
    if ((counters_were_used() && (!kernel->graphId || run.kind == RUN_SWEEP)) || is_start_mark ||
        !strcmp(name, MARK_END_KERNEL))
        record.range = RANGE_UNMEASURED;
    if (record.range == RANGE_UNMEASURED)
        return record;
    record.name = ledger_name(kernel->name);
    if (is_complete(&record) && !kernel->graphId)
        ledger_finished(kernel->correlationId);
    return record;
}

static activity_record convert(const CUpti_Activity *source)
{
    switch (source->kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return convert_kernel((const kernel_activity *)source);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return TRANSFER((const copy_activity *)source, ACTIVITY_COPY,
                        direction_of((const copy_activity *)source));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return TRANSFER((const peer_activity *)source, ACTIVITY_COPY, BETWEEN_DEVICES);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return TRANSFER((const memset_activity *)source, ACTIVITY_MEMSET, WITHIN_DEVICE);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return convert_migration((const migration_activity *)source);
    default:
        return (activity_record){.range = RANGE_UNMEASURED};
    }
}

/* Takes the buffer. */
static void send_records(uint8_t *buffer, size_t used)
{
    activity_record batch[BATCH];
    size_t count = 0;
    CUpti_Activity *source = NULL;
    while (cuptiActivityGetNextRecord(buffer, used, &source) == CUPTI_SUCCESS) {
        batch[count] = convert(source);
        if (batch[count].range == RANGE_UNMEASURED)
            continue;
        if (!is_complete(&batch[count])) {
            dropped++;
            continue;
        }
        batch[count].start_ns -= clock_offset;
        batch[count].end_ns -= clock_offset;
        if (++count == BATCH) {
            host.send(RECORD_ACTIVITIES, batch, sizeof batch, NULL, 0);
            count = 0;
        }
    }
    if (count)
        host.send(RECORD_ACTIVITIES, batch, count * sizeof *batch, NULL, 0);
    free(buffer);
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    (void)size;
    if (!unsubscribed_holds(buffer, used))
        send_records(buffer, used);
    size_t lost = 0;
    if (cuptiActivityGetNumDroppedRecords(context, stream, &lost) == CUPTI_SUCCESS)
        dropped += lost;
}

uint64_t CUPTIAPI activities_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static CUptiResult for_each_kind(CUptiResult(CUPTIAPI *change)(CUpti_ActivityKind))
{
    const CUpti_ActivityKind kinds[] = {timer, CUPTI_ACTIVITY_KIND_MEMCPY,
                                        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
    CUptiResult result = CUPTI_SUCCESS;
    for (size_t i = 0; result == CUPTI_SUCCESS && i < sizeof kinds / sizeof *kinds; i++)
        result = change(kinds[i]);
    return result;
}

CUptiResult activities_start(bool is_guest)
{
    /* torch.profiler leaves CUPTI counting the processor's cycles, which would read as nanoseconds.
     * This is CUPTI's usual clock, which is what the next tool will expect. */
    CUptiResult result =
        is_guest ? cuptiActivityRegisterTimestampCallback(activities_now_ns) : CUPTI_SUCCESS;
    if (result == CUPTI_SUCCESS)
        result = cuptiActivityRegisterCallbacks(lend_buffer, take_buffer);
    return result == CUPTI_SUCCESS ? for_each_kind(cuptiActivityEnable) : result;
}

void activities_pause(bool paused)
{
    for_each_kind(paused ? cuptiActivityDisable : cuptiActivityEnable);
}

void activities_stop(void)
{
    for_each_kind(cuptiActivityDisable);
    activities_flush();
    ledger_close(false);
}

CUptiResult activities_use_timer(bool serial)
{
    CUpti_ActivityKind wanted =
        serial ? CUPTI_ACTIVITY_KIND_KERNEL : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    if (wanted == timer)
        return CUPTI_SUCCESS;
    cuptiActivityDisable(timer);
    CUptiResult result = cuptiActivityEnable(wanted);
    if (result == CUPTI_SUCCESS)
        timer = wanted;
    else
        cuptiActivityEnable(timer);
    return result;
}

CUptiResult activities_begin(void)
{
    uint64_t theirs = 0;
    if ((run.flags & RUN_TRACE) && cuptiGetTimestamp(&theirs) == CUPTI_SUCCESS &&
        cuptiGetTimestamp(&theirs) == CUPTI_SUCCESS) /* the first call is slow */
        clock_offset = theirs - now_ns();
    return activities_use_timer(run.flags & RUN_SERIAL_TIMER);
}

void activities_watch_migration(void)
{
    CUpti_ActivityUnifiedMemoryCounterConfig ways[] = {
        {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
         CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, 0, 1},
        {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
         CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH, 0, 1}};
    if (!atomic_exchange(&watches_migration, true) &&
        TRY(FACILITY_MIGRATION, cuptiActivityConfigureUnifiedMemoryCounter, ways, 2))
        TRY(FACILITY_MIGRATION, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

uint64_t activities_flush(void)
{
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (atomic_exchange(&watches_migration, false)) {
        cuptiActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
        cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    }
    unsubscribed_release(send_records);
    hidden_flush(clock_offset);
    return atomic_exchange(&dropped, 0);
}

/* The serial timer lets the GPU run dry around each kernel, so its records come to more than the
 * same launches take back to back. Another process can only lengthen either, so the least counts.
 */
void activities_calibrate(void)
{
    enum { PLAIN_LAUNCHES = 100, RECORDED_LAUNCHES = 20, TRIES = 4 };
    double plain_ns = INFINITY, recorded_ns = INFINITY;
    cuptiActivityDisable(timer);
    for (int i = 0; i < TRIES; i++) {
        double ns = host.time_marks(PLAIN_LAUNCHES) / PLAIN_LAUNCHES;
        plain_ns = ns < plain_ns ? ns : plain_ns;
    }
    cuptiActivityEnable(timer);
    for (int i = 0; i < TRIES; i++) {
        marks_ns = 0;
        for (int k = 0; k < RECORDED_LAUNCHES; k++)
            host.mark(NULL, false);
        host.synchronise();
        activities_flush();
        double ns = (double)marks_ns / RECORDED_LAUNCHES;
        recorded_ns = ns < recorded_ns ? ns : recorded_ns;
    }
    ledger_close(false);
    note_record note = {NOTE_LAUNCH_EXCESS,
                        .amount = recorded_ns > plain_ns ? recorded_ns - plain_ns : 0};
    host.send(RECORD_NOTE, &note, sizeof note, NULL, 0);
}
