/* Makes lost variables again, by running the cells that declared them. */
#include "session/state.h"

#include "base/interrupt.h"

static GPtrArray *names_lost_by(const notebook *book, const cell *earlier)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < book->entries->len; i++) {
        const entry *next = notebook_entry(book, i);
        if (next->item->cell == earlier && next->loss && item_is_variable(next->item) &&
            !g_str_has_prefix(item_name(next->item), "nspy_"))
            g_ptr_array_add(names, (void *)item_full_name(next->item));
    }
    return names;
}

/* Sets `error` only if %restore cannot go on. */
static gboolean restore(const job *task, const cell *earlier, const char *listed, GError **error)
{
    notebook *book = task->session->notebook;
    g_autoptr(GError) problem = NULL;
    output_print(task->out, "Running %s again, for %s.", earlier->label, listed);
    for (guint i = 0; i < book->entries->len; i++) {
        entry *next = notebook_entry(book, i);
        if (next->item->cell == earlier && next->item->kind == ITEM_DEVICE_VARIABLE)
            next->loss = NULL;
        if (next->item->cell == earlier && earlier->is_program && next->state == ENTRY_LOST)
            *next = (entry){next->item, ENTRY_DORMANT, next->order, .defined_at = next->defined_at,
                            .named_at = next->named_at};
    }
    if (earlier->is_program || restore_cell(task, earlier, &problem))
        return TRUE;
    if (error_is(problem, ERROR_INTERRUPT) || !session_has_runner(task->session))
        return error_take(error, &problem);
    output_warn(task->out, "%s failed%s: %s: %s", earlier->label,
                earlier->has_failed && !error_is(problem, ERROR_COMPILE) ? ", as it did before"
                                                                         : "",
                error_name(problem), problem->message);
    return TRUE;
}

/* Adds "In[4] (x and y)" for each cell that may have changed one of `lost` after it was made. */
static void find_skipped(const history *past, const GPtrArray *lost, GPtrArray *labels,
                         GPtrArray *descriptions)
{
    g_autoptr(GPtrArray) runs = history_leading_to(past, lost);
    for (guint i = 0; i < runs->len; i++) {
        const past_run *run = runs->pdata[i];
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (guint n = 0; n < run->uses->changes->len; n++)
            if (list_has(lost, run->uses->changes->pdata[n]))
                g_ptr_array_add(names, run->uses->changes->pdata[n]);
        g_autofree char *changed = text_list(names, 5);
        if (*changed && !list_has(labels, run->label)) {
            g_ptr_array_add(labels, (void *)run->label);
            g_ptr_array_add(descriptions, g_strdup_printf("%s (%s)", run->label, changed));
        }
    }
}

static GPtrArray *all_lost(const session *self)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < self->cells->len; i++)
        g_ptr_array_extend_and_steal(names, names_lost_by(self->notebook, self->cells->pdata[i]));
    return names;
}

gboolean session_restore(const job *task, GError **error)
{
    session *self = task->session;
    g_autoptr(GPtrArray) lost = all_lost(self);
    g_autoptr(GPtrArray) changers = g_ptr_array_new();
    g_autoptr(GPtrArray) skipped = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) unmade = g_ptr_array_new();
    if (!lost->len)
        output_print(task->out, "No variable is lost.");
    find_skipped(&self->history, lost, changers, skipped);
    for (guint i = 0; i < self->cells->len; i++) {
        const cell *earlier = self->cells->pdata[i];
        g_autoptr(GPtrArray) names = names_lost_by(self->notebook, earlier);
        g_autofree char *listed = text_list(names, 30);
        guint place = 0;
        if (names->len && earlier->ends_runner)
            output_note(task->out,
                        "%s would fail again, so it is not run. Fix it and run it to get %s back.",
                        earlier->label, listed);
        if (!names->len || earlier->ends_runner)
            continue;
        if (!interrupt_check(error) || !restore(task, earlier, listed, error))
            return FALSE;
        g_ptr_array_extend_and_steal(unmade, names_lost_by(self->notebook, earlier));
        if (g_ptr_array_find(changers, earlier->label, &place)) {
            g_ptr_array_remove_index(changers, place);
            g_ptr_array_remove_index(skipped, place);
        }
    }
    g_autofree char *not_run = text_list(skipped, 30);
    g_autofree char *still_lost = text_list(unmade, 30);
    if (skipped->len)
        output_note(task->out,
                    "the variables are as their own cells left them. These cells may have changed "
                    "them later, and "
                    "were not run again: %s.",
                    not_run);
    return !unmade->len ||
           error_set(error, ERROR_USAGE, "%%restore could not make %s again.", still_lost);
}
