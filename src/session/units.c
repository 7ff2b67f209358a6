/* Building with remembered code, which may no longer fit what the notebook has become. */
#include "session/state.h"

#include "cell/paste.h"
#include "cell/split.h"
#include "compile/diagnostics.h"

void unit_clear(unit *self)
{
    g_clear_pointer(&self->plan, plan_free);
    g_clear_pointer(&self->source, g_free);
    g_clear_pointer(&self->diagnostics, g_ptr_array_unref);
    build_clear(&self->build);
}

cell *read_cell(const job *task, const char *source, const GPtrArray *axes, GError **error)
{
    g_autofree char *code = paste_code(task->label, source, error);
    session_refresh(task);
    const notebook *book = task->session->notebook;
    g_autoptr(GHashTable) known = notebook_known(book);
    g_autoptr(GPtrArray) flags = job_all_flags(&(job){.session = task->session}, FALSE);
    g_autoptr(GPtrArray) own_flags = job_all_flags(task, TRUE);
    g_autoptr(headers) outside = notebook_read_headers(book, code ? code : "", flags, own_flags);
    cell *split =
        code ? cell_split(task->label, code,
                          &(split_options){known, axes, outside, .packs = book->packs}, error)
             : NULL;
    if (!split && paste_is_python(source))
        g_prefix_error(error, "hint: %s\n", PYTHON_HINT);
    return split;
}

notebook *draft_with(const job *task, const cell *added)
{
    g_auto(notebook_changes) unused = changes_new();
    notebook *draft = notebook_copy(task->session->notebook);
    notebook_add(draft, added, &unused);
    return draft;
}

static gboolean holds_line(const item *candidate, const diagnostic *place)
{
    int last = candidate->line;
    for (const char *at = candidate->text; (at = strchr(at, '\n')); at++)
        last++;
    return place_name(candidate->cell->label) == place->file && place->line >= candidate->line &&
           place->line <= last;
}

static const plan_node *node_at(const plan *whole, const diagnostic *place)
{
    for (guint i = 0; i < whole->reached->len; i++)
        if (holds_line(((const plan_node *)whole->reached->pdata[i])->item, place))
            return whole->reached->pdata[i];
    return NULL;
}

/* Parameter lists that differ in spelling, as size_t and unsigned long, can be the same list. */
static const item *find_twin(const plan *whole, const item *function, const diagnostic *clash)
{
    const item *twin = NULL;
    for (guint i = 0; i < whole->reached->len; i++) {
        const item *other = ((const plan_node *)whole->reached->pdata[i])->item;
        if (other->kind != ITEM_FUNCTION || other == function || other->cell == function->cell ||
            item_name(other) != item_name(function))
            continue;
        g_autofree char *place = g_strdup_printf("line %d of %s", other->line, other->cell->label);
        if (strstr(clash->message, place))
            return other;
        if (twin)
            return NULL;
        twin = other;
    }
    return twin;
}

/* Whether a later cell has declared the name that a using-declaration brought in. */
static gboolean has_newer_namesake(const plan *whole, const entry *older)
{
    const GPtrArray *list = g_hash_table_lookup(whole->index, item_name(older->item));
    for (guint i = 0; i < list_length(list); i++) {
        const entry *other = list->pdata[i];
        if (item_full_name(other->item) == item_full_name(older->item) &&
            other->item->cell != older->item->cell && other->defined_at > older->defined_at &&
            !other->item->is_using)
            return TRUE;
    }
    return FALSE;
}

/* A function joins the overloads that a using-declaration brought in. If the two cannot stand side
 * by side, the newer one is meant, as with any name that is defined again. */
static gboolean drop_clashing_using(notebook *draft, const plan *whole, const diagnostic *clash,
                                    GPtrArray *notes)
{
    for (guint i = 0; i < whole->reached->len; i++) {
        const plan_node *node = whole->reached->pdata[i];
        if (!node->item->is_using || !node->entry || !has_newer_namesake(whole, node->entry))
            continue;
        g_autofree char *name = g_regex_escape_string(item_name(node->item), -1);
        g_autofree char *pattern = g_strdup_printf(
            "\\b%s\\(.* conflicts with|more than one instance of [a-z ]+\"(\\w+::)*%s\"", name,
            name);
        if (!g_regex_match_simple(pattern, clash->message, G_REGEX_RAW, 0))
            continue;
        g_ptr_array_add(notes, g_strdup_printf("the using-declaration at %s:%d is forgotten, "
                                               "because a newer %s conflicts with it.",
                                               node->item->cell->label, node->item->line,
                                               item_name(node->item)));
        notebook_remove(draft, node->item);
        return TRUE;
    }
    return FALSE;
}

/* Whether an error may come from the rewriting of static variables, and not from the user's code.
 */
static gboolean blames_statics(const unit *failed)
{
    const plan *whole = failed->plan;
    for (guint i = 0; whole->static_names->len && i < failed->diagnostics->len; i++) {
        const diagnostic *next = failed->diagnostics->pdata[i];
        if (next->severity != SEVERITY_ERROR)
            continue;
        const plan_node *node = node_at(whole, next);
        if (!node || node->has_statics)
            return TRUE;
        for (guint n = 0; n < whole->static_names->len; n++)
            if (list_has(node->item->uses, whole->static_names->pdata[n]))
                return TRUE;
    }
    return FALSE;
}

/* Whether the headers that were left out may have what is missing, such as an operator. */
static gboolean blames_headers(const unit *failed)
{
    const diagnostic *first = diagnostics_first_error(failed->diagnostics);
    const plan_node *node = first ? node_at(failed->plan, first) : NULL;
    return !node || node->item->cell != failed->request.cell || strstr(first->message, "operator");
}

/* Lets each definition that has an error see the functions, headers and using-directives of later
 * cells. Returns whether that is news to any. */
static gboolean show_later_items(notebook *draft, const unit *failed)
{
    gboolean is_changed = FALSE;
    for (guint i = 0; i < failed->diagnostics->len; i++) {
        const diagnostic *next = failed->diagnostics->pdata[i];
        for (guint n = 0; next->severity == SEVERITY_ERROR && n < failed->plan->reached->len; n++) {
            const plan_node *node = failed->plan->reached->pdata[n];
            if (holds_line(node->item, next) && plan_hides_later_items(failed->plan, node) &&
                !node->entry->sees_later)
                is_changed = notebook_entry_of(draft, node->item)->sees_later = TRUE;
        }
    }
    return is_changed;
}

/* Sets aside whatever brought code with an error into a unit that did not ask for it. */
static gboolean set_aside(notebook *draft, const unit *failed, GPtrArray *notes)
{
    guint before = notes->len;
    for (guint i = 0; i < failed->diagnostics->len; i++) {
        const diagnostic *next = failed->diagnostics->pdata[i];
        const plan_node *node =
            next->severity == SEVERITY_ERROR ? node_at(failed->plan, next) : NULL;
        const plan_node *cause = node && !node->has_statics ? node->unasked : NULL;
        if (!cause || cause->entry->shelved)
            continue;
        notebook_entry_of(draft, cause->item)->shelved = TRUE;
        g_ptr_array_add(
            notes, g_strdup_printf("what %s:%d defines no longer builds, and is set aside until it "
                                   "or something that it uses is defined again: %s",
                                   cause->item->cell->label, cause->item->line, next->message));
    }
    return notes->len > before;
}

/* Changes `draft` or the unit's request so that another attempt may succeed. */
static gboolean repair(notebook *draft, unit *failed, GPtrArray *notes)
{
    const plan *whole = failed->plan;
    gboolean lacks_name = FALSE;
    if (whole->lacks_headers && blames_headers(failed))
        return failed->request.all_includes = TRUE;
    if (show_later_items(draft, failed))
        return TRUE;
    for (guint i = 0; i < failed->diagnostics->len; i++) {
        const diagnostic *next = failed->diagnostics->pdata[i];
        const plan_node *node = next->severity == SEVERITY_ERROR ? node_at(whole, next) : NULL;
        lacks_name |= node && (diagnostic_undefined_name(next) ||
                               strstr(next->message, "must be a class or namespace"));
        if (node && drop_clashing_using(draft, whole, next, notes))
            return TRUE;
        if (node && node->unasked && set_aside(draft, failed, notes))
            return TRUE;
        gboolean clashes = strstr(next->message, "has already been defined") ||
                           strstr(next->message, "distinguished by return type alone");
        const item *twin = node && clashes && node->item->kind == ITEM_FUNCTION
                               ? find_twin(whole, node->item, next)
                               : NULL;
        if (twin &&
            (twin->cell == whole->request.cell || node->item->cell == whole->request.cell)) {
            notebook_remove(draft, twin->cell == whole->request.cell ? node->item : twin);
            return TRUE;
        }
    }
    for (guint i = 0; lacks_name && !failed->request.all_includes && i < draft->entries->len; i++) {
        const entry *next = notebook_entry(draft, i);
        failed->request.all_includes =
            next->item->kind == ITEM_INCLUDE && !next->shelved && !plan_node_of(whole, next->item);
        if (failed->request.all_includes)
            return TRUE;
    }
    return !failed->request.copies_statics &&
           (failed->request.copies_statics = blames_statics(failed));
}

void unit_plan(const job *task, unit *next, const GPtrArray *flags)
{
    if (next->request.cell) {
        unit_clear(next);
        next->plan = plan_new(&next->request);
        next->source = plan_emit(next->plan);
    }
    next->build = (build){next->source, task->label, flags, .product = next->product};
    job_compiler(task)->route = session_settings(task->session)->route;
}

void unit_take_log(const job *task, unit *built, const char *what)
{
    built->build.flags = NULL;
    if ((task->is_verbose || task->session->settings->is_verbose) && built->build.succeeded)
        output_note(task->out, "%s was built %s.", what, built->build.account);
    built->diagnostics = diagnostics_parse(built->build.log ? built->build.log : "");
}

static gboolean build_once(const job *task, unit *units, guint count, build_progress *progress,
                           void *context, GError **error)
{
    g_autoptr(GPtrArray) flags = job_all_flags(task, units->product == PRODUCT_C_MODULE);
    g_autofree build *builds = g_new0(build, count);
    for (guint i = 0; i < count; i++) {
        units[i].request.all_includes = units->request.all_includes;
        units[i].request.copies_statics = units->request.copies_statics;
        unit_plan(task, &units[i], flags);
        builds[i] = units[i].build;
    }
    gboolean finished = build_all(job_compiler(task), builds, count, progress, context, error);
    for (guint i = 0; i < count; i++) {
        units[i].build = builds[i];
        unit_take_log(task, &units[i], count > 1 ? "a variant" : task->label);
    }
    return finished;
}

gboolean units_build(const job *task, notebook *draft, unit *units, guint count,
                     build_progress *progress, void *context, GError **error)
{
    enum { MOST_ATTEMPTS = 8 };
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    for (int attempts = 1;; attempts++) {
        if (!build_once(task, units, count, progress, context, error))
            return FALSE;
        for (guint i = 0; i < count; i++) {
            if (!units[i].build.succeeded)
                continue;
            if (units[i].product <= PRODUCT_C_MODULE)
                unit_keep_sources(task, &units[i]);
            for (guint n = 0; n < notes->len; n++)
                output_note(task->out, "%s", (const char *)notes->pdata[n]);
            return TRUE;
        }
        if (attempts == MOST_ATTEMPTS || !units->plan || !repair(draft, units, notes))
            return TRUE;
    }
}
