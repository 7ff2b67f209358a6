/* All that a runner reported of one run, gathered in nspy. GPU work is totalled as it arrives, so
 * the totals are exact and the memory bounded however many launches there are. */
#ifndef NSPY_RECORD_OUTCOME_H
#define NSPY_RECORD_OUTCOME_H

#include <glib.h>

#include "record/channel.h"
#include "record/record.h"

/* The activities that share a kind, a kernel, a part of a range and a stream. */
typedef struct tally {
    activity_record first;
    const char *name; /* the demangled kernel; NULL for other work */
    guint64 count, total_ns, min_ns, max_ns, start_ns, end_ns, bytes;
    gboolean grid_varies, block_varies, shared_varies;
} tally;

typedef struct range_outcome {
    const char *path;
    guint32 parent;
    range_end_record end;
} range_outcome;

typedef struct failed_call {
    failure_record record;
    const char *function, *kernel, *error_name, *error_text;
    limits_record limits; /* max_threads is 0 if they are not known */
} failed_call;

typedef struct info_outcome {
    info_record record;
    const char *name, *text;
} info_outcome;

typedef struct suspect {
    const char *kernel;
    guint32 range;
} suspect;

typedef struct call_total {
    guint64 count, total_ns, min_ns, max_ns;
} call_total;

typedef struct count_outcome {
    count_record record;
    const char *kernel; /* NULL for a stretch of a range */
    double *values;     /* one for each of the outcome's metrics; NULL if it was not counted */
} count_outcome;

/* An instruction's samples for one stall, or with no samples, its excess in one launch. */
typedef struct samples_outcome {
    const char *kernel, *file, *stall;
    guint32 line, samples;
    gint64 offset; /* of the instruction in its function; -1 if it is not known */
    guint64 excess_sectors, excess_wavefronts;
} samples_outcome;

typedef struct refusal {
    const char *error, *call; /* NULL if there was none */
} refusal;

enum { MOST_EVENTS = 2000000 };

/* What only a run for a profile reports. */
typedef struct profile_outcome {
    /* Each activity and call, up to MOST_EVENTS in all, if the caller sets `keeps_events`. */
    gboolean keeps_events;
    GArray *activities, *calls;
    guint64 events_left_out;
    GArray *call_totals; /* by name id */
    GPtrArray *metrics;  /* interned */
    GArray *counts, *samples;
    GPtrArray *excess_launches; /* the kernel of each launch whose excess was counted */
    refusal refusals[FACILITY_COUNT];
} profile_outcome;

typedef struct outcome {
    profile_outcome profile;
    GPtrArray *names;   /* the runner's, by id */
    GPtrArray *tallies; /* in order of first launch */
    GArray *ranges, *failures, *infos, *checks, *notes, *suspects;
    stop_record stop;
    const char *stop_message, *stop_detail;
    gboolean is_done;
    done_record done;
    const char *error_name, *error_text;
    /* Set by whoever waited for the run. */
    gboolean runner_ended, was_killed;
    int wait_status;
    GHashTable *tally_index;
    GStringChunk *strings;
} outcome;

/* A run that is asked for. A sweep or a profile orders runs, and its body carries them out. */
typedef struct run_order {
    run_request request;
    const GPtrArray *metrics; /* to count from this run on, interned; NULL for no change */
    const char *kernels;      /* with `metrics`: a pattern for those to count; NULL for all */
    gboolean reloads;         /* the code must be loaded anew, as it has run before */
} run_order;

/* Whether the runner is gone, or of no more use. */
static inline gboolean outcome_ends_runner(const outcome *run)
{
    return run->runner_ended || run->done.cuda_error;
}

/* `names` is the runner's list of interned names, which RECORD_NAME adds to. */
outcome *outcome_new(GPtrArray *names);
void outcome_free(outcome *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(outcome, outcome_free)

/* Takes in a record, and returns FALSE if it is not one of a run's results. Malformed records are
 * dropped: a cell can write anywhere in the runner. */
gboolean outcome_add(outcome *self, const frame *record);

const char *outcome_name(const outcome *self, guint32 id);
/* A lasting copy, as valid UTF-8, of what frame_string() gives; "" past the last. */
const char *outcome_string(outcome *self, const frame *record, size_t head_size, size_t index);

/* profile.c: the outcome's `profile`. */
void profile_outcome_init(profile_outcome *self);
void profile_outcome_clear(profile_outcome *self);
gboolean profile_outcome_add(outcome *self, const frame *record);
void profile_outcome_keep(profile_outcome *self, GArray *events, const void *event);

/* The first note of this kind, or NULL. */
const note_record *outcome_note(const outcome *self, note_kind kind);

void tally_merge(tally *into, const tally *more);

/* The path of a range of this run; "" for the whole run or an unknown one. */
const char *outcome_range_path(const outcome *self, guint32 range);

#endif
