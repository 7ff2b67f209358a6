#include "profile/profile.h"

#include <math.h>
#include <regex.h>

#include "analyze/counters.h"
#include "analyze/launches.h"
#include "base/error.h"
#include "profile/findings.h"
#include "profile/hierarchy.h"
#include "profile/hot_lines.h"
#include "profile/trace.h"

typedef struct profiler {
    const profile_spec *spec;
    const profile_body *body;
    profile *out;
    GArray *report;
    regex_t kernels;
    GPtrArray *asked;    /* metrics, interned */
    table_style details; /* of the tables that follow the verdict, if there is one */
} profiler;

static char *title_for(const profiler *self, const char *what)
{
    return self->spec->name ? g_strdup_printf("%s: %s", what, self->spec->name) : g_strdup(what);
}

static gboolean add_details(const profiler *self, table *made, const char *caption)
{
    return report_styled(self->report, made, caption, self->details);
}

/* The words of --set and --metrics, interned. */
static GPtrArray *asked_names(const profile_spec *spec)
{
    GPtrArray *names = list_split(spec->sets);
    g_ptr_array_extend_and_steal(names, list_split(spec->metrics));
    return names;
}

static gboolean wants_hierarchy(const profile_spec *spec)
{
    g_autoptr(GPtrArray) names = asked_names(spec);
    return list_has(names, intern("memory")) || list_has(names, intern("full"));
}

static gboolean was_replayed(const outcome *run)
{
    for (guint i = 0; i < run->profile.counts->len; i++)
        if (g_array_index(run->profile.counts, count_outcome, i).values)
            return TRUE;
    return FALSE;
}

static gboolean add_kernels(const profiler *self, const outcome *run, const char *timer)
{
    table *kernels = kernels_table(run, self->body->gpus->devices, timer);
    g_autofree char *warmed =
        self->spec->warmups ? g_strdup_printf("One run, after %.0f to warm up", self->spec->warmups)
                            : g_strdup("One run, not warmed up");
    for (guint row = kernels->rows->len; self->spec->kernels && row--;)
        if (regexec(&self->kernels, table_text(kernels, row, "Kernel"), 0, NULL, 0))
            g_ptr_array_remove_index(kernels->rows, row);
    if (self->spec->kernels && !kernels->rows->len && run->is_done)
        report_say(self->report, PART_WARNING, "no kernel that ran matches --kernel '%s'.",
                   self->spec->kernels);
    return add_details(self, kernels,
                       strcmp(timer, "replay") ? warmed : "Times are from the counters' replay");
}

static gboolean add_ranges(const profiler *self, const outcome *run, gboolean is_replay,
                           const char *caption)
{
    table *ranges = ranges_table(run, is_replay);
    g_autoptr(GPtrArray) early = g_ptr_array_new_with_free_func(g_free);
    for (guint row = 0; row < ranges->rows->len; row++)
        if (table_number(ranges, row, "Asynchronous") == 1)
            g_ptr_array_add(early, g_strdup_printf("\"%s\"", table_text(ranges, row, "Range")));
    g_autofree char *listed = text_list(early, 6);
    gboolean any = add_details(self, ranges, caption);
    if (early->len)
        report_say(self->report, PART_WARNING,
                   "%s %s ended before the GPU had done the work: the host's time there is only "
                   "that of an asynchronous launch. Read the GPU columns, or synchronise inside.",
                   early->len > 1 ? "the ranges" : "the range", listed);
    return any;
}

static void add_timeline(const profiler *self, const outcome *run)
{
    /* A longer trace takes long to write, so an archive has it only if --trace asked for it. */
    enum { MOST_KEPT = 200000 };
    g_autoptr(timeline) events = timeline_of(run);
    g_autofree char *title = title_for(self, "Timeline");
    const device_record *device =
        run->tallies->len ? hardware_device(self->body->gpus,
                                            ((const tally *)run->tallies->pdata[0])->first.device)
                          : NULL;
    events->subtitle = device ? g_strdup(device->name) : NULL;
    if (events->count)
        report_picture(self->report, draw_timeline(events, title));
    if (self->spec->wants_trace || (events->count && events->count <= MOST_KEPT))
        self->out->trace = render_trace(events);
}

static void warn_of_refusal(const profiler *self, const char *what, const refusal *refused)
{
    g_autofree char *reason = refused->error ? explain_refused(refused) : NULL;
    if (reason)
        report_say(self->report, PART_WARNING, "%s: %s.", what, reason);
}

static void note_sampling(const profiler *self, const outcome *run, const char *verb)
{
    if (run->done.passed_over)
        report_say(self->report, PART_NOTE,
                   "only the first %.0f launches of each kernel and shape were %s, and %u others "
                   "were not. --launches N takes more, and --kernel REGEX chooses.",
                   self->spec->launches, verb, run->done.passed_over);
    if (run->done.launched_graph)
        report_say(self->report, PART_WARNING,
                   "kernels launched by a graph were timed, but not %s.", verb);
}

static void add_roofline(const profiler *self, const GArray *kernels)
{
    table *placed = roofline_table(kernels);
    guint missing = kernels->len - placed->rows->len;
    g_autofree char *title = title_for(self, "Roofline");
    if (placed->rows->len)
        report_picture(self->report, draw_roofline(placed, title));
    add_details(self, placed, NULL);
    if (missing)
        report_say(self->report, PART_NOTE,
                   "%u of %u kernels have no place on the roofline: they did no FP32, FP64 or "
                   "tensor arithmetic, or moved nothing through DRAM.",
                   missing, kernels->len);
}

static void add_hierarchy(const profiler *self, const outcome *run, const GArray *kernels)
{
    table *traffic = hierarchy_table(kernels);
    g_autofree char *title = title_for(self, "Memory hierarchy");
    if (traffic->rows->len)
        report_picture(self->report, draw_hierarchy(traffic, title, dram_caveat(run, kernels)));
    add_details(self, traffic, dram_caveat(run, kernels));
}

static void add_answer(const profiler *self, const GArray *kernels, kernel_code *code)
{
    table *verdicts = verdict_table(kernels);
    guint all = verdicts->rows->len, unjudged = 0;
    for (guint row = 0; row < all; row++)
        unjudged += !*table_text(verdicts, row, "Bound");
    if (!report_styled(self->report, verdicts, NULL, TABLE_TITLED))
        return;
    if (!report_styled(self->report, findings_table(kernels, code), NULL, TABLE_TITLED) &&
        !unjudged)
        report_say(self->report, PART_TEXT,
                   "No findings: no kernel shows a fault that is worth mending.");
    if (unjudged)
        report_say(
            self->report, PART_WARNING,
            "counters are missing for %u of %u kernels, so a fault in them may go unreported.",
            unjudged, all);
}

static gboolean asks_dram_bytes(const profiler *self)
{
    for (guint i = 0; i < self->asked->len; i++)
        if (starts_with(self->asked->pdata[i], "dram__bytes"))
            return TRUE;
    return FALSE;
}

static void add_counters(const profiler *self, const outcome *run, const GArray *kernels)
{
    const refusal *refused = &run->profile.refusals[FACILITY_COUNTERS];
    gboolean has_values = was_replayed(run);
    if (has_values && wants_hierarchy(self->spec))
        add_hierarchy(self, run, kernels);
    if (has_values && self->spec->has_roofline)
        add_roofline(self, kernels);
    /* Counters that were asked for by name are part of the answer. */
    report_styled(self->report, counters_table(kernels, self->asked, self->body->known),
                  asks_dram_bytes(self) ? dram_caveat(run, kernels) : NULL,
                  list_length(self->spec->metrics) ? TABLE_TITLED : self->details);
    add_details(self, sol_table(kernels), NULL);
    if (has_values)
        note_sampling(self, run, "replayed");
    else if (!kernels->len)
        note_sampling(self, run, "counted");
    if (has_values && outcome_note(run, NOTE_CUPTI_REPLAY) && self->body->prints &&
        self->body->prints(self->body->context))
        report_say(self->report, PART_NOTE,
                   "a kernel that calls printf prints again in each pass of its replay. Its "
                   "changes to memory happen once.");
    const char *problem = self->body->gpus->no_gpu      ? "there is no GPU here"
                          : has_values || !kernels->len ? NULL
                          : catalogue_problem(self->body->known)
                              ? catalogue_problem(self->body->known)
                              : "CUPTI gave no values";
    warn_of_refusal(self, "hardware counters could not be read",
                    refused->error ? refused
                                   : &(refusal){run->done.cuda_error ? NULL : problem, NULL});
}

static void add_lines(const profiler *self, const outcome *run, kernel_code *code)
{
    const refusal *refused = &run->profile.refusals[FACILITY_SAMPLING];
    gboolean any = report_styled(self->report, lines_table(run, code), NULL, TABLE_TITLED);
    report_styled(self->report, sass_table(run, code), NULL, TABLE_FOLDED);
    if (any && !profile_wants_counters(self->spec))
        note_sampling(self, run, "sampled");
    if (any && !run->profile.excess_launches->len)
        report_say(self->report, PART_NOTE,
                   "wasted sectors and bank conflicts were not counted for each line: %s.",
                   run->profile.refusals[FACILITY_EXCESS].error
                       ? run->profile.refusals[FACILITY_EXCESS].error
                       : "that needs CUDA 13, and room for a copy of the GPU's memory");
    if (run->done.lost_samples)
        report_say(self->report, PART_WARNING,
                   "the sampler's buffer filled, so the shares are of part of a "
                   "kernel's run. A smaller problem avoids that.");
    const char *problem = self->body->gpus->no_gpu ? "there is no GPU here"
                          : any || run->done.cuda_error
                              ? NULL
                              : "no kernel was launched directly and ran long enough, or its code "
                                "is a library's that an earlier cell loaded";
    warn_of_refusal(self, "--lines took no samples from the hardware's counters",
                    refused->error ? refused : &(refusal){problem, NULL});
}

void report_gaps(GArray *report, const outcome *run, const hardware *gpus)
{
    if (!run->is_done || run->done.cuda_error)
        return;
    if (run->done.lost_records)
        report_say(report, PART_WARNING,
                   "CUPTI gave no record for %" G_GUINT64_FORMAT
                   " launches or copies, so the kernels table is short of them.",
                   run->done.lost_records);
    if (outcome_note(run, NOTE_NOT_RESTORED))
        report_say(report, PART_WARNING,
                   "CUPTI could not restore memory after a replay, so a kernel's changes to it "
                   "happened twice.");
    if (!run->done.profiled)
        report_say(report, PART_WARNING, "the GPU work was not profiled: %s. See `nspy doctor`.",
                   gpus->no_profiler ? gpus->no_profiler : "CUPTI did not start");
}

void report_held_back_timer(GArray *report, const outcome *run)
{
    enum { SHORT_KERNEL_NS = 20000 };
    guint64 launches = 0, total_ns = 0;
    for (guint i = 0; i < run->tallies->len; i++) {
        const tally *work = run->tallies->pdata[i];
        launches += work->name ? work->count : 0;
        total_ns += work->name ? work->total_ns : 0;
    }
    if (outcome_note(run, NOTE_OWN_TIMER) && total_ns < SHORT_KERNEL_NS * launches)
        report_say(report, PART_NOTE,
                   "the cell times short kernels with CUDA events, and tracing adds a few µs to "
                   "each launch, so its own times are too long. %%config profile=off runs cells "
                   "as plain programs do.");
}

/* The tables that any run has. */
static void add_activity(const profiler *self, const outcome *run, gboolean is_serial)
{
    gboolean is_replay = was_replayed(run);
    const char *caveat =
        is_serial ? "Kernels ran one at a time, and are not in the host's times" : NULL;
    const refusal *migration = &run->profile.refusals[FACILITY_MIGRATION];
    gboolean any = add_kernels(self, run,
                               is_replay   ? "replay"
                               : is_serial ? "serial"
                                           : "concurrent");
    any |= add_details(self, copies_table(run), NULL);
    any |= add_details(self, api_table(run), caveat);
    any |= add_ranges(self, run, is_replay, caveat);
    if (!is_serial)
        add_timeline(self, run);
    if (migration->error)
        report_say(self->report, PART_WARNING,
                   "page migration is not shown: CUPTI cannot trace it here (%s).",
                   migration->error);
    if (!any && run->is_done && run->stop.cause == STOP_NONE)
        report_say(self->report, PART_NOTE,
                   "the cell made no CUDA call and opened no range. "
                   "NSPY_RANGE(\"name\") times host code.");
    report_gaps(self->report, run, self->body->gpus);
}

/* The answer comes first. `second` is the run for lines that follows one for counters, or NULL. */
static void write_report(profiler *self, const outcome *run, const outcome *second)
{
    gboolean counts = profile_wants_counters(self->spec);
    const outcome *sampled = self->spec->has_lines && !counts ? run : second;
    g_autoptr(kernel_code) code = kernel_code_new(self->body, sampled);
    g_autoptr(GArray) kernels = counted_kernels(run, self->body->gpus->devices);
    gboolean has_answer = was_replayed(run) || (sampled && sampled->profile.samples->len);
    self->details = has_answer ? TABLE_FOLDED : TABLE_TITLED;
    add_answer(self, kernels, code);
    if (sampled)
        add_lines(self, sampled, code);
    if (counts)
        add_counters(self, run, kernels);
    add_activity(self, run, counts || sampled);
    if (second) {
        report_say(self->report, PART_NOTE, "the cell ran a second time, for --lines.");
        report_gaps(self->report, second, self->body->gpus);
    }
    if (kernel_code_problem(code))
        report_say(
            self->report, PART_NOTE,
            "findings have no lines, and samples in the toolkit's headers stay there, as %s.",
            kernel_code_problem(code));
}

/* The warm-ups come first, then the run for counters or the timeline, then any run for lines. */
static gboolean run_all(profiler *self, const GPtrArray *collected, GError **error)
{
    const profile_spec *spec = self->spec;
    gboolean counts = profile_wants_counters(spec), ok = TRUE;
    guint first = (guint)spec->warmups, last = first + (counts && spec->has_lines);
    g_autoptr(outcome) measured = NULL;
    g_autoptr(outcome) second = NULL;
    for (guint i = 0; ok && i <= last; i++) {
        guint32 flags = i < first              ? 0
                        : counts && i == first ? RUN_COUNT_KERNELS
                        : spec->has_lines      ? RUN_SAMPLE
                                               : 0;
        /* The concurrent timer adds instructions to a kernel, which counters and samples would see.
         */
        flags |= RUN_TRACE | (flags ? RUN_SERIAL_TIMER : 0);
        run_order order = {
            {.flags = flags, .launches = (guint32)spec->launches, .rtol = NAN, .atol = NAN},
            collected,
            spec->kernels,
            .reloads = i && (flags & RUN_SAMPLE)};
        g_autoptr(outcome) run = NULL;
        ok = self->body->run(self->body->context, &order, &run, error);
        if (i >= first)
            *(i == first ? &measured : &second) = g_steal_pointer(&run);
    }
    if (measured)
        write_report(self, measured, second);
    return ok;
}

/* Fills `asked`, and `collected` with those and the metrics that the standard tables need. */
static gboolean choose_metrics(const profiler *self, GPtrArray *collected, GError **error)
{
    const catalogue *known = self->body->known;
    g_autoptr(GPtrArray) names = asked_names(self->spec);
    for (guint i = 0; i < names->len; i++)
        if (!catalogue_expand(known, strcmp(names->pdata[i], "time") ? names->pdata[i] : GPU_TIME,
                              "time", self->asked, error))
            return FALSE;
    g_ptr_array_extend(collected, self->asked, NULL, NULL);
    add_summary_metrics(known, collected);
    if (wants_hierarchy(self->spec))
        add_hierarchy_metrics(known, collected);
    if (self->spec->has_roofline)
        add_roofline_metrics(known, collected);
    return TRUE;
}

gboolean profile_measure(const profile_spec *spec, const profile_body *body, profile *out,
                         GError **error)
{
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    g_autoptr(GPtrArray) collected = g_ptr_array_new();
    *out = (profile){.report = report_new()};
    profiler self = {spec, body, out, out->report, .asked = asked};
    /* The collector matches the pattern too, with libc alone, so the syntax is POSIX's. */
    char reason[200];
    int problem =
        regcomp(&self.kernels, spec->kernels ? spec->kernels : "", REG_EXTENDED | REG_NOSUB);
    if (problem && regerror(problem, &self.kernels, reason, sizeof reason))
        return error_set(error, ERROR_USAGE, "--kernel '%s': %s", spec->kernels, reason);
    gboolean ok = (!profile_wants_counters(spec) || choose_metrics(&self, collected, error)) &&
                  run_all(&self, collected, error);
    regfree(&self.kernels);
    return ok;
}

void profile_clear(profile *self)
{
    g_clear_pointer(&self->report, g_array_unref);
    if (self->trace)
        g_string_free(self->trace, TRUE);
}
