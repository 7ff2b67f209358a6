/* Counts the sectors and wavefronts that each instruction takes, beside the fewest that its
 * addresses need. CUPTI adds instructions to the kernel for that, so it runs apart: see replay.c.
 */
#include "collector/collector.h"

#if CUDA_VERSION >= 13000
#include <cupti_sass_metrics.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(function, ...)                         \
    TRY(FACILITY_EXCESS, cuptiSassMetrics##function, \
        &PARAMS(CUpti_SassMetrics##function##_Params, __VA_ARGS__))

enum { SECTORS, IDEAL_SECTORS, WAVEFRONTS, IDEAL_WAVEFRONTS, METRICS, MOST_DEVICES = 64 };

static const char *const names[METRICS] = {"smsp__sass_sectors_mem_global",
                                           "smsp__sass_sectors_mem_global_ideal",
                                           "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared",
                                           "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal"};

/* A device keeps its configuration, as CUPTI refuses to set one again once it has been unset. */
static struct {
    bool is_set;
    CUpti_SassMetrics_Config metrics[METRICS];
} configurations[MOST_DEVICES];

static bool configure(uint32_t device)
{
    CUpti_SassMetrics_Config *metrics = configurations[device].metrics;
    const char *chip = NULL;
    if (configurations[device].is_set)
        return true;
    if (!TRY(FACILITY_EXCESS, metrics_find_chip, device, &chip))
        return false;
    for (size_t i = 0; i < METRICS; i++) {
        CUpti_SassMetrics_GetProperties_Params about =
            PARAMS(CUpti_SassMetrics_GetProperties_Params, chip, .pMetricName = names[i]);
        if (!TRY(FACILITY_EXCESS, cuptiSassMetricsGetProperties, &about))
            return false;
        metrics[i] = (CUpti_SassMetrics_Config){about.metric.metricId,
                                                CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
    }
    return configurations[device].is_set = CHECK(SetConfig, METRICS, metrics, device);
}

static uint64_t beyond(uint64_t taken, uint64_t ideal) { return taken > ideal ? taken - ideal : 0; }

static int by_instruction(const void *a, const void *b)
{
    const CUpti_SassMetrics_Data *left = a, *right = b;
    const uint32_t lefts[] = {left->cubinCrc, left->functionIndex, left->pcOffset},
                   rights[] = {right->cubinCrc, right->functionIndex, right->pcOffset};
    return memcmp(lefts, rights, sizeof lefts);
}

static void add_values(uint64_t *sums, const CUpti_SassMetrics_Config *metrics,
                       const CUpti_SassMetrics_InstanceValue *values, size_t count)
{
    for (size_t v = 0; v < count; v++)
        for (size_t m = 0; m < METRICS; m++)
            sums[m] += values[v].metricId == metrics[m].metricId ? values[v].value : 0;
}

static void send_instruction(const count_record *launch, const CUpti_SassMetrics_Data *counted,
                             const uint64_t *sums)
{
    excess_record head = {launch->name, .offset = counted->pcOffset,
                          .sectors = beyond(sums[SECTORS], sums[IDEAL_SECTORS]),
                          .wavefronts = beyond(sums[WAVEFRONTS], sums[IDEAL_WAVEFRONTS])};
    if (!head.sectors && !head.wavefronts)
        return;
    char *file = cubins_line(counted->cubinCrc, counted->functionName, head.offset, &head.line);
    host.send(RECORD_EXCESS, &head, sizeof head, file, strlen(file) + 1);
    free(file);
}

static void send_counts(CUcontext context, const count_record *launch)
{
    CUpti_SassMetricsGetDataProperties_Params sizes =
        PARAMS(CUpti_SassMetricsGetDataProperties_Params, .ctx = context);
    if (!TRY(FACILITY_EXCESS, cuptiSassMetricsGetDataProperties, &sizes))
        return;
    size_t count = sizes.numOfPatchedInstructionRecords, each = sizes.numOfInstances;
    CUpti_SassMetrics_Data *counted = or_abort(calloc(count + 1, sizeof *counted));
    CUpti_SassMetrics_InstanceValue *values = or_abort(calloc(count * each + 1, sizeof *values));
    for (size_t i = 0; i < count; i++)
        counted[i].pInstanceValues = values + i * each;
    if (!count || CHECK(FlushData, context, count, each, counted)) {
        host.send(RECORD_EXCESS, &(excess_record){launch->name, .begins_launch = true},
                  sizeof(excess_record), "", 1);
        /* Each metric of an instruction is a record of its own. */
        qsort(counted, count, sizeof *counted, by_instruction);
        for (size_t first = 0, i = 0; first < count; first = i) {
            uint64_t sums[METRICS] = {0};
            for (; i < count && !by_instruction(&counted[first], &counted[i]); i++)
                add_values(sums, configurations[launch->device].metrics, counted[i].pInstanceValues,
                           each);
            send_instruction(launch, &counted[first], sums);
        }
    }
    free(values);
    free(counted);
}

void excess_count(const CUpti_CallbackData *call, const count_record *launch)
{
    if (was_refused(FACILITY_EXCESS) || launch->device >= MOST_DEVICES ||
        !configure(launch->device) || !replay_begin(call))
        return;
    if (CHECK(Enable, call->context, .enableLazyPatching = true)) {
        if (replay_launch())
            send_counts(call->context, launch);
        CHECK(Disable, .ctx = call->context);
        replay_undo();
    }
    replay_end();
}
#else
void excess_count(const CUpti_CallbackData *call, const count_record *launch)
{
    (void)call, (void)launch;
}
#endif
