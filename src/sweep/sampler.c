/* Runs a sweep's points. Neighbouring points take turns, a run each, so that a drift in clocks or
 * temperature favours none of them. */
#include "sweep/sampling.h"

enum {
    BATCH = 32,
    FEWEST_RUNS = 3,
    ENOUGH_RUNS = 10,
    MOST_RUNS = 1000,
    UNBUDGETED_RUNS = 2,
    MOST_DROPPED = 3
};
#define TIGHT 0.005
/* An idle GPU takes this long to raise its clocks. */
#define WAKE_S 0.1
/* A runner's first run also makes the context, which --timeout is not about. */
#define START_UP_S 2

/* How far one point has got. */
typedef struct track {
    sweep_point *point;
    guint started, accepted, warmups, dropped, leaks;
    gint64 reference_key; /* points with one key differ only in the baseline's axis */
    guint set_up_in;      /* the number of the runner in which it last started afresh */
    gboolean is_baseline, is_warm, is_done, is_finished, has_no_range, has_setup;
    double spent_s;
    double recent_ns[3];
} track;

void sampler_say(const sampler *self, gboolean is_warning, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (self->listener.say)
        self->listener.say(self->listener.context, is_warning, text);
}

void attempt_clear(attempt *self)
{
    g_clear_pointer(&self->run, outcome_free);
    g_clear_error(&self->failure);
}

static track *track_at(const sampler *self, guint index)
{
    return &g_array_index(self->tracks, track, index);
}

static void start_warming(const sampler *self, track *next)
{
    next->is_warm = self->spec->warmups == 0;
    next->warmups = 0;
}

gboolean sampler_run(sampler *self, const sweep_point *point, run_request request, attempt *made,
                     GError **error)
{
    if (request.timeout_s && self->sweep->device && !self->is_runner_used)
        request.timeout_s += START_UP_S;
    if (!self->body->run(self->body, point, &(run_order){.request = request}, made, error)) {
        g_autofree char *where = sweep_describe_point(self->sweep, point);
        if (*where && error && error_is(*error, ERROR_INTERRUPT))
            error_add_line(error,
                           "The sweep was running %s. --timeout SECONDS gives up on a point that "
                           "never ends, and goes on.",
                           where);
        return FALSE;
    }
    self->is_runner_used = !outcome_ends_runner(made->run);
    self->runner_number += !self->is_runner_used;
    return TRUE;
}

/* Takes `*cause`. The point is unknown from now on. FALSE if the sweep stops here. */
static gboolean fail_point(sampler *self, sweep_point *point, const char *range, GError **cause,
                           gboolean is_last, GError **error)
{
    enum { MOST_WARNINGS = 20 };
    g_autofree char *where = sweep_describe_point(self->sweep, point);
    g_autofree char *what = *range ? g_strdup_printf("range \"%s\"", range) : g_strdup("the body");
    g_free(point->failure);
    point->failure = g_strndup((*cause)->message, strcspn((*cause)->message, "\n"));
    g_prefix_error(cause, "%s failed%s%s: ", what, *where ? " at " : "", where);
    if (is_last || self->spec->is_strict)
        return error_take(error, cause);
    if (++self->failures <= MOST_WARNINGS && self->expected > 1)
        sampler_say(self, TRUE, "%s%s", (*cause)->message,
                    self->failures == MOST_WARNINGS
                        ? "\nFurther failures are only in the table's Failure column."
                        : "");
    error_take(&self->sweep->first_failure, cause);
    return TRUE;
}

static gboolean fail_run(sampler *self, track *next, attempt *made, GError **error)
{
    next->is_done = TRUE;
    for (guint id = 1; id < made->run->ranges->len; id++)
        list_add_once(self->sweep->ranges, intern(outcome_range_path(made->run, id)));
    return fail_point(self, next->point, outcome_range_path(made->run, made->range), &made->failure,
                      made->is_last, error);
}

static run_request request_for(const sampler *self, const track *next)
{
    return (run_request){
        .kind = RUN_SWEEP,
        .flags = timer_flags(self->sweep, next->point) | (self->spec->is_warm ? 0 : RUN_COLD) |
                 (next->has_no_range ? RUN_WHOLE_BODY : 0) | (next->started ? 0 : RUN_FIRST) |
                 (next->set_up_in == self->runner_number ? 0 : RUN_NEW_POINT),
        .device = (gint32)self->spec->device,
        .seed = (guint64)self->spec->seed,
        .run_index = next->is_warm ? (gint64)next->point->runs : -1 - (gint64)next->warmups,
        .reference_key = next->reference_key,
        .oldest_key = self->oldest_key,
        .tol = self->spec->tol,
        .rtol = self->spec->rtol,
        .atol = self->spec->atol,
        .timeout_s = self->spec->timeout_s,
    };
}

static gboolean is_warm_enough(const sampler *self, const track *next)
{
    if (self->spec->warmups >= 0)
        return next->warmups >= self->spec->warmups;
    if (self->sweep->timing != METRIC_HOST_TIME && !self->thermal.is_awake &&
        seconds_now() - self->first_run_at < WAKE_S)
        return FALSE;
    return self->pace.is_quick || next->spent_s > self->pace.budget_s / 4 ||
           is_steady(next->recent_ns, MIN(next->warmups, G_N_ELEMENTS(next->recent_ns)));
}

static gboolean has_enough_runs(const sampler *self, const track *next)
{
    const sweep_point *point = next->point;
    if (self->pace.is_enough && self->pace.is_enough(self->pace.context, point))
        return TRUE;
    if (self->spec->runs > 0)
        return point->runs >= self->spec->runs;
    if (point->runs < FEWEST_RUNS)
        return FALSE;
    return next->spent_s > self->pace.budget_s || point->runs >= MOST_RUNS ||
           (point->runs >= ENOUGH_RUNS && !self->pace.is_enough &&
            sweep_point_is_tight(self->sweep, point, TIGHT));
}

static void watch_for_leak(sampler *self, track *next, const outcome *run)
{
    next->leaks = run->done.leaked_bytes > 0 ? next->leaks + 1 : 0;
    if (next->leaks < 2 || self->warned_of_leak)
        return;
    self->warned_of_leak = TRUE;
    sampler_say(self, TRUE,
                "the body leaks %" G_GINT64_FORMAT
                " bytes of device memory in each run. Call cudaFree, or use nspy_alloc, whose "
                "arrays are freed for you.",
                run->done.leaked_bytes);
}

/* A run with records missing would read as faster than it was. */
static gboolean drop_run(sampler *self, track *next, const outcome *run, GError **error)
{
    g_autofree char *text = g_strdup_printf("CUPTI dropped %" G_GUINT64_FORMAT " records of a run",
                                            run->done.lost_records);
    if (!self->warned_of_drops)
        sampler_say(self, TRUE, "%s. Such runs are left out, and made again.", text);
    self->warned_of_drops = TRUE;
    next->is_done = ++next->dropped >= MOST_DROPPED;
    g_autoptr(GError) cause = g_error_new_literal(error_domain(), ERROR_PROFILE, text);
    return !next->is_done || fail_point(self, next->point, "", &cause, FALSE, error);
}

static gboolean check_correct(const sampler *self, const sweep_point *point, GError **error)
{
    for (guint i = 0; self->spec->is_strict && i < point->series->len; i++) {
        const series *of = point->series->pdata[i];
        g_autofree char *where =
            series_is_wrong(of) ? sweep_describe_point(self->sweep, point) : NULL;
        g_autofree char *found = where ? describe_check(&of->verdict.check) : NULL;
        if (found)
            return error_set(error, ERROR_PROFILE, "range \"%s\" is wrong%s%s: %s", of->range,
                             *where ? " at " : "", where, found);
    }
    g_autofree char *stray = self->spec->is_strict && point->stray.verdict > CHECK_ALONE
                                 ? describe_check(&point->stray)
                                 : NULL;
    return !stray ||
           error_set(error, ERROR_PROFILE, "code before the first range is wrong: %s", stray);
}

/* A run that entered none of the body's ranges. */
static gboolean pass_over(const sampler *self, track *next)
{
    sweep_point *point = next->point;
    g_autofree char *where = sweep_describe_point(self->sweep, point);
    next->is_done = !point->series->len || next->started > next->accepted + MOST_RUNS;
    point->is_skipped = next->is_done && !point->runs;
    if (point->is_skipped)
        sampler_say(self, TRUE,
                    "the body entered no range%s%s, so that point is left out. nspy_skip() does "
                    "that quietly.",
                    *where ? " at " : "", where);
    return TRUE;
}

static gboolean take_run(sampler *self, track *next, const outcome *run, GError **error)
{
    sweep_point *point = next->point;
    double time_ns = 0;
    /* A function that the body calls may turn out to open ranges. */
    next->has_no_range &= run->ranges->len <= 1;
    if (run->ranges->len <= 1 && !next->has_no_range)
        return pass_over(self, next);
    /* Without --device, the body may choose the GPU. */
    const tally *work = run->tallies->len && self->spec->device < 0 ? run->tallies->pdata[0] : NULL;
    if (work && hardware_device(self->body->gpus, work->first.device))
        self->sweep->device = hardware_device(self->body->gpus, work->first.device);
    next->accepted++;
    if (!sweep_add_run(self->sweep, point, run, !next->is_warm, &time_ns, error))
        return FALSE;
    if (next->is_warm) {
        next->is_done = has_enough_runs(self, next);
    } else {
        memmove(next->recent_ns, next->recent_ns + 1,
                sizeof next->recent_ns - sizeof *next->recent_ns);
        next->recent_ns[G_N_ELEMENTS(next->recent_ns) - 1] = time_ns;
        next->warmups++;
        next->is_warm = is_warm_enough(self, next);
    }
    watch_for_leak(self, next, run);
    return check_correct(self, point, error) && sampler_watch_gpu(self, point, error);
}

/* Times from the two timers cannot be compared, so the points that have any start again. */
static void change_timer(sampler *self)
{
    self->sweep->is_concurrent = TRUE;
    for (guint i = 0; i < self->tracks->len; i++) {
        track *next = track_at(self, i);
        if (!next->point->runs || next->point->failure || next->point->is_skipped)
            continue;
        sweep_clear_runs(next->point);
        start_warming(self, next);
        next->spent_s = next->set_up_in = 0;
        next->is_done = next->is_finished = FALSE;
        self->must_restart = TRUE;
    }
}

static gboolean step(sampler *self, track *next, attempt *made, GError **error)
{
    sweep_point *point = next->point;
    /* A new runner starts cold. */
    if (next->set_up_in != self->runner_number)
        start_warming(self, next);
    run_request request = request_for(self, next);
    if (!references_prepare(self, point, &request, error))
        return FALSE;
    double start = seconds_now();
    next->set_up_in = self->runner_number;
    if (!sampler_run(self, point, request, made, error))
        return FALSE;
    const outcome *run = made->run;
    const note_record *excess = outcome_note(run, NOTE_LAUNCH_EXCESS);
    const note_record *set_aside = outcome_note(run, NOTE_SET_ASIDE);
    self->first_run_at = self->first_run_at ? self->first_run_at : seconds_now();
    /* The first runs also pay for the context, the module and NSPY_SETUP. */
    if (next->started++ >= UNBUDGETED_RUNS || seconds_now() - start > 10 * self->pace.budget_s)
        next->spent_s += seconds_now() - start;
    if (made->failure)
        return fail_run(self, next, made, error);
    if (run->stop.cause == STOP_SKIP)
        return point->is_skipped = next->is_done = TRUE;
    if (!run->done.profiled && sweep_needs_gpu(self->sweep))
        return error_set(error, ERROR_PROFILE,
                         "the GPU's work cannot be timed: %s. See `nspy doctor`.",
                         self->body->gpus->no_profiler);
    self->sweep->is_calibrated |= excess != NULL;
    self->sweep->launch_excess_ns = excess ? excess->amount : self->sweep->launch_excess_ns;
    self->sweep->set_aside_bytes = set_aside ? set_aside->amount : self->sweep->set_aside_bytes;
    next->has_setup |= outcome_note(run, NOTE_SETUP) != NULL;
    point->has_graphs |= run->done.launched_graph != 0;
    if (timer_must_change(self->sweep, run)) {
        change_timer(self);
        if (request.flags & RUN_SERIAL_TIMER)
            return TRUE;
    }
    point->timer = timer_is_serial(self->sweep) && !(request.flags & RUN_SERIAL_TIMER)
                       ? "concurrent"
                       : sweep_timer(self->sweep);
    return run->done.lost_records ? drop_run(self, next, run, error)
                                  : take_run(self, next, run, error);
}

static void show_progress(sampler *self, const track *batch, guint size, const track *next,
                          gboolean is_counting)
{
    double done = self->finished;
    if (!self->listener.progress || seconds_now() - self->shown_at < 0.1)
        return;
    self->shown_at = seconds_now();
    for (const track *other = batch; other < (is_counting ? next : batch + size); other++) {
        double runs = other->point->runs;
        done += other->is_done         ? 1
                : self->spec->runs > 0 ? runs / self->spec->runs
                                       : MIN(1, MAX(other->spent_s / self->pace.budget_s,
                                                    runs / (runs + 2 * ENOUGH_RUNS)));
    }
    g_autofree char *where = sweep_describe_point(self->sweep, next->point);
    g_autofree char *text =
        is_counting ? g_strconcat("Reading counters", *where ? ": " : "", where, NULL)
                    : g_strdup_printf("Measuring %u point%s%s%s", self->expected,
                                      self->expected > 1 ? "s" : "", *where ? ": " : "", where);
    self->listener.progress(self->listener.context, done / self->expected, text);
}

/* What follows a point's timed runs. Replays for counters would disturb other points' times. */
static gboolean count_and_audit(sampler *self, track *batch, guint size, track *next,
                                GError **error)
{
    g_auto(attempt) stopped = {0};
    gboolean is_due = !next->point->failure && !next->point->is_skipped;
    if (is_due && self->counts) {
        show_progress(self, batch, size, next, TRUE);
        if (!sampler_count(self, next->point, request_for(self, next), &stopped, error))
            return FALSE;
        self->runner_number += stopped.run && outcome_ends_runner(stopped.run);
    }
    if (stopped.run && stopped.failure)
        return fail_run(self, next, &stopped, error);
    return !is_due || references_audit(self, next->point, request_for(self, next), error);
}

static gboolean finish_point(sampler *self, track *batch, guint size, track *next, GError **error)
{
    if (next->is_finished)
        return TRUE;
    next->is_finished = TRUE;
    if (!count_and_audit(self, batch, size, next, error))
        return FALSE;
    if (self->pace.finished)
        self->pace.finished(self->pace.context, next->point);
    return TRUE;
}

/* One run. But what NSPY_SETUP keeps in a static belongs to one point, so once a point has reached
 * that, it runs to its end. */
static gboolean take_turn(sampler *self, track *batch, guint size, track *next, GError **error)
{
    do {
        g_auto(attempt) made = {0};
        show_progress(self, batch, size, next, FALSE);
        if (!interrupt_check(error) || !step(self, next, &made, error))
            return FALSE;
    } while (next->has_setup && !next->is_done);
    g_autofree char *where = next->is_done && self->spec->is_verbose
                                 ? sweep_describe_point(self->sweep, next->point)
                                 : NULL;
    if (where)
        sampler_say(self, FALSE, "%s: %u warm-ups and %u runs in %.2f s",
                    *where ? where : "the point", next->warmups, next->point->runs, next->spent_s);
    /* A search keeps each point as soon as it can, in case it is killed. */
    gboolean is_due = next->has_setup || (next->is_done && self->pace.is_quick);
    return !is_due || finish_point(self, batch, size, next, error);
}

static gboolean measure_batch(sampler *self, track *batch, guint size, GError **error)
{
    gint64 oldest_key = batch->reference_key;
    for (const track *next = batch; next < batch + size; next++)
        oldest_key = MIN(oldest_key, next->reference_key);
    references_drop_below(self, oldest_key);
    for (gboolean any = TRUE; any;) {
        any = FALSE;
        for (track *next = batch; next < batch + size; next++) {
            any |= !next->is_done;
            if (!next->is_done && !take_turn(self, batch, size, next, error))
                return FALSE;
        }
    }
    for (track *next = batch; next < batch + size; next++)
        if (!finish_point(self, batch, size, next, error))
            return FALSE;
    return TRUE;
}

/* Points that share a baseline stay together. The baseline goes first, as its output is their
 * reference. */
static int by_group(const void *a, const void *b)
{
    const track *left = a, *right = b;
    if (left->reference_key != right->reference_key)
        return left->reference_key < right->reference_key ? -1 : 1;
    return left->is_baseline != right->is_baseline
               ? right->is_baseline - left->is_baseline
               : (int)left->point->number - (int)right->point->number;
}

gboolean sampler_prepare(sampler *self, sweep_point **points, guint count, GError **error)
{
    g_autofree GError **causes = g_new0(GError *, count);
    double start = seconds_now();
    gboolean ok = self->body->prepare(self->body, points, count, causes, error);
    for (guint i = 0; i < count; i++) {
        ok = ok && (!causes[i] || fail_point(self, points[i], "", &causes[i], FALSE, error));
        g_clear_error(&causes[i]);
    }
    self->sweep->prepare_s += seconds_now() - start;
    return ok;
}

static gboolean measure_points(sampler *self, sweep_point **points, guint count, GError **error)
{
    const sweep *whole = self->sweep;
    guint first = self->tracks->len;
    for (guint i = 0; i < count; i++) {
        track added = {
            points[i],
            .reference_key =
                1 + key_number(self->references, sweep_reference_key(whole, points[i]->texts)),
            .is_baseline = sweep_is_baseline(whole, points[i]),
            .is_warm = self->spec->warmups == 0,
            .is_done = points[i]->failure != NULL,
            .has_no_range = !self->body->has_ranges};
        g_array_append_val(self->tracks, added);
    }
    qsort(track_at(self, first), count, sizeof(track), by_group);
    /* A warm cache belongs to the last run. */
    guint most = self->spec->is_warm ? 1 : BATCH;
    while (first < self->tracks->len) {
        guint size = MIN(most, self->tracks->len - first);
        self->finished = first;
        if (!measure_batch(self, track_at(self, first), size, error))
            return FALSE;
        first = self->must_restart ? 0 : first + size;
        self->must_restart = FALSE;
    }
    return TRUE;
}

sampler *sampler_new(sweep *whole, sweep_body *body, sweep_listener listener)
{
    const sweep_spec *spec = &whole->spec;
    sampler made = {whole,
                    spec,
                    body,
                    listener,
                    {spec->thermal != THERMAL_OFF, spec->thermal_wait_c,
                     .continue_c = spec->thermal_continue_c},
                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                    .tracks = g_array_new(FALSE, FALSE, sizeof(track)),
                    .runner_number = 1,
                    .counts = sweep_wants_counters(spec),
                    .pace = {.budget_s = spec->budget_s}};
    return g_memdup2(&made, sizeof made);
}

void sampler_free(sampler *self)
{
    g_hash_table_unref(self->references);
    g_array_unref(self->tracks);
    g_clear_pointer(&self->groups, g_array_unref);
    g_free(self);
}

gboolean sampler_measure(sampler *self, sweep_point **points, guint count, sampling_pace pace,
                         GError **error)
{
    self->pace = pace;
    g_array_set_size(self->tracks, 0);
    for (guint i = 0; i < count; i++)
        sweep_clear_runs(points[i]);
    return !count || measure_points(self, points, count, error);
}

gboolean sweep_measure(sweep *whole, point_source *source, sweep_body *body,
                       sweep_listener listener, GError **error)
{
    sampler *self = sampler_new(whole, body, listener);
    self->expected = source->expected;
    double start = seconds_now();
    gboolean ok = TRUE;
    for (guint first = 0; ok; first = whole->points->len) {
        source->ask(source, whole);
        guint count = whole->points->len - first;
        if (!count)
            break;
        sweep_point **points = (sweep_point **)whole->points->pdata + first;
        ok = sampler_prepare(self, points, count, error) &&
             measure_points(self, points, count, error);
        for (guint i = 0; ok && source->tell && i < count; i++)
            source->tell(source, points[i]);
    }
    for (guint i = 0; error && error_is(*error, ERROR_INTERRUPT) && i < whole->points->len; i++)
        sweep_keep_warmup(whole, whole->points->pdata[i]);
    sweep_compare_clocks(whole);
    sampler_free(self);
    whole->measure_s = seconds_now() - start - whole->prepare_s;
    return ok;
}
