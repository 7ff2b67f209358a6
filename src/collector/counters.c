/* Hardware counters, by CUPTI's range profiler. The GPU has too few counters for most sets of
 * metrics, so the work is run several times, and each run, or pass, collects some of them. */
#include "collector/collector.h"

#ifdef HAVE_RANGE_PROFILER
#include <cupti_range_profiler.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(function, type, ...)   \
    TRY(FACILITY_COUNTERS, function, \
        &PARAMS(CUpti_RangeProfiler_##type##_Params, session.profiler, __VA_ARGS__))

enum { MOST_STRETCHES = 256 };

/* Who makes the passes. */
typedef enum mode {
    BY_CUPTI,  /* it replays a kernel and restores memory, which leaves written lines in L2 */
    BY_REPLAY, /* replay.c does that, and L2 is emptied before each pass */
    BY_RANGE,  /* nspy runs the body once for each pass */
} mode;

static bool was_used;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    CUcontext context;
    CUpti_RangeProfiler_Object *profiler;
    const metric_plan *plan;
    mode mode;
    uint8_t *data;
    size_t data_size;
    uint8_t *blank; /* `data` as it began. Set, in place of `profiler`, for older_session.c */
    /* Under RUN_COUNT_RANGES. Work that is not a range's own splits the range into stretches. */
    bool is_started, is_pushed;
    uint32_t stretches[MOST_STRETCHES], stretch_count;
} session;

static bool is_on(void) { return session.profiler || session.blank; }

void counters_begin(void) { was_used = is_on(); }

bool counters_were_used(void) { return was_used; }

static void disable_profiler(void)
{
    if (session.profiler)
        cuptiRangeProfilerDisable(&PARAMS(CUpti_RangeProfiler_Disable_Params, session.profiler));
    session.profiler = NULL;
}

void counters_release(CUcontext context)
{
    if (!is_on() || (context && context != session.context))
        return;
    older_session_end(session.context);
    disable_profiler();
    free(session.data);
    free(session.blank);
    session = (__typeof__(session)){0};
}

static bool clear_data(void)
{
    if (session.blank)
        return memcpy(session.data, session.blank, session.data_size);
    return CHECK(cuptiRangeProfilerCounterDataImageInitialize, CounterDataImage_Initialize,
                 session.data_size, session.data);
}

static bool configure(void)
{
    bool is_older = session.mode == BY_CUPTI && older_session_is_needed();
    uint32_t most = session.mode == BY_RANGE ? MOST_STRETCHES : is_older ? OLDER_SESSION_RANGES : 1;
    CUpti_RangeProfiler_GetCounterDataSize_Params size =
        PARAMS(CUpti_RangeProfiler_GetCounterDataSize_Params, session.profiler, session.plan->names,
               session.plan->count, most, .maxNumRangeTreeNodes = most);
    if (!TRY(FACILITY_COUNTERS, cuptiRangeProfilerGetCounterDataSize, &size))
        return false;
    session.data_size = size.counterDataSize;
    session.data = or_abort(calloc(1, session.data_size));
    if (!clear_data())
        return false;
    if (is_older) {
        session.blank =
            memcpy(or_abort(malloc(session.data_size)), session.data, session.data_size);
        disable_profiler();
        return true;
    }
    return CHECK(cuptiRangeProfilerSetConfig, SetConfig, session.plan->image_size,
                 session.plan->image, session.data_size, session.data,
                 session.mode == BY_RANGE ? CUPTI_UserRange : CUPTI_AutoRange,
                 session.mode == BY_CUPTI ? CUPTI_KernelReplay : CUPTI_UserReplay, most,
                 .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1);
}

/* NULL once the counters have been refused. */
static const metric_plan *plan_for(uint32_t device)
{
    return was_refused(FACILITY_COUNTERS) ? NULL : metrics_plan(device);
}

static bool reserve(CUcontext context, const metric_plan *plan, mode wanted)
{
    if (!plan || was_refused(FACILITY_COUNTERS))
        return false;
    if (is_on() && session.context == context && session.mode == wanted)
        return true;
    counters_release(NULL);
    CUpti_RangeProfiler_Enable_Params enabling =
        PARAMS(CUpti_RangeProfiler_Enable_Params, .ctx = context);
    if (!TRY(FACILITY_COUNTERS, cuptiRangeProfilerEnable, &enabling))
        return false;
    session = (__typeof__(session)){context, enabling.pRangeProfilerObject, plan, .mode = wanted};
    if (!configure())
        counters_release(NULL);
    return is_on();
}

static bool start(void)
{
    bool ok = CHECK(cuptiRangeProfilerStart, Start, );
    was_used |= ok;
    return ok;
}

/* Needs replay_begin(). Returns whether all passes were made. */
static bool make_passes(void)
{
    CUpti_RangeProfiler_Stop_Params stop =
        PARAMS(CUpti_RangeProfiler_Stop_Params, .pRangeProfilerObject = session.profiler);
    bool ok = true;
    for (size_t pass = 0; ok && !stop.isAllPassSubmitted && pass <= session.plan->passes; pass++) {
        if (!host.empty_l2() || !start())
            break;
        ok = replay_launch();
        /* A launch that fails is reported as that, when the cell makes it. */
        CUptiResult stopped = cuptiRangeProfilerStop(&stop);
        ok = ok && succeeds(FACILITY_COUNTERS, stopped, "cuptiRangeProfilerStop");
        ok = replay_undo() && ok;
    }
    return ok && stop.isAllPassSubmitted;
}

/* The number of ranges that were counted; 0 after a failure. */
static size_t decode(void)
{
    CUpti_RangeProfiler_GetCounterDataInfo_Params info =
        PARAMS(CUpti_RangeProfiler_GetCounterDataInfo_Params, session.data,
               .counterDataImageSize = session.data_size);
    return (session.blank ||
            CHECK(cuptiRangeProfilerDecodeData, DecodeData, .numOfRangeDropped = 0)) &&
                   TRY(FACILITY_COUNTERS, cuptiRangeProfilerGetCounterDataInfo, &info)
               ? info.numTotalRanges
               : 0;
}

/* On a machine that has just started, the first passes count some 12 MB too many DRAM writes. So
 * each process throws its first set away. It must be a whole set: CUPTI loses a pass if it is sent
 * back to the first one. */
static bool warm_up(void)
{
    static bool is_warm;
    is_warm = is_warm || (make_passes() && (decode(), clear_data()));
    return is_warm;
}

static bool begin_replay(const CUpti_CallbackData *call, const metric_plan *plan)
{
    /* The first flush allocates and loads what it needs, which the checkpoint must find there. */
    activities_pause(true);
    bool can_flush = host.empty_l2();
    activities_pause(false);
    return can_flush && reserve(call->context, plan, BY_REPLAY) && replay_begin(call);
}

bool counters_start(const CUpti_CallbackData *call, uint32_t device)
{
    const metric_plan *plan = plan_for(device);
    if (!plan)
        return false;
    /* With one pass nothing is restored, and the kernel finds L2 as its range left it. */
    bool has_passes = plan->passes > 1;
    bool is_cold = run.kind != RUN_SWEEP || (has_passes && (run.flags & RUN_COLD));
    if (is_cold && replay_is_possible() && begin_replay(call, plan)) {
        bool ok = warm_up() && make_passes();
        replay_end();
        if (!ok)
            counters_release(NULL);
        return ok;
    }
    if (reserve(call->context, plan, BY_CUPTI) &&
        (session.blank ? older_session_begin(call->context, plan, session.data, session.data_size)
                       : start())) {
        was_used = true;
        if (has_passes)
            host.send(RECORD_NOTE, &(note_record){.kind = NOTE_CUPTI_REPLAY}, sizeof(note_record),
                      NULL, 0);
        return true;
    }
    counters_release(NULL);
    return false;
}

static void send_count(const count_record *counted, size_t index, bool is_known)
{
    double *values = or_abort(calloc(session.plan->count, sizeof *values));
    is_known = is_known && metrics_evaluate(session.data, session.data_size, index, values);
    host.send(RECORD_COUNT, counted, sizeof *counted, values,
              is_known ? session.plan->count * sizeof *values : 0);
    free(values);
}

/* CUPTI 12 can report success and no range, under a driver that is newer than it. */
static void report_nothing_counted(void)
{
    static const char reason[] =
        "this CUPTI, of CUDA 12, counted no kernel, perhaps as the driver is much newer. Install "
        "nspy's `cuda` extra or point CUDA_HOME at CUDA 13, and restart the kernel";
    host.send(RECORD_REFUSAL, &(refusal_record){FACILITY_COUNTERS}, sizeof(refusal_record), reason,
              sizeof reason);
}

void counters_stop(const count_record *launch, bool launched)
{
    if (session.blank)
        host.synchronise();
    bool has_stopped = session.mode == BY_REPLAY ||
                       (session.blank ? older_session_end(session.context)
                                      : CHECK(cuptiRangeProfilerStop, Stop, .passIndex = 0));
    size_t count = has_stopped ? decode() : 0;
    if (CUDA_VERSION < 13000 && launched && !count && !was_refused(FACILITY_COUNTERS))
        report_nothing_counted();
    if (launched)
        send_count(launch, 0, count == 1);
    clear_data();
}

static void end_stretch(void)
{
    if (!session.is_pushed)
        return;
    host.synchronise();
    CHECK(cuptiRangeProfilerPopRange, PopRange, );
    session.is_pushed = false;
}

static void begin_stretch(CUcontext context, uint32_t range)
{
    count_record place = {0};
    char name[16];
    host.synchronise();
    host.describe(NULL, &place);
    if (!reserve(context, plan_for(place.device), BY_RANGE) ||
        !succeeds(FACILITY_COUNTERS,
                  session.stretch_count < MOST_STRETCHES ? CUPTI_SUCCESS
                                                         : CUPTI_ERROR_MAX_LIMIT_REACHED,
                  "a run of over 256 ranges"))
        return;
    session.is_started = session.is_started || start();
    snprintf(name, sizeof name, "%u", session.stretch_count);
    session.stretches[session.stretch_count++] = range;
    session.is_pushed = session.is_started && CHECK(cuptiRangeProfilerPushRange, PushRange, name);
}

void counters_before_work(CUcontext context)
{
    uint32_t range = host.range_at(host.current_range(), run.depth);
    pthread_mutex_lock(&lock);
    if (!session.is_pushed || session.stretches[session.stretch_count - 1] != range) {
        end_stretch();
        if (range != RANGE_UNMEASURED)
            begin_stretch(context, range);
    }
    pthread_mutex_unlock(&lock);
}

void counters_range_closed(uint32_t range)
{
    pthread_mutex_lock(&lock);
    if (session.is_pushed && session.stretches[session.stretch_count - 1] == range)
        end_stretch();
    pthread_mutex_unlock(&lock);
}

/* Returns whether more passes are needed. */
static bool end_pass(void)
{
    CUpti_RangeProfiler_Stop_Params stop =
        PARAMS(CUpti_RangeProfiler_Stop_Params, .pRangeProfilerObject = session.profiler);
    end_stretch();
    session.is_started = false;
    if (!TRY(FACILITY_COUNTERS, cuptiRangeProfilerStop, &stop))
        return false;
    size_t count = stop.isAllPassSubmitted ? decode() : 0;
    for (size_t i = 0; i < count; i++) {
        CUpti_RangeProfiler_CounterData_GetRangeInfo_Params about =
            PARAMS(CUpti_RangeProfiler_CounterData_GetRangeInfo_Params, session.data,
                   session.data_size, i, .rangeDelimiter = "/");
        size_t stretch = TRY(FACILITY_COUNTERS, cuptiRangeProfilerCounterDataGetRangeInfo, &about)
                             ? strtoul(about.rangeName, NULL, 10)
                             : MOST_STRETCHES;
        if (stretch < session.stretch_count)
            send_count(&(count_record){UINT32_MAX, .range = session.stretches[stretch]}, i,
                       count == session.stretch_count);
    }
    session.stretch_count = 0;
    return !stop.isAllPassSubmitted;
}

void counters_end(done_record *done)
{
    done->needs_pass = session.is_started && end_pass() && !was_refused(FACILITY_COUNTERS);
    if (!done->needs_pass && (session.mode == BY_RANGE || !(run.flags & RUN_COUNT_MORE)))
        counters_release(NULL);
}
#else
/* The catalogue has told nspy why nothing is counted. */
bool counters_start(const CUpti_CallbackData *call, uint32_t device)
{
    return (void)call, (void)device, false;
}
void counters_stop(const count_record *launch, bool launched) { (void)launch, (void)launched; }
void counters_before_work(CUcontext context) { (void)context; }
void counters_range_closed(uint32_t range) { (void)range; }
void counters_end(done_record *done) { (void)done; }
void counters_release(CUcontext context) { (void)context; }
void counters_begin(void) {}
bool counters_were_used(void) { return false; }
#endif
