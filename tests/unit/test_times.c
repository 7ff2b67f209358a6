/* The choice of a timer, and what is said of times, with a body that makes up its GPU records. */
#include "unit.h"

#include "sweep/sampler.h"

enum { EXCESS_NS = 1000 };

/* What the range "work" does at the point x = its index. */
typedef struct workload {
    guint launches, streams;
    guint64 ns, first_ns, host_ns; /* of each launch; of each in the first run; of the range */
    gboolean is_graph;
    double bytes, set_aside;
} workload;

typedef struct stand_in {
    sweep_body body;
    const workload *loads;
    GString *log; /* for each run, its x, and S or C for its timer */
} stand_in;

static gboolean prepare(sweep_body *body, sweep_point **points, guint count, GError **causes,
                        GError **error)
{
    (void)body, (void)points, (void)count, (void)causes, (void)error;
    return TRUE;
}

static gboolean run(sweep_body *body, const sweep_point *point, const run_order *order,
                    attempt *made, GError **error)
{
    (void)error;
    const stand_in *self = (const stand_in *)body;
    const workload *load = &self->loads[point->number];
    gboolean is_serial = (order->request.flags & RUN_SERIAL_TIMER) != 0;
    guint64 ns = (order->request.flags & RUN_FIRST) && load->first_ns ? load->first_ns : load->ns;
    g_string_append_printf(self->log, "%u%c ", point->number, is_serial ? 'S' : 'C');
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    made->run = outcome_new(names);
    for (guint32 id = 0; id < 2; id++)
        g_array_append_vals(made->run->ranges,
                            &(range_outcome){.path = id ? "work" : "cell",
                                             .end = {.host_ns = load->host_ns,
                                                     .bytes = load->bytes ? load->bytes : NAN,
                                                     .flops = NAN}},
                            1);
    for (guint i = 0, streams = MAX(load->streams, 1); i < load->launches; i++) {
        guint64 start = 1 + i / streams * ns;
        activity_record kernel = {start, start + ns + (is_serial && i ? EXCESS_NS : 0), .range = 1,
                                  .stream = i % streams};
        outcome_add(made->run, &(frame){RECORD_ACTIVITIES, sizeof kernel, (char *)&kernel});
    }
    if (order->request.flags & RUN_CALIBRATE)
        g_array_append_vals(made->run->notes,
                            &(note_record){NOTE_LAUNCH_EXCESS, .amount = EXCESS_NS}, 1);
    if (load->set_aside)
        g_array_append_vals(made->run->notes,
                            &(note_record){NOTE_SET_ASIDE, .amount = load->set_aside}, 1);
    made->run->done = (done_record){.launched_graph = (guint32)load->is_graph, .profiled = TRUE};
    return TRUE;
}

static sensors_record read_sensors(sweep_body *body, const device_record *device)
{
    (void)body, (void)device;
    return (sensors_record){-1, -1, -1, -1, -1};
}

typedef struct measured {
    table *rows;
    char *runs, *warnings;
} measured;

static void measured_clear(measured *self)
{
    table_free(self->rows);
    g_free(self->runs);
    g_free(self->warnings);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(measured, measured_clear)

static measured measure(const workload loads[2], gboolean is_warm)
{
    /* Its memory's peak is 1000 GB/s. */
    static const device_record gpu = {
        .l2_bytes = 1 << 20, .memory_clock_khz = 1000000, .memory_bus_bits = 4000};
    g_autoptr(GPtrArray) axes = axes_new();
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(device_record));
    g_auto(grid) all = {0};
    assert_true(axes_add(axes, "x=0,1", FALSE, NULL));
    g_autoptr(sweep) whole =
        sweep_new(&(sweep_spec){axes, .sizes = "none", .runs = 2, .warmups = 1, .budget_s = 1e3,
                                .is_warm = is_warm, .thermal = THERMAL_OFF},
                  NULL, NULL);
    whole->device = &gpu;
    assert_true(grid_init(&all, whole, 0, 0, NULL));
    stand_in body = {
        {prepare, run, read_sensors, .gpus = &(hardware){.devices = none}, .has_ranges = TRUE},
        loads,
        g_string_new(NULL)};
    assert_true(sweep_measure(whole, &all.source, &body.body, (sweep_listener){0}, NULL));
    g_autoptr(GPtrArray) warnings = sweep_warnings(whole);
    g_ptr_array_add(warnings, NULL);
    return (measured){sweep_table(whole), g_string_free(body.log, FALSE),
                      g_strjoinv("\n", (char **)warnings->pdata)};
}

TEST(the_serial_timers_excess_is_taken_off_many_launches)
{
    g_auto(measured) got = measure((workload[]){{10, .ns = 6000}, {1, .ns = 65000}}, FALSE);
    assert_string_equal(got.runs, "0C 1C 0S 1S 0S 1S ");
    assert_near(table_number(got.rows, 0, COLUMN_MEAN), 60000);
    assert_near(table_number(got.rows, 0, COLUMN_BEST), 1);
    assert_string_equal(got.warnings, "");
}

TEST(a_set_aside_at_any_point_is_warned_of)
{
    g_auto(measured) got =
        measure((workload[]){{1, .ns = 9500, .set_aside = 30 << 20}, {1, .ns = 9900}}, FALSE);
    assert_has(got.warnings, "30 MiB of L2 is set aside for persisting lines");
}

TEST(a_late_graph_has_the_earlier_points_measured_again)
{
    g_auto(measured) got =
        measure((workload[]){{3, .ns = 5000}, {3, .ns = 5000, .is_graph = TRUE}}, TRUE);
    assert_string_equal(got.runs, "0C 0S 0S 1C 1C 1C 0C 0C 0C ");
    for (guint row = 0; row < 2; row++) {
        assert_string_equal(table_text(got.rows, row, COLUMN_TIMER), "concurrent");
        assert_near(table_number(got.rows, row, COLUMN_RUNS), 2);
        assert_near(table_number(got.rows, row, COLUMN_TIED), 1);
    }
}

TEST(overlap_that_wins_brings_in_the_span)
{
    g_auto(measured) got = measure((workload[]){{1, .ns = 90000}, {2, 2, .ns = 50000}}, FALSE);
    assert_string_equal(table_text(got.rows, 1, COLUMN_METRIC), "gpu_span");
    assert_string_equal(table_text(got.rows, 0, COLUMN_CAVEAT), "slower by span");
    assert_near(table_number(got.rows, 2, COLUMN_BEST), 1);
    assert_has(got.warnings, "ranks the variants otherwise");
}

TEST(work_on_the_host_brings_in_the_wall_time)
{
    g_auto(measured) got = measure(
        (workload[]){{1, .ns = 20000, .host_ns = 600000}, {1, .ns = 100000, .host_ns = 9000}},
        FALSE);
    assert_string_equal(table_text(got.rows, 1, COLUMN_METRIC), "host_time");
    assert_true(!table_number(got.rows, 0, COLUMN_BEST) && table_number(got.rows, 2, COLUMN_BEST));
}

TEST(a_used_up_input_and_an_impossible_rate_are_warned_of)
{
    g_auto(measured) got = measure((workload[]){{1, .ns = 3000, .first_ns = 70000, .bytes = 1e3},
                                                {1, .ns = 1000000, .bytes = 1.1e9}},
                                   FALSE);
    assert_has(got.warnings, "x=0 took 70 µs in its first run");
    assert_has(got.warnings, "x=1 reads 1100 GB/s, which is impossible");
}

RUN_TESTS("times", CASE(the_serial_timers_excess_is_taken_off_many_launches),
          CASE(a_set_aside_at_any_point_is_warned_of),
          CASE(a_late_graph_has_the_earlier_points_measured_again),
          CASE(overlap_that_wins_brings_in_the_span),
          CASE(work_on_the_host_brings_in_the_wall_time),
          CASE(a_used_up_input_and_an_impossible_rate_are_warned_of))
