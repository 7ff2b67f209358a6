/* What a reader of a sweep's results should be told. A warning that comes often is not read, so
 * each of these needs a cause that could change a conclusion. */
#include "sweep/sweep.h"

#include <math.h>

#include "analyze/launches.h"
#include "base/text.h"

/* Returns the rest of a sentence that starts with the range, or NULL. */
typedef char *symptom(const sweep *self, const sweep_point *point, const series *of);

#define SYMPTOM(name)                                                                          \
    static char *name(G_GNUC_UNUSED const sweep *self, G_GNUC_UNUSED const sweep_point *point, \
                      G_GNUC_UNUSED const series *of)

static char *say_if(gboolean holds, const char *text) { return holds ? g_strdup(text) : NULL; }

static char *duration(double ns)
{
    return ns < 999.5e3 ? g_strdup_printf("%.3g µs", ns / 1e3)
                        : g_strdup_printf("%.2f ms", ns / 1e6);
}

SYMPTOM(wrong)
{
    g_autofree char *found = series_is_wrong(of) ? describe_check(&of->verdict.check) : NULL;
    return found ? g_strconcat("is wrong: ", found, ".", NULL) : NULL;
}

SYMPTOM(uncompared)
{
    if (!of->verdict.missed_a_run || series_is_wrong(of))
        return NULL;
    return g_strdup(
        of->verdict.passed || self->baseline_axis >= 0
            ? "had nothing to be checked against in some of its runs, as the baseline gave "
              "no output, so it is not judged."
            : "had nothing to be checked against. Check a second range, give --baseline "
              "AXIS=VALUE, or use nspy_expect.");
}

SYMPTOM(changed_input)
{
    if (!of->verdict.input_victim)
        return NULL;
    g_autofree char *array = describe_array(&of->verdict.changed_input);
    return g_strdup_printf(
        "changes %s, a random input that range \"%s\" then gets, so the two do not "
        "work on the same data. Give each range an array of its own, or fill it "
        "again between them.",
        array, of->verdict.input_victim);
}

SYMPTOM(ignored_inputs)
{
    return say_if(of->verdict.ignores_inputs,
                  "failed its check when it was run again with other random inputs, so it is not "
                  "judged. It seems to keep results from an earlier run. Anything that may be "
                  "prepared once belongs in NSPY_SETUP.");
}

SYMPTOM(constant_reference)
{
    if (!(of->verdict.flags & CHECK_CONSTANT) || series_is_wrong(of))
        return NULL;
    g_autofree char *what = of->verdict.constant == 0
                                ? g_strdup("all zeros")
                                : g_strdup_printf("%.9g throughout", of->verdict.constant);
    return g_strdup_printf(
        "was checked against a constant reference, %s, so passing shows little. Are "
        "the inputs set, and does no earlier range overwrite them?",
        what);
}

SYMPTOM(loose_tolerance)
{
    return say_if(
        (of->verdict.flags & CHECK_ZERO_PASSES) && !series_is_wrong(of),
        isnan(self->spec.rtol)
            ? "has an --atol so loose that zero would pass for most elements."
            : "has a tolerance so loose that zero would pass for most elements: --rtol is a "
              "share of the largest one. --tol judges each at its own size.");
}

SYMPTOM(many_zeroed)
{
    return say_if(
        (of->verdict.flags & (CHECK_MANY_ZEROED | CHECK_ZERO_PASSES)) == CHECK_MANY_ZEROED &&
            !series_is_wrong(of),
        "passed, but gave zero for over a quarter of the elements that are not zero in the "
        "reference. They are tiny beside the rest. If they matter, check them by themselves.");
}

SYMPTOM(unrepeatable_baseline)
{
    return say_if((of->verdict.flags & CHECK_UNREPEATABLE) && sweep_is_baseline(self, point),
                  "is the baseline, and its output changes from run to run, so only the other "
                  "points' first runs were compared with it.");
}

SYMPTOM(outranked)
{
    const range_verdict *own = &of->verdict;
    if (!own->outranked_by)
        return NULL;
    g_autofree char *where =
        own->outranked_at == point ? g_strdup("") : sweep_describe_point(self, own->outranked_at);
    g_autofree char *ours = duration(series_summary(of, own->outranked_in).median);
    g_autofree char *theirs =
        duration(fmax(series_summary(own->outranked_by, own->outranked_in).median,
                      series_summary(own->outranked_by, METRIC_SPAN).median));
    return g_strdup_printf(
        own->outranked_in == METRIC_SPAN
            ? "is not ranked, as the span from first start to last end (gpu_span) ranks the "
              "variants "
              "otherwise: %s, against %s for \"%s\"%s%s."
            : "spends far longer on the host than on the GPU, so it is not ranked. The wall time "
              "(host_time) ranks the variants otherwise: %s, against %s for \"%s\"%s%s.",
        ours, theirs, own->outranked_by->range, *where ? " at " : "", where);
}

SYMPTOM(uncounted_work)
{
    return of->verdict.has_late_thread
               ? g_strdup(
                     "had ended when another thread launched more GPU work, which is not counted. "
                     "Join that thread inside the range.")
               : say_if(
                     of->verdict.has_uncounted_work,
                     "has a prefetch or a launch from the device that could not be timed, and is "
                     "not counted. Synchronise inside the range, and use --metrics host_time.");
}

SYMPTOM(used_up_input)
{
    double factor = series_first_run_factor(of);
    g_autofree char *first = duration(of->first_ns);
    return factor ? g_strdup_printf(
                        "took %s in its first run, %.0f times longer than in the rest. If it "
                        "uses up its input or keeps a result, the time shown is not that of "
                        "its work: make the input afresh in each run.",
                        first, factor)
                  : NULL;
}

/* L2 can take in that many bytes of a cold kernel's writes, and serve a range's later launches. */
SYMPTOM(over_memory_peak)
{
    double rate = series_summary(of, METRIC_BANDWIDTH).median,
           ns = series_summary(of, self->timing).median;
    if (!self->device || !of->operations || self->spec.combine != COMBINE_SUM)
        return NULL;
    double peak = peak_gigabytes_per_second(self->device);
    gboolean is_over = rate - (double)of->operations * self->device->l2_bytes / ns > 1.02 * peak ||
                       rate > (self->spec.is_warm || of->operations > 1 ? 8 : 3) * peak;
    return is_over && peak > 0
               ? g_strdup_printf(
                     "reads %.0f GB/s, which is impossible for memory whose peak is %.0f. It "
                     "does not move the bytes that nspy_bytes gave: does its grid cover the "
                     "data?",
                     rate, peak)
               : NULL;
}

/* What an SM's tensor cores do in a cycle on dense 8-bit operands. Wider types are slower. */
static double most_operations_per_cycle(const device_record *device)
{
    return device->major == 10 || device->major == 11                     ? 16384
           : device->major == 9                                           ? 8192
           : device->major > 11 || (device->major == 8 && !device->minor) ? 4096
                                                                          : 2048;
}

SYMPTOM(over_compute_peak)
{
    const device_record *gpu = self->device;
    double rate = series_summary(of, METRIC_FLOPS).median,
           peak = gpu ? most_operations_per_cycle(gpu) * gpu->sm_count * gpu->clock_khz / 1e9 : 0;
    return peak > 0 && of->operations && self->spec.combine == COMBINE_SUM && rate > peak
               ? g_strdup_printf(
                     "reads %.0f TFLOP/s, above this GPU's peak of %.0f for dense 8-bit "
                     "operands. Unless they are sparse or narrower, it does not do the work "
                     "that nspy_flops gave.",
                     rate, peak)
               : NULL;
}

SYMPTOM(varying_launches)
{
    return say_if(of->launches_vary, "launched different kernels from run to run. If a library is "
                                     "tuning or initialising itself, add a warm-up: --warmup 10.");
}

SYMPTOM(overlap)
{
    if (self->timing != METRIC_TIME || sweep_metric(self, METRIC_SPAN)->is_reported ||
        !(series_summary(of, METRIC_SPAN).median < 0.9 * series_summary(of, METRIC_TIME).median))
        return NULL;
    return g_strdup_printf(
        "%s. Its time adds up their work, without gaps or overlap; for those use "
        "--metrics gpu_span or --replay range.",
        of->has_streams ? "uses several streams" : "has kernels that overlap");
}

SYMPTOM(asynchronous)
{
    return say_if(self->timing == METRIC_HOST_TIME && series_summary(of, METRIC_TIME).mean >
                                                          series_summary(of, METRIC_HOST_TIME).mean,
                  "ended before its GPU work did, so host_time is only the time to launch it. "
                  "Synchronise inside the range, or measure time.");
}

/* Ordinary scatter is in the table's interval. This is for a mean that describes few of the runs.
 * The host is shared with other programs, and is given more room. */
SYMPTOM(unstable)
{
    summary times = series_summary(of, self->timing);
    gboolean on_host = self->timing != METRIC_TIME || self->spec.replays_range;
    double spread = fmax(times.quartile_range, on_host ? 0 : 2 * fabs(times.mean - times.median));
    if (times.count < 5 ||
        !(spread > fmax((on_host ? 0.75 : 0.2) * times.median, on_host ? 50e3 : 2e3)))
        return NULL;
    g_autofree char *least = duration(times.min);
    g_autofree char *most = duration(times.max);
    return g_strdup_printf("is unstable: its runs take from %s to %s, and scatter by %.0f%%.",
                           least, most, 100 * times.deviation / times.mean);
}

SYMPTOM(throttled)
{
    return point->throttle > 0
               ? g_strdup_printf("ran while the GPU was throttled (%s).",
                                 point->throttle & THROTTLE_THERMAL ? "too hot"
                                 : point->throttle & THROTTLE_POWER ? "at its power limit"
                                                                    : "hardware slowdown")
               : NULL;
}

typedef struct occurrence {
    const sweep_point *point;
    const series *of;
} occurrence;

/* For each range, an array of its occurrences at the points that were measured. */
static GHashTable *occurrences_by_range(const sweep *self)
{
    GHashTable *found = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint r = 0; r < self->ranges->len; r++)
        g_hash_table_insert(found, self->ranges->pdata[r],
                            g_array_new(FALSE, FALSE, sizeof(occurrence)));
    for (guint p = 0; p < self->points->len; p++) {
        const sweep_point *point = self->points->pdata[p];
        for (guint s = 0; !point->failure && !point->is_skipped && s < point->series->len; s++) {
            occurrence next = {point, point->series->pdata[s]};
            GArray *list = g_hash_table_lookup(found, next.of->range);
            if (list)
                g_array_append_val(list, next);
        }
    }
    return found;
}

/* Tells of the first point at which the range has the symptom. Returns whether there is one. */
static gboolean warn_of(const sweep *self, const char *range, GHashTable *occurrences,
                        symptom *describe, GPtrArray *out)
{
    const GArray *list = g_hash_table_lookup(occurrences, range);
    g_autofree char *first = NULL;
    g_autofree char *where = NULL;
    guint count = 0;
    for (guint i = 0; i < list->len; i++) {
        const occurrence *next = &g_array_index(list, occurrence, i);
        g_autofree char *text = describe(self, next->point, next->of);
        if (text && !count++) {
            first = g_steal_pointer(&text);
            where = sweep_describe_point(self, next->point);
        }
    }
    if (!count)
        return FALSE;
    g_autofree char *others =
        count > 1 ? g_strdup_printf(" (and %u more point%s)", count - 1, count > 2 ? "s" : "")
                  : g_strdup("");
    g_ptr_array_add(out, g_strdup_printf("range \"%s\"%s%s%s %s", range, *where ? " at " : "",
                                         where, others, first));
    return TRUE;
}

static void warn_of_points(const sweep *self, GPtrArray *out)
{
    guint warmed_only = 0;
    gboolean has_stray = FALSE;
    for (guint p = 0; p < self->points->len; p++) {
        const sweep_point *point = self->points->pdata[p];
        warmed_only += point->is_warmup_only;
        if (has_stray || point->stray.verdict <= CHECK_ALONE)
            continue;
        g_autofree char *found = describe_check(&point->stray);
        g_ptr_array_add(out, g_strdup_printf("code before the first range is wrong: %s.", found));
        has_stray = TRUE;
    }
    if (warmed_only)
        g_ptr_array_add(out,
                        g_strdup_printf("%u of the points had only been warmed up. Each shows its "
                                        "last warm-up run, and is not ranked.",
                                        warmed_only));
}

static void warn_of_set_aside(const sweep *self, GPtrArray *out)
{
    if (self->set_aside_bytes)
        g_ptr_array_add(
            out,
            g_strdup_printf("%.3g MiB of L2 is set aside for persisting lines. Those lines are "
                            "reset before each cold range, but the set-aside stays, and can slow "
                            "the ranges that do not use it. To measure persistence use --cache "
                            "warm; otherwise set cudaLimitPersistingL2CacheSize to 0.",
                            self->set_aside_bytes / (1 << 20)));
}

GPtrArray *sweep_warnings(const sweep *self)
{
    static const struct {
        symptom *describe;
        gboolean is_told_once; /* all ranges are likely to have it, for one cause */
    } symptoms[] = {
        {wrong, FALSE},
        {uncompared, FALSE},
        {changed_input, FALSE},
        {ignored_inputs, FALSE},
        {constant_reference, TRUE},
        {loose_tolerance, TRUE},
        {many_zeroed, FALSE},
        {unrepeatable_baseline, TRUE},
        {outranked, FALSE},
        {uncounted_work, FALSE},
        {used_up_input, FALSE},
        {over_memory_peak, FALSE},
        {over_compute_peak, FALSE},
        {varying_launches, FALSE},
        {overlap, FALSE},
        {asynchronous, FALSE},
        {unstable, FALSE},
        {throttled, TRUE},
    };
    GPtrArray *out = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) occurrences = occurrences_by_range(self);
    warn_of_points(self, out);
    warn_of_set_aside(self, out);
    for (size_t i = 0; i < G_N_ELEMENTS(symptoms); i++)
        for (guint r = 0; r < self->ranges->len; r++)
            if (warn_of(self, self->ranges->pdata[r], occurrences, symptoms[i].describe, out) &&
                symptoms[i].is_told_once)
                break;
    return out;
}
