/* The metrics that a GPU has, by Nsight Compute's names, and the named sets of them. */
#ifndef NSPY_ANALYZE_METRICS_H
#define NSPY_ANALYZE_METRICS_H

#include "record/record.h"
#include "table/table.h"

#define GPU_TIME "gpu__time_duration.sum"
#define METRIC_SETS "sol memory compute occupancy full"

/* Those that the summary and the findings rest on. */
#define COMPUTE_PCT "sm__throughput.avg.pct_of_peak_sustained_elapsed"
#define MEMORY_PCT "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"
#define DRAM_PCT "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"
#define L2_PCT "lts__throughput.avg.pct_of_peak_sustained_elapsed"
#define BUSIEST_SLICE_PCT "lts__throughput.max.pct_of_peak_sustained_elapsed"
#define L1_PCT "l1tex__throughput.avg.pct_of_peak_sustained_active"
#define ACHIEVED_OCCUPANCY "sm__warps_active.avg.pct_of_peak_sustained_active"
#define THEORETICAL_OCCUPANCY "sm__maximum_warps_per_active_cycle_pct"
#define INSTRUCTIONS "smsp__inst_executed.sum"
#define THREAD_INSTRUCTIONS "smsp__thread_inst_executed.sum"
#define FP64_PCT "sm__inst_executed_pipe_fp64.avg.pct_of_peak_sustained_active"
#define SPECIAL_PCT "sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_active"
#define PIPE_INSTRUCTIONS(pipe) "sm__inst_executed_pipe_" pipe ".sum"
#define PIPE_PCT(pipe) "sm__pipe_" pipe "_cycles_active.avg.pct_of_peak_sustained_active"
#define ATOMIC_PCT(over) "lts__d_atomic_input_cycles_active." over ".pct_of_peak_sustained_elapsed"
#define SM_CLOCK "sm__cycles_elapsed.avg.per_second"
#define SM_CYCLES "sm__cycles_active.sum"
#define MOST_SM_CYCLES "sm__cycles_active.max"
#define DRAM_BYTES "dram__bytes.sum"
#define L2_READ_BYTES "l1tex__m_xbar2l1tex_read_bytes.sum"
#define L2_WRITE_BYTES "l1tex__m_l1tex2xbar_write_bytes.sum"
#define SHARED_WAVEFRONTS "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"
/* Sectors in the host's memory ("sysmem") or another GPU's ("peer"). On Blackwell, the unit that
 * counts them has "sys" before its name. */
#define REMOTE_SECTORS(memory) "lts__t_sectors_srcunit_tex_aperture_" memory ".sum"
/* L2's compressor is GCOMP on most chips, and gets only what is written to compressible memory.
 * On Hopper and a B200 it is ILC, which all writes pass through. */
#define GCOMP_SECTORS "lts__gcomp_input_sectors.sum"
#define GCOMP_SUCCESS "lts__average_gcomp_input_sector_success_rate.pct"
#define ILC_SECTORS "lrc__ilc_input_sectors.sum"
#define ILC_COMPRESSIBLE "lrc__ilc_input_sectors_compressible.sum"
#define ILC_SUCCESS "lrc__average_ilc_input_sector_success_rate.pct"
/* How often threads ran an instruction, as "fmul". */
#define OPERATIONS(name) "smsp__sass_thread_inst_executed_op_" name "_pred_on.sum"
/* `op` is a kind of access, as "ld" or "st". */
#define SECTORS(op) "l1tex__t_sectors_pipe_lsu_mem_global_op_" op ".sum"
#define REQUESTS(op) "l1tex__t_requests_pipe_lsu_mem_global_op_" op ".sum"
#define USED_BYTES(op) "smsp__sass_data_bytes_mem_global_op_" op ".sum"
#define CONFLICTS(op) "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_" op ".sum"
#define WAVEFRONTS(op) "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_" op ".sum"
#define LOCAL_SECTORS(op) "l1tex__t_sectors_pipe_lsu_mem_local_op_" op ".sum"
#define LOCAL_ACCESSES(op) "smsp__inst_executed_op_local_" op ".sum"
/* One of those for loads and for stores, in a list of names. */
#define BOTH(metric) metric("ld") " " metric("st") " "

typedef struct catalogue catalogue;

/* `text` has a line of endings (".sum .avg") for each type of metric, followed by a line
 * "name\tunit\tdescription" for each of that type. With a `problem`, the GPU's metrics are not
 * known, and any name passes. An empty list is a problem too. */
catalogue *catalogue_new(const char *problem, const char *chip, const char *text);
void catalogue_free(catalogue *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(catalogue, catalogue_free)

/* NULL if there is none. */
const char *catalogue_problem(const catalogue *self);
const char *catalogue_chip(const catalogue *self);

/* Interned: "ns", "B", "%", "B/s" and so on, or "". NULL if there is no such metric. */
const char *catalogue_unit(const catalogue *self, const char *name);

/* Adds to `names`, interned and once each, a metric, a set's members, or the usual forms of a name
 * with no ending. FALSE, with a UsageError that suggests the nearest, for anything else. `others`
 * are further words that the caller accepts. */
gboolean catalogue_expand(const catalogue *self, const char *word, const char *others,
                          GPtrArray *names, GError **error);

/* Adds those of the space-separated `wanted` that this GPU has. */
void catalogue_add_known(const catalogue *self, const char *wanted, GPtrArray *names);

/* The `metrics` table of those whose name or description has each word of `text`. */
table *catalogue_search(const catalogue *self, const char *text);

/* Adds the sets and names that start with `prefix`; after a dot, a name's endings. */
void catalogue_complete(const catalogue *self, const char *prefix, GHashTable *found);

/* Whether the values of two kernels add up, as counts do and ratios do not. */
gboolean metric_is_additive(const char *name);

/* launch_metrics.c: those that follow from the launch alone. They end with a NULL name. */
typedef struct launch_metric {
    const char *name, *unit, *description;
} launch_metric;

extern const launch_metric launch_metrics[];
/* NULL for any other name. */
const launch_metric *launch_metric_find(const char *name);
double launch_metric_value(const launch_metric *self, const device_record *device,
                           const count_record *launch);

#endif
