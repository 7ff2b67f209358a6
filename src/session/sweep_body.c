/* The statements of a %%bench as a sweep's body. They are built once for each combination of -D
 * values, and run in the notebook's runner. */
#include "session/state.h"

#include "cell/lexer.h"
#include "compile/machine_code.h"
#include "session/variants.h"

typedef struct cell_body {
    sweep_body base;
    const job *task;
    const sweep *whole;
    sweep_listener listener;
    cell *code;
    notebook *draft;                 /* what the body defines is its own, so this is never kept */
    GPtrArray *names, *declarations; /* of the axes that are no macros */
    variants *builds;
    gboolean needs_variables; /* of the notebook, which a lost runner takes with it */
    gboolean is_surveyed, has_built;
    guint64 hash;
    GHashTable *loaded; /* the ids of the modules that the runner has */
} cell_body;

/* A variable made with one value of a macro cannot be read with another. */
static gboolean check_variable(const plan *whole, const entry *variable, GError **error)
{
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    entry_type_uses(variable, reached);
    notebook_close_over(whole->index, reached);
    for (guint i = 0; i < reached->len; i++)
        if (g_hash_table_contains(whole->request.overrides, reached->pdata[i]))
            return error_set(error, ERROR_USAGE,
                             "the type of the notebook's %s depends on %s, which -D changes. "
                             "Declare %s in the body.",
                             item_name(variable->item), (const char *)reached->pdata[i],
                             item_name(variable->item));
    return TRUE;
}

/* Reads from the code what the measuring needs to know of it. */
static gboolean survey_body(cell_body *self, const sweep_point *first, GError **error)
{
    plan_request request = variants_request(self->builds, first);
    G_GNUC_UNUSED g_autoptr(GHashTable) overrides = request.overrides;
    g_autoptr(plan) whole = plan_new(&request);
    self->is_surveyed = TRUE;
    for (guint i = 0; i < whole->reached->len; i++) {
        const plan_node *node = whole->reached->pdata[i];
        const entry *kept = notebook_entry_of(self->task->session->notebook, node->item);
        if (!kept || !entry_has_value(kept))
            continue;
        self->needs_variables |= node->local || node->item->kind == ITEM_DEVICE_VARIABLE ||
                                 (node->global && !node->unasked);
        if (!check_variable(whole, kept, error))
            return FALSE;
    }
    for (guint i = 0; i < whole->steps->len; i++)
        self->base.has_ranges |=
            list_has(((const item *)whole->steps->pdata[i])->uses, intern("NSPY_RANGE"));
    sweep_text_warn(self->task, whole, self->whole->spec.axes);
    return TRUE;
}

static void show_building(void *context, guint done, guint total)
{
    const cell_body *self = context;
    g_autofree char *text =
        total > 1 ? g_strdup_printf("Building %u variants", total) : g_strdup("Building");
    if (self->listener.progress)
        self->listener.progress(self->listener.context, (double)done / total, text);
}

/* Of the tokens and the flags, so that a cell whose comments changed counts as the same. */
static guint64 hash_code(const cell_body *self, const char *source)
{
    g_autoptr(GPtrArray) flags = job_all_flags(self->task, FALSE);
    g_autoptr(tokens) all = tokens_new(source);
    guint64 hash = 0;
    for (guint i = 0; i < all->count; i++)
        if (!token_is(all, i, "#line") && !token_is(all, i - 2, "nspy_rt_at"))
            hash =
                text_hash(hash, all->source + all->at[i].start, all->at[i].end - all->at[i].start);
    for (guint i = 0; i < flags->len; i++)
        hash = text_hash(hash, flags->pdata[i], strlen(flags->pdata[i]));
    return hash;
}

/* What follows the first batch of builds, and in a search each batch until a variant builds. */
static gboolean check_first_builds(cell_body *self, sweep_point **points, guint count,
                                   GError **error)
{
    const unit *first = variants_unit(self->builds, points[0]);
    self->hash = self->hash ? self->hash : hash_code(self, first->source);
    for (guint i = 0; i < count; i++)
        self->has_built |= variants_unit(self->builds, points[i])->build.succeeded;
    /* If no variant builds, the mistake is the body's. But another shard, or a search's next batch,
     * may have those that do. */
    if (!self->has_built && !((job_is_shard(self->task) || self->whole->spec.searches) &&
                              g_hash_table_size(first->request.overrides)))
        return unit_fail(self->task, first, self->code->source, error);
    if (!self->has_built)
        unit_keep_sources(self->task, first);
    if (self->has_built && !before_first_run(self->task, first, error))
        return FALSE;
    if (first->build.succeeded && !self->whole->spec.searches)
        journal_add_sweep(self->task, first, self->whole->spec.axes, points[0]->texts);
    return TRUE;
}

static gboolean prepare(sweep_body *base, sweep_point **points, guint count, GError **causes,
                        GError **error)
{
    cell_body *self = (cell_body *)base;
    /* The runner makes its CUDA context while the first variants build. */
    if (!self->is_surveyed && self->whole->spec.searches && self->whole->device &&
        self->whole->spec.device < 0 && self->task->session->runner &&
        !self->task->session->runs_python)
        runner_send(self->task->session->runner, REQUEST_WARM, &(warm_request){TRUE, 0},
                    sizeof(warm_request));
    if ((!self->is_surveyed && !survey_body(self, points[0], error)) ||
        !variants_build(self->builds, points, count, show_building, self, error) ||
        (!self->has_built && !check_first_builds(self, points, count, error)))
        return FALSE;
    for (guint p = 0; p < count; p++) {
        const unit *built = variants_unit(self->builds, points[p]);
        if (!built->build.succeeded)
            unit_fail(self->task, built, self->code->source, &causes[p]);
    }
    return TRUE;
}

static gboolean await(sweep_body *base, sweep_point **points, guint count, gboolean *is_ready,
                      GError **error)
{
    cell_body *self = (cell_body *)base;
    for (guint i = 0; i < count; i++)
        variants_start(self->builds, points[i]);
    for (gboolean waits = FALSE, any = FALSE; !any; waits = TRUE) {
        if (!variants_tend(self->builds, waits, error))
            return FALSE;
        for (guint i = 0; i < count; i++)
            any |= is_ready[i] = !variants_is_building(self->builds, points[i]);
    }
    return TRUE;
}

static char *machine_code(sweep_body *base, const sweep_point *point)
{
    return machine_code_digest(variants_unit(((cell_body *)base)->builds, point)->build.path);
}

static void choose(sweep_body *base, sweep_point *point)
{
    cell_body *self = (cell_body *)base;
    if (variants_build(self->builds, &point, 1, NULL, NULL, NULL))
        journal_add_sweep(self->task, variants_unit(self->builds, point), self->whole->spec.axes,
                          point->texts);
}

/* The code with its -D values left out, the user's headers, and the statements that gave the
 * notebook's variables their values. */
static char *identify(sweep_body *base)
{
    const cell_body *self = (const cell_body *)base;
    const session *owner = self->task->session;
    plan_request request = variants_request(self->builds, NULL);
    G_GNUC_UNUSED g_autoptr(GHashTable) overrides = request.overrides;
    g_autoptr(plan) whole = plan_new(&request);
    g_autofree char *source = plan_emit(whole);
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" G_GUINT64_FORMAT, hash_code(self, source));
    for (guint i = 0; i < whole->included->len; i++)
        g_string_append(text, ((const cell *)whole->included->pdata[i])->source);
    for (guint i = 0; i < whole->reached->len; i++) {
        const item *next = ((const plan_node *)whole->reached->pdata[i])->item;
        const entry *kept = notebook_entry_of(owner->notebook, next);
        if (kept && entry_has_value(kept))
            g_ptr_array_add(variables, (void *)item_name(next));
    }
    g_autoptr(GPtrArray) steps = journal_leading_to(owner->journal, variables);
    for (guint i = 0; i < steps->len; i++) {
        const journal_entry *step = steps->pdata[i];
        if (step->measures)
            continue;
        g_string_append(text, step->code);
        for (guint d = 0; d < step->definitions->len; d++)
            g_string_append_printf(text, " %" G_GUINT64_FORMAT,
                                   g_array_index(step->definitions, used_definition, d).hash);
    }
    return g_string_free(text, FALSE);
}

/* A runner never unloads a module, so a long search replaces it, if that costs no state. */
static void renew_runner(cell_body *self, const unit *built, outcome *run)
{
    enum { MOST_LOADED = 256 };
    session *owner = self->task->session;
    g_hash_table_add(self->loaded, GUINT_TO_POINTER(built->build.id));
    if (self->whole->spec.searches && g_hash_table_size(self->loaded) >= MOST_LOADED &&
        !owner->history.runs->len && !self->needs_variables && !owner->runs_python &&
        owner->runner && owner->runner->kind == RUNNER_SPAWNED) {
        g_free(session_lose_runner(owner, "was lost when a search renewed its process"));
        run->runner_ended = TRUE;
    }
    if (outcome_ends_runner(run))
        g_hash_table_remove_all(self->loaded);
}

/* Takes the place of whatever the end of the run looked like. */
static void explain_timeout(const cell_body *self, const note_record *timeout, attempt *made)
{
    const GArray *suspects = made->run->suspects;
    g_autoptr(GPtrArray) kernels = g_ptr_array_new();
    for (guint i = 0; i < suspects->len; i++)
        list_add_once(kernels, g_array_index(suspects, suspect, i).kernel);
    g_autofree char *listed = text_list(kernels, 4);
    made->range =
        suspects->len ? g_array_index(suspects, suspect, suspects->len - 1).range : timeout->range;
    g_clear_error(&made->failure);
    error_set(&made->failure, ERROR_PROFILE, "timed out: a run took longer than --timeout %g%s%s",
              self->whole->spec.timeout_s, kernels->len ? ", after launching " : "", listed);
}

static gboolean run(sweep_body *base, const sweep_point *point, const run_order *order,
                    attempt *made, GError **error)
{
    cell_body *self = (cell_body *)base;
    const job *task = self->task;
    /* A baseline that a search recalled, or built long ago, may have no module now. */
    if (!variants_build(self->builds, (sweep_point **)&point, 1, NULL, NULL, error))
        return FALSE;
    const unit *built = variants_unit(self->builds, point);
    if (!built->build.succeeded)
        return unit_fail(task, built, self->code->source, error);
    g_autofree const char **strings = g_new(const char *, self->whole->axis_count + 2);
    strings[0] = self->whole->baseline_range ? self->whole->baseline_range : "";
    memcpy(strings + 1, point->texts, (self->whole->axis_count + 1) * sizeof *strings);
    if (!session_prepare(task, error))
        return FALSE;
    made->run = run_module(task, &task->session->runner, built, *order, strings);
    explain_outcome(task, built, made->run, RUN_SWEEP, &made->range, &made->failure);
    const note_record *timeout = outcome_note(made->run, NOTE_TIMEOUT);
    if (timeout)
        explain_timeout(self, timeout, made);
    sweep_text_name_arrays(self->code, made->run);
    g_autofree char *lost = outcome_ends_runner(made->run) ? lose_runner_to(task, made->run) : NULL;
    renew_runner(self, built, made->run);
    /* A timeout is expected, as is a fault in a search. Neither may cost the other points their
     * variables. */
    gboolean is_expected =
        timeout || (self->whole->spec.searches && !error_is(made->failure, ERROR_INTERRUPT));
    if (lost && is_expected && self->needs_variables)
        return session_restore(task, error);
    if (lost && *lost)
        error_add_line(&made->failure, "%s", lost);
    /* These are not the point's own, and would only come again. */
    if (error_is(made->failure, ERROR_INTERRUPT) || made->run->stop.cause == STOP_NO_GPU ||
        made->run->stop.cause == STOP_LOAD)
        return error_take(error, &made->failure);
    made->is_last = lost && self->needs_variables;
    if (made->is_last)
        error_add_line(&made->failure,
                       "The body needs the notebook's variables, so the sweep cannot go on.");
    return TRUE;
}

static sensors_record read_sensors(sweep_body *base, const device_record *device)
{
    const job *task = ((const cell_body *)base)->task;
    return machine_sensors(task->session->runner, device, task->out);
}

static guint64 cell_body_hash(const sweep_body *body) { return ((const cell_body *)body)->hash; }

static void cell_body_free(sweep_body *body)
{
    cell_body *self = (cell_body *)body;
    if (self->task->session->runner)
        runner_send(self->task->session->runner, REQUEST_RELEASE, NULL, 0);
    g_clear_pointer(&self->builds, variants_free);
    g_hash_table_unref(self->loaded);
    g_ptr_array_unref(self->names);
    g_ptr_array_unref(self->declarations);
    notebook_free(self->draft);
    cell_free(self->code);
    g_free(self);
}

sweep_body *cell_body_new(const job *task, const char *source, const sweep *whole,
                          sweep_listener listener, GError **error)
{
    cell_body *self = g_new(cell_body, 1);
    *self = (cell_body){{prepare, run, read_sensors, cell_body_hash, cell_body_free,
                         .gpus = job_gpus(task), .identify = identify, .choose = choose},
                        task,
                        whole,
                        listener,
                        .names = g_ptr_array_new(),
                        g_ptr_array_new_with_free_func(g_free),
                        .loaded = g_hash_table_new(NULL, NULL)};
    for (guint i = 0; i < whole->axis_count; i++) {
        const axis *next = whole->spec.axes->pdata[i];
        if (!next->is_macro) {
            g_ptr_array_add(self->names, (void *)next->name);
            g_ptr_array_add(self->declarations, axis_declaration(next, i));
        } else if (next->values->len > 1) {
            self->base.await = await;
            self->base.machine_code = machine_code;
            self->base.width = build_width();
        }
    }
    self->code = read_cell(task, source, self->names, error);
    if (self->code && (self->code->is_program || !self->code->items->len))
        error_set(error, ERROR_USAGE, "%%%%%s takes the statements to measure, %s",
                  whole->spec.searches ? "tune" : "bench",
                  self->code->is_program ? "without a main() around them"
                                         : "on the lines after it");
    else if (self->code)
        self->draft = draft_with(task, self->code);
    if (!self->draft) {
        cell_body_free(&self->base);
        return NULL;
    }
    self->builds =
        variants_new(task, whole, self->draft,
                     (plan_request){PLAN_SWEEP, self->draft, self->code, .axes = self->names,
                                    .axis_declarations = self->declarations});
    return &self->base;
}
