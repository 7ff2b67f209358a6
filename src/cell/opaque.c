/* Places the items that are opaque, because what they declare or need is not fully known: headers,
 * using-directives, pragmas and what a macro defines. Any of them may bring in an overload, so
 * older definitions stay before them unless there is a reason to move. */
#include "cell/plan.h"

#include "base/text.h"
#include "cell/libraries.h"

static gboolean is_opaque(const plan_node *node)
{
    const item *self = node->item;
    return self->kind == ITEM_OTHER || self->kind == ITEM_GROUP || self->hides_names ||
           (self->kind == ITEM_INCLUDE && (self->is_local_file || node->has_statics));
}

void plan_keep_opaque_in_place(const plan *self, const cell *written)
{
    g_autoptr(GPtrArray) since = g_ptr_array_new();
    plan_node *opaque = NULL;
    for (guint i = 0; i < written->items->len; i++) {
        plan_node *node = plan_node_of(self, written->items->pdata[i]);
        if (!node || node->item->kind == ITEM_STATEMENT)
            continue;
        if (opaque)
            g_ptr_array_add(node->needs, opaque);
        if (is_opaque(node)) {
            g_ptr_array_extend(node->needs, since, NULL, NULL);
            g_ptr_array_set_size(since, 0);
            opaque = node;
        } else if (!item_runs(node->item)) {
            g_ptr_array_add(since, node);
        }
    }
}

static gboolean is_later_opaque(const plan_node *opaque, const plan_node *user)
{
    return is_opaque(opaque) && opaque->entry && user->entry &&
           opaque->item->cell != user->item->cell && opaque->entry->order > user->entry->order;
}

gboolean plan_hides_later_items(const plan *self, const plan_node *user)
{
    for (guint i = user->place + 1; user->entry && i < self->reached->len; i++) {
        const plan_node *next = self->reached->pdata[i];
        if (is_later_opaque(next, user) ||
            (plan_is_later(next, user) && lists_meet(next->item->names, user->item->uses)))
            return TRUE;
    }
    return FALSE;
}

/* Adds `file`, which may be NULL, and the headers that it includes. */
static void add_files(const headers *outside, const cell *file, GPtrArray *files)
{
    if (!file || list_has(files, file))
        return;
    g_ptr_array_add(files, (void *)file);
    for (guint i = 0; i < file->items->len; i++) {
        const item *next = file->items->pdata[i];
        if (next->kind == ITEM_INCLUDE)
            add_files(outside, headers_find(outside, next->text, file), files);
    }
}

/* Whether one of the files declares any of `names`, from index `from` on. */
static gboolean declares_any(const plan *self, const GPtrArray *files, const GPtrArray *names,
                             guint from)
{
    for (guint n = from; n < names->len; n++) {
        const GPtrArray *list = headers_named(self->request.notebook->headers, names->pdata[n]);
        for (guint i = 0; i < list->len; i++)
            if (list_has(files, ((const item *)list->pdata[i])->cell))
                return TRUE;
    }
    return FALSE;
}

/* Whether the opaque item, which includes `files`, may overload a function among `names`. */
static gboolean may_overload(const plan *self, const item *opaque, const GPtrArray *files,
                             const GPtrArray *names)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    for (guint n = 0; n < names->len; n++) {
        const item *known = g_hash_table_lookup(self->known, names->pdata[n]);
        if (!known || !item_is_function(known))
            continue;
        if (starts_with(opaque->text, "using") && is_library_name(names->pdata[n]))
            return TRUE;
        g_ptr_array_add(functions, names->pdata[n]);
    }
    return declares_any(self, files, functions, 0);
}

static void serve_older(const plan *self, plan_node *opaque)
{
    const headers *outside = self->request.notebook->headers;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    if (opaque->item->kind == ITEM_INCLUDE)
        add_files(outside, headers_find(outside, opaque->item->text, NULL), files);
    for (guint i = 0; i < self->reached->len; i++) {
        plan_node *user = self->reached->pdata[i];
        if (!is_later_opaque(opaque, user))
            continue;
        g_autoptr(GPtrArray) names = plan_expand(self, user->item, user->item->uses);
        gboolean was_run_since = user->entry->defined_at > opaque->entry->order;
        /* Otherwise, only a macro that has changed can have given it a name from the files. */
        guint first_new = was_run_since ? 0 : user->item->uses->len;
        if (user->entry->sees_later ||
            (files->len ? declares_any(self, files, names, first_new) : was_run_since))
            g_ptr_array_add(user->follows, opaque);
        else if (!was_run_since && (!item_runs(user->item) || plan_rebuilds(user)) &&
                 may_overload(self, opaque->item, files, names))
            plan_watch(self, (plan_side){opaque, user, TRUE});
    }
}

void plan_serve_older_items(const plan *self)
{
    for (guint i = 0; i < self->reached->len; i++)
        if (is_opaque(self->reached->pdata[i]))
            serve_older(self, self->reached->pdata[i]);
}
