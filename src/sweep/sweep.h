/* The samples of a sweep: for each point, for each range, a value of each metric from each run. */
#ifndef NSPY_SWEEP_SWEEP_H
#define NSPY_SWEEP_SWEEP_H

#include "analyze/metrics.h"
#include "record/outcome.h"
#include "sweep/expression.h"
#include "sweep/spec.h"
#include "sweep/statistics.h"
#include "table/columns.h"

#define TIME_METRICS "time gpu_span host_time"

typedef enum metric_source {
    METRIC_TIME,
    METRIC_SPAN,
    METRIC_HOST_TIME,
    METRIC_BANDWIDTH,
    METRIC_FLOPS,
    METRIC_COUNTER,
    METRIC_DERIVED
} metric_source;

typedef struct metric {
    const char *name, *unit; /* interned */
    metric_source source;
    gboolean lower_is_better;
    gboolean is_reported; /* asked for, or given a value by nspy_bytes or nspy_flops */
    gboolean is_unasked;  /* reported only because it ranks the ranges otherwise */
    expression *formula;
} metric;

typedef struct info_column {
    const char *name, *text; /* interned */
    GArray *numbers;
} info_column;

/* What the runs of one range at one point have shown about it. verdicts.c reads it. */
typedef struct range_verdict {
    check_record check; /* the first of its own that failed, else the last */
    /* These take in the checks of the ranges inside it too. */
    gboolean is_checked, passed, is_wrong_inside;
    gboolean missed_a_run; /* in which it had nothing to be compared with */
    gboolean tells_apart;  /* it passed something better than an nspy_check of a constant */
    guint32 flags;         /* of the checks that passed */
    double max_error, constant;

    const char *input_victim; /* a later range that got `changed_input` */
    array_tag changed_input;
    gboolean got_changed_input, spoilt_reference, ignores_inputs, has_late_thread,
        has_uncounted_work;

    /* A rival that beats it by another clock. */
    const struct series *outranked_by;
    const struct sweep_point *outranked_at;
    metric_source outranked_in;
} range_verdict;

/* One range at one point. */
typedef struct series {
    const char *range;        /* interned */
    GArray *runs;             /* of guint: the number of each measured run that had this range */
    GPtrArray *kernels;       /* for each of those, its kernels as interned text */
    GPtrArray *samples;       /* for each metric, a GArray of double, one for each of those */
    GArray *infos;            /* of info_column */
    guint64 launches;         /* a hash of which kernels a run launched, and how often */
    guint64 operations;       /* the most kernels, copies and the like that one run had */
    double first_ns;          /* the first run's time; on the host, if it launched nothing */
    gboolean first_has_timer; /* that run timed GPU work itself */
    double *warmup;           /* each metric in the last warm-up, or NULL */
    const char *warmup_kernels;
    gboolean is_outermost, launches_vary, has_streams, has_copies;
    range_verdict verdict;
} series;

/* Where a point stands in a search. All zero in a sweep that tries every point. */
typedef struct standing {
    guint trial, rank; /* from 1, among the points of its size; no rank if it cannot win */
    guint same_as;     /* the trial with the same machine code that was measured in its place */
    const char *range; /* the one that is tuned; interned */
    double objective;
    gboolean is_finalist, is_tied;
    const struct sweep_point *baseline; /* of its size, under --baseline AXIS=VALUE */
} standing;

typedef struct sweep_point {
    const char **texts; /* the axes' values, lent by the axes; ends with NULL */
    value *axes;        /* the same as numbers, where they are */
    guint number;       /* its place in the whole sweep, of which this may be one shard */
    GPtrArray *series;
    char *failure; /* why it is unknown, or NULL */
    gboolean is_skipped;
    gboolean has_graphs;
    gboolean is_warmup_only; /* the sweep was interrupted, so its one run is a warm-up */
    const char *timer;       /* that of its last run, as sweep_timer() names it */
    check_record stray;      /* a check that failed before the first range */
    guint runs;
    GArray *sm_mhz, *memory_mhz; /* of double */
    int throttle;                /* throttle_reasons seen; negative if never read */
    standing standing;
} sweep_point;

typedef struct sweep {
    sweep_spec spec;
    GArray *variables; /* of expression_variable: the axes, `time`, then the metrics */
    guint axis_count;
    GPtrArray *sizes; /* the axes that set the problem, not how it is solved; interned */
    GArray *metrics;  /* the first five in the order of metric_source, then counters and derived */
    metric_source timing; /* what `time`, GB/s and TFLOP/s go by */
    GPtrArray *points;
    GPtrArray *ranges;           /* interned, in order of first appearance */
    const device_record *device; /* NULL without a GPU */
    const char *baseline_range;
    int baseline_axis; /* -1 for none */
    value baseline_value;
    gboolean is_concurrent; /* see timer.c */
    gboolean is_calibrated;
    double launch_excess_ns; /* what the serial timer adds to each launch that follows another */
    double set_aside_bytes;  /* of L2, for persisting lines, if it is much and the runs are cold */
    double prepare_s, measure_s; /* the wall time that it took */
    GError *first_failure;       /* of a point */
} sweep;

/* Checks the spec, and returns a sweep with no points. `known` may be NULL unless
 * sweep_wants_counters(). */
sweep *sweep_new(const sweep_spec *spec, const catalogue *known, GError **error);
gboolean sweep_wants_counters(const sweep_spec *spec);
/* An expression for each --where; NULL if one cannot be read. */
GPtrArray *sweep_conditions(const sweep *self, GError **error);
void sweep_free(sweep *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sweep, sweep_free)

/* `texts` has a value for each axis. */
sweep_point *sweep_add_point(sweep *self, const char *const *texts, guint number);
void sweep_remove_point(sweep *self, sweep_point *point);
void sweep_remove_points(sweep *self);
/* Equal for points whose outputs are compared: those that differ only in the baseline's axis, or in
 * a search, those of one size. */
char *sweep_reference_key(const sweep *self, const char *const *texts);
guint sweep_count_measured(const sweep *self);

/* Whether --ignore leaves out a kernel, "[memcpy]" or "[memset]". */
gboolean sweep_ignores(const sweep *self, const char *name);

metric *sweep_metric(const sweep *self, guint index);
metric *sweep_find_metric(const sweep *self, const char *name);
gboolean sweep_needs_gpu(const sweep *self);
/* "serial", "concurrent", or "host" if no GPU time is reported. */
const char *sweep_timer(const sweep *self);
/* Whether the point has the value that --baseline gave an axis. */
gboolean sweep_is_baseline(const sweep *self, const sweep_point *point);
gboolean sweep_point_is_checked(const sweep_point *point);
const char *sweep_axis_name(const sweep *self, guint index);
/* As "n=1024 block=128"; "" if there are no axes. */
char *sweep_describe_point(const sweep *self, const sweep_point *point);

/* Takes in a run that succeeded. A warm-up gives only its checks, and `*time_ns`, the total of its
 * outermost ranges. FALSE, with a ProfileError, for a range that cannot be measured as asked. */
gboolean sweep_add_run(sweep *self, sweep_point *point, const outcome *run, gboolean is_warmup,
                       double *time_ns, GError **error);
/* The point's series for an interned range, which is added if it is new. */
series *sweep_series_for(sweep *self, sweep_point *point, const char *range);
/* Forgets a point's measured runs. Its verdicts stay. */
void sweep_clear_runs(sweep_point *point);
/* Makes the last warm-up of a point with no measured runs stand for one. */
void sweep_keep_warmup(sweep *self, sweep_point *point);
/* Fills in the counters of a measured run, from a run made for them. */
void sweep_add_counts(const sweep *self, const sweep_point *point, guint run_index,
                      const outcome *run);
void sweep_add_sensors(sweep_point *point, const sensors_record *sensors);

summary series_summary(const series *self, guint metric_index);
/* Whether each range's interval is within this share of its mean. */
gboolean sweep_point_is_tight(const sweep *self, const sweep_point *point, double share);

/* verdicts.c: takes in a run's checks and notes. `series_of` goes by range id. */
void verdicts_add_run(sweep_point *point, const outcome *run, series *const *series_of);
/* Takes in a run with other random inputs. */
void verdicts_add_audit(sweep_point *point, const outcome *run);
/* Whether a check of the range's own failed. */
gboolean series_is_wrong(const series *self);
/* The Check column: "ok", "wrong", or NULL for unknown. */
const char *series_check(const series *self);
/* The Caveat column: why a range that is not wrong may still not be ranked; or NULL. */
const char *series_caveat(const sweep_point *point, const series *of);
/* How many times longer its first run took than the rest, if that is suspicious; else 0. */
double series_first_run_factor(const series *self);

/* clocks.c: once all is measured, finds the leaders that lose by span or by wall time. */
void sweep_compare_clocks(sweep *self);

/* tables.c */
table *sweep_table(const sweep *self);
/* Leaves each point with no series, so that a large sweep does not hold its samples twice.
 */
table *sweep_take_raw_table(sweep *self);
/* The column in which the baseline has the value `*wanted`, which is to be freed; or NULL. */
const char *sweep_baseline(const sweep *self, char **wanted);

/* check_text.c: what a failed check found, and "the array y". */
char *describe_check(const check_record *check);
char *describe_array(const array_tag *array);

/* What a reader of the results should be told, as an array of sentences. */
GPtrArray *sweep_warnings(const sweep *self);

/* The `compare` table of two `bench` tables. NULL, with a UsageError, if no row is in both. */
table *compare_tables(const table *before, const table *after, GError **error);

#endif
