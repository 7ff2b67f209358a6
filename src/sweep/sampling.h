/* A sweep under way: what sampler.c and its helpers share. */
#ifndef NSPY_SWEEP_SAMPLING_H
#define NSPY_SWEEP_SAMPLING_H

#include "base/error.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "sweep/sampler.h"

typedef struct thermal_guard {
    gboolean is_on;
    double wait_c, continue_c, read_at;
    gboolean is_awake; /* the GPU has been seen at its full clocks */
} thermal_guard;

struct sampler {
    sweep *sweep;
    const sweep_spec *spec;
    sweep_body *body;
    sweep_listener listener;
    thermal_guard thermal;
    GHashTable *references; /* numbers the results of sweep_reference_key() */
    guint expected, finished, failures;
    GArray *tracks, *groups; /* sampler.c's, and references.c's */
    gint64 oldest_key;       /* see run_request */
    guint runner_number;     /* from 1; it goes up whenever the runner is lost */
    gboolean is_runner_used, must_restart;
    double first_run_at, shown_at;
    gboolean counts; /* hardware counters are wanted, and have not been refused */
    gboolean warned_of_leak, warned_of_drops, warned_of_graph, warned_of_launches;
    sampling_pace pace;
};

void sampler_say(const sampler *self, gboolean is_warning, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

void attempt_clear(attempt *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(attempt, attempt_clear)

/* One run of the body, which notes a lost runner. */
gboolean sampler_run(sampler *self, const sweep_point *point, run_request request, attempt *made,
                     GError **error);

/* references.c: adds to the request for a point's run what its checks need. */
gboolean references_prepare(sampler *self, const sweep_point *point, run_request *request,
                            GError **error);
/* The runner may forget the outputs kept under lower keys. */
void references_drop_below(sampler *self, gint64 key);
/* If a range of a finished point may be keeping its results, checks it with other inputs. */
gboolean references_audit(sampler *self, sweep_point *point, run_request request, GError **error);

/* timer.c */
gboolean timer_is_serial(const sweep *self);
/* Whether the sweep is on the serial timer, and this run needs the other. */
gboolean timer_must_change(const sweep *self, const outcome *run);
/* For the point's next run. */
guint32 timer_flags(const sweep *self, const sweep_point *point);

/* counter_runs.c: runs a point again to add counters to its samples. `timed` is the request of a
 * timed run. If a run is cut short, `*stopped` is left with it. */
gboolean sampler_count(sampler *self, const sweep_point *point, run_request timed, attempt *stopped,
                       GError **error);

/* thermal.c: reads the sensors if it is time to, notes them for `point`, and waits while the GPU
 * is hot. */
gboolean sampler_watch_gpu(sampler *self, sweep_point *point, GError **error);

#endif
