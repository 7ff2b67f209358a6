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

/* Whether later code may rely on it with no name to show that. An item that needs others is left
 * out unless it is a header or a using-directive, because it would draw those ahead with it. */
static gboolean is_relied_on(const plan_node *node)
{
    return is_opaque(node) && node->entry && !node->item->is_operator &&
           (node->item->kind == ITEM_INCLUDE || starts_with(node->item->text, "using") ||
            !node->needs->len);
}

void plan_follow_older_items(const plan *self)
{
    g_autoptr(GPtrArray) relied_on = g_ptr_array_new();
    for (guint i = 0; i < self->reached->len; i++)
        if (is_relied_on(self->reached->pdata[i]))
            g_ptr_array_add(relied_on, self->reached->pdata[i]);
    /* The last one before each node is enough, as that one follows the one before it. */
    for (guint i = 0; i < self->reached->len; i++) {
        plan_node *node = self->reached->pdata[i], *last = NULL;
        for (guint r = 0; node->entry && r < relied_on->len; r++) {
            plan_node *older = relied_on->pdata[r];
            if (older->entry->order < node->entry->order &&
                (!last || older->entry->order > last->entry->order))
                last = older;
        }
        if (last)
            g_ptr_array_add(node->follows, last);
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

/* The headers that an #include is the first to bring in. None, for another kind of item. */
static GPtrArray *new_files(const plan *self, const plan_node *opaque)
{
    const headers *outside = self->request.notebook->headers;
    GPtrArray *files = g_ptr_array_new();
    if (opaque->item->kind != ITEM_INCLUDE)
        return files;
    for (guint i = 0; i < self->reached->len; i++) {
        const plan_node *other = self->reached->pdata[i];
        if (other->item->kind == ITEM_INCLUDE && other->entry &&
            other->entry->order < opaque->entry->order)
            add_files(outside, headers_find(outside, other->item->text, NULL), files);
    }
    guint earlier = files->len;
    add_files(outside, headers_find(outside, opaque->item->text, NULL), files);
    return earlier ? g_ptr_array_remove_range(files, 0, earlier) : files;
}

/* What one of the files declares under this name, or NULL. */
static const item *find_in(const plan *self, const GPtrArray *files, const char *name)
{
    const GPtrArray *list = headers_named(self->request.notebook->headers, name);
    for (guint i = 0; i < list->len; i++)
        if (list_has(files, ((const item *)list->pdata[i])->cell))
            return list->pdata[i];
    return NULL;
}

/* Whether an item whose declarations nspy has not read may bring in this name. */
static gboolean may_bring(const plan *self, const item *opaque, const char *name)
{
    const headers *outside = self->request.notebook->headers;
    if (opaque->made_names->len)
        return list_has(opaque->made_names, name);
    if (starts_with(opaque->text, "using"))
        return !list_has(opaque->uses, intern("std")) || may_be_in_std(name);
    if (opaque->kind == ITEM_GROUP)
        return g_regex_match_simple("#\\s*include\\s*\"", opaque->text, G_REGEX_RAW, 0);
    return opaque->kind == ITEM_INCLUDE && !headers_find(outside, opaque->text, NULL) &&
           headers_mention(outside, name);
}

/* Whether the opaque item, which brings in `files`, may overload a function that `user` calls. */
static gboolean may_overload(const plan *self, const item *opaque, const GPtrArray *files,
                             const item *user)
{
    for (guint n = 0; n < user->uses->len; n++) {
        const char *name = user->uses->pdata[n];
        const item *known = g_hash_table_lookup(self->known, name);
        const item *added = find_in(self, files, name);
        gboolean is_own =
            known && item_is_function(known) && known != user && !strstr(known->text, "__global__");
        if (added ? item_is_function(added) && (is_own || !item_may_be_unbuilt(user))
                  : is_own && may_bring(self, opaque, name))
            return TRUE;
    }
    return FALSE;
}

static void serve(const plan *self, plan_node *opaque, const GPtrArray *files, plan_node *user)
{
    g_autoptr(GPtrArray) names = plan_expand(self, user->item, user->item->uses);
    const char *text = opaque->item->text;
    gboolean has_axes = self->request.overrides && g_hash_table_size(self->request.overrides);
    guint spelled = user->item->uses->len;
    gboolean is_open = user->entry->defined_at > opaque->entry->order; /* it was run again */
    if (!is_open && (!item_runs(user->item) || plan_rebuilds(user)) &&
        may_overload(self, opaque->item, files, user->item))
        plan_watch(self, (plan_side){opaque, user, TRUE});
    /* A -D axis can bring new code to life, and a variant that fails is not built again. */
    else if (has_axes && (strstr(text, "include") || starts_with(text, "using")))
        is_open |= item_may_be_unbuilt(user->item) || names->len > spelled;
    gboolean may_need = user->entry->sees_later || (is_open && !files->len);
    /* The names that come from macros may be new in any case. */
    for (guint n = is_open ? 0 : spelled; !may_need && n < names->len; n++)
        may_need = find_in(self, files, names->pdata[n]) != NULL;
    if (may_need)
        g_ptr_array_add(user->follows, opaque);
}

static void serve_older(const plan *self, plan_node *opaque)
{
    g_autoptr(GPtrArray) files = NULL;
    for (guint i = 0; i < self->reached->len; i++) {
        if (!is_later_opaque(opaque, self->reached->pdata[i]))
            continue;
        files = files ? files : new_files(self, opaque);
        serve(self, opaque, files, self->reached->pdata[i]);
    }
}

void plan_serve_older_items(const plan *self)
{
    for (guint i = 0; i < self->reached->len; i++)
        if (is_opaque(self->reached->pdata[i]))
            serve_older(self, self->reached->pdata[i]);
}
