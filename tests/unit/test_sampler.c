/* The sampler, with a body that only makes up its runs' records. */
#include "unit.h"

#include "base/error.h"
#include "sweep/sampling.h"

typedef struct stand_in {
    sweep_body body;
    GString *log;    /* each run's value of x; in brackets, the size of each prepared batch */
    GString *said;   /* warnings */
    int fails_at;    /* the x at which a run fails */
    int no_build_at; /* the x that cannot be prepared */
    int slow_runs;   /* so many of the first runs take twice as long as the next */
    int lossy_runs;  /* so many of the first runs lose records */
    int sm_mhz;
    gboolean failure_is_last;
} stand_in;

static int x_of(const sweep_point *point) { return (int)point->axes[0].integer; }

static gboolean prepare(sweep_body *body, sweep_point **points, guint count, GError **causes,
                        GError **error)
{
    (void)error;
    stand_in *self = (stand_in *)body;
    g_string_append_printf(self->log, "[%u]", count);
    for (guint i = 0; i < count; i++)
        if (x_of(points[i]) == self->no_build_at)
            error_set(&causes[i], ERROR_COMPILE, "does not build");
    return TRUE;
}

/* The point x takes 1000 + (x - 6)^2 nanoseconds, in a range called "work". */
static gboolean run(sweep_body *body, const sweep_point *point, const run_order *order,
                    attempt *made, GError **error)
{
    (void)order, (void)error;
    stand_in *self = (stand_in *)body;
    int x = x_of(point);
    guint64 ns = (guint64)(1000 + (x - 6) * (x - 6)) << MAX(self->slow_runs, 0);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_string_append_printf(self->log, "%d", x);
    self->slow_runs--;
    made->run = outcome_new(names);
    for (guint32 id = 0; id < 2; id++)
        g_array_append_vals(
            made->run->ranges,
            &(range_outcome){.path = id ? "work" : "cell",
                             .end = {.range = id, .host_ns = ns, .bytes = NAN, .flops = NAN}},
            1);
    made->run->done.lost_records = self->lossy_runs-- > 0;
    if (x == self->fails_at) {
        error_set(&made->failure, ERROR_CRASH, "crashed");
        made->range = 1;
        made->is_last = self->failure_is_last;
    }
    return TRUE;
}

static void hear(void *said, gboolean is_warning, const char *text)
{
    if (is_warning)
        g_string_append_printf(said, "%s\n", text);
}

/* Measures the axis, by a grid unless `source` is given. Returns the `bench` table. */
static table *measure(stand_in *self, const char *values, sweep_spec spec, point_source *source,
                      GError **error)
{
    g_autoptr(GPtrArray) axes = axes_new();
    g_auto(grid) all = {0};
    assert_true(axes_add(axes, values, FALSE, NULL));
    spec.axes = axes;
    spec.metrics = LIST("host_time");
    spec.budget_s = 1e3;
    g_autoptr(sweep) whole = sweep_new(&spec, NULL, NULL);
    assert_true(grid_init(&all, whole, 0, 0, NULL));
    self->body = (sweep_body){prepare, run, .gpus = &(hardware){0}, .has_ranges = TRUE};
    self->log = g_string_new(NULL);
    self->said = g_string_new(NULL);
    sweep_measure(whole, source ? source : &all.source, &self->body,
                  (sweep_listener){hear, .context = self->said}, error);
    return sweep_table(whole);
}

static void assert_heard(stand_in *self, const char *runs, const char *warning)
{
    assert_has(self->said->str, warning);
    assert_true(*warning || !self->said->len);
    assert_text(g_string_free(self->log, FALSE), runs);
    g_string_free(self->said, TRUE);
}

TEST(points_take_turns_unless_the_cache_is_to_be_warm)
{
    for (gboolean is_warm = 0; is_warm < 2; is_warm++) {
        stand_in body = {0};
        g_autoptr(table) rows = measure(
            &body, "x=4,5", (sweep_spec){.runs = 2, .warmups = 1, .is_warm = is_warm}, NULL, NULL);
        assert_heard(&body, is_warm ? "[2]444555" : "[2]454545", "");
        assert_near(table_number(rows, 0, COLUMN_MEAN), 1004);
        assert_near(table_number(rows, 1, COLUMN_RUNS), 2);
    }
}

TEST(the_baseline_runs_first)
{
    stand_in body = {0};
    g_autoptr(table) rows =
        measure(&body, "x=1,2,6", (sweep_spec){.runs = 1, .baseline = "x=6"}, NULL, NULL);
    assert_heard(&body, "[3]612", "");
    assert_near(table_number(rows, 0, COLUMN_RELATIVE), 1.025);
}

TEST(auto_warms_up_until_the_times_stop_falling_and_stops_when_they_are_tight)
{
    stand_in body = {.slow_runs = 5};
    g_autoptr(table) rows =
        measure(&body, "x=6", (sweep_spec){.runs = -1, .warmups = -1}, NULL, NULL);
    assert_near(table_number(rows, 0, COLUMN_MAX), 1000);
    assert_near(table_number(rows, 0, COLUMN_RUNS), 10);
    assert_in_range(body.log->len, strlen("[1]") + 16, strlen("[1]") + 18);
    g_string_truncate(body.log, 0);
    assert_heard(&body, "", "");
}

TEST(a_failed_point_is_unknown_and_the_others_go_on)
{
    stand_in body = {.fails_at = 2, .no_build_at = 3};
    g_autoptr(table) rows = measure(&body, "x=1,2,3,4", (sweep_spec){.runs = 2}, NULL, NULL);
    assert_heard(&body, "[4]12414", "range \"work\" failed at x=2: crashed");
    assert_true(isnan(table_number(rows, 1, COLUMN_MEAN)));
    assert_string_equal(table_text(rows, 2, COLUMN_FAILURE), "does not build");
    assert_near(table_number(rows, 3, COLUMN_BEST), 1);
}

TEST(a_failure_stops_a_strict_sweep_or_one_that_cannot_go_on)
{
    for (gboolean is_strict = 0; is_strict < 2; is_strict++) {
        GError *error = NULL;
        stand_in body = {.fails_at = 2, .failure_is_last = !is_strict};
        g_autoptr(table) rows = measure(
            &body, "x=1,2,3", (sweep_spec){.runs = 2, .is_strict = is_strict}, NULL, &error);
        assert_error(&error, "failed at x=2");
        assert_heard(&body, "[3]12", "");
        assert_near(table_number(rows, 0, COLUMN_RUNS), 1);
    }
}

TEST(a_run_that_lost_records_is_made_again)
{
    stand_in body = {.lossy_runs = 2, .slow_runs = 2};
    g_autoptr(table) rows = measure(&body, "x=6", (sweep_spec){.runs = 2}, NULL, NULL);
    assert_heard(&body, "[1]6666", "dropped");
    assert_near(table_number(rows, 0, COLUMN_MAX), 1000);
}

/* Walks up from x=3 for as long as the time falls. */
typedef struct descent {
    point_source source;
    guint next;
    double last_ns;
    gboolean is_done;
} descent;

static void ask_next(point_source *source, sweep *whole)
{
    descent *self = (descent *)source;
    const axis *x = whole->spec.axes->pdata[0];
    if (!self->is_done)
        sweep_add_point(whole, (const char *[]){x->values->pdata[self->next++]},
                        whole->points->len);
}

static void tell_time(point_source *source, const sweep_point *measured)
{
    descent *self = (descent *)source;
    double ns = series_summary(measured->series->pdata[0], METRIC_HOST_TIME).mean;
    self->is_done = ns > self->last_ns;
    self->last_ns = ns;
}

static sensors_record read_clocks(sweep_body *body, const device_record *device)
{
    (void)device;
    return (sensors_record){-1, -1, ((stand_in *)body)->sm_mhz, .memory_mhz = 3000};
}

TEST(only_a_gpu_at_its_full_clocks_is_taken_to_be_awake)
{
    static const device_record device = {.clock_khz = 1980000, .memory_clock_khz = 3000000};
    const int clocks[] = {-1, 345, 1980};
    for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++) {
        stand_in body = {.body.read_sensors = read_clocks, .sm_mhz = clocks[i]};
        sweep whole = {.device = &device, .timing = METRIC_TIME};
        sampler *watcher = sampler_new(&whole, &body.body, (sweep_listener){0});
        assert_false(watcher->thermal.is_awake);
        assert_true(sampler_watch_gpu(watcher, &(sweep_point){0}, NULL));
        assert_int_equal(watcher->thermal.is_awake, clocks[i] == 1980);
        sampler_free(watcher);
    }
}

TEST(a_source_chooses_by_what_it_is_told)
{
    stand_in body = {0};
    descent search = {{ask_next, tell_time, 9}, 2, .last_ns = INFINITY};
    g_autoptr(table) rows =
        measure(&body, "x=1..9:1", (sweep_spec){.runs = 1, .sizes = "none"}, &search.source, NULL);
    assert_heard(&body, "[1]3[1]4[1]5[1]6[1]7", "");
    assert_near(table_number(rows, 3, COLUMN_BEST), 1);
}

RUN_TESTS("sampler", CASE(points_take_turns_unless_the_cache_is_to_be_warm),
          CASE(the_baseline_runs_first),
          CASE(auto_warms_up_until_the_times_stop_falling_and_stops_when_they_are_tight),
          CASE(a_failed_point_is_unknown_and_the_others_go_on),
          CASE(a_failure_stops_a_strict_sweep_or_one_that_cannot_go_on),
          CASE(a_run_that_lost_records_is_made_again),
          CASE(only_a_gpu_at_its_full_clocks_is_taken_to_be_awake),
          CASE(a_source_chooses_by_what_it_is_told))
