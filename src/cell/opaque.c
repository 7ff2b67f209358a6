/* Places the items that are opaque, because what they declare or need is not fully known: headers,
 * using-directives, pragmas and what a macro defines. Any of them may bring in an overload, so
 * older definitions stay before them unless there is a reason to move. */
#include "cell/plan.h"

#include "base/text.h"
#include "cell/libraries.h"

static gboolean is_opaque(const plan_node *node)
{
    const item *self = node->item;
    return self->kind == ITEM_OTHER || (self->kind == ITEM_GROUP && !self->only_tests) ||
           self->hides_names ||
           (self->kind == ITEM_INCLUDE && (self->is_local_file || node->has_statics));
}

void plan_keep_opaque_in_place(const plan *self, const cell *written)
{
    g_autoptr(GPtrArray) since = g_ptr_array_new();
    g_autoptr(GPtrArray) with_directives = g_ptr_array_new();
    plan_node *opaque = NULL;
    for (guint i = 0; i < written->items->len; i++) {
        plan_node *node = plan_node_of(self, written->items->pdata[i]);
        if (!node || node->item->kind == ITEM_STATEMENT)
            continue;
        /* Cells that test the same condition share its group, so it must not draw their code. */
        if (node->item->only_tests)
            g_ptr_array_extend(node->needs, with_directives, NULL, NULL);
        else if (opaque && opaque->item->made_key && !is_opaque(node) &&
                 !lists_meet(opaque->item->made_names, node->names))
            plan_try_to_follow(node, opaque);
        else if (opaque)
            g_ptr_array_add(node->needs, opaque);
        gboolean has_directives =
            !node->item->only_tests && !item_runs(node->item) && strchr(node->item->text, '#');
        if (has_directives && is_opaque(node))
            g_ptr_array_set_size(with_directives, 0);
        if (has_directives)
            g_ptr_array_add(with_directives, node);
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
           (node->item->kind == ITEM_INCLUDE || node->item->is_using || !node->needs->len);
}

static int by_order(const void *a, const void *b)
{
    return (int)(*(plan_node *const *)a)->entry->order -
           (int)(*(plan_node *const *)b)->entry->order;
}

void plan_follow_older_items(const plan *self)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GPtrArray) relied_on = g_ptr_array_new();
    /* Those of them that follow all older ones, so that to follow one is to follow those too. */
    g_autoptr(GHashTable) complete = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < self->reached->len; i++)
        if (((const plan_node *)self->reached->pdata[i])->entry)
            g_ptr_array_add(nodes, self->reached->pdata[i]);
    g_ptr_array_sort(nodes, by_order);
    for (guint i = 0; i < nodes->len; i++) {
        plan_node *node = nodes->pdata[i];
        gboolean follows_all = TRUE, is_relied = is_relied_on(node);
        for (guint r = relied_on->len; r--;) {
            plan_node *older = relied_on->pdata[r];
            gboolean follows =
                older->entry->order < node->entry->order && plan_try_to_follow(node, older);
            follows_all &= follows;
            if (follows && g_hash_table_contains(complete, older))
                break;
        }
        if (is_relied)
            g_ptr_array_add(relied_on, node);
        if (is_relied && follows_all)
            g_hash_table_add(complete, node);
    }
}

static gboolean is_other_opaque(const plan_node *opaque, const plan_node *user)
{
    return is_opaque(opaque) && opaque->entry && user->entry &&
           opaque->item->cell != user->item->cell;
}

static gboolean is_later_opaque(const plan_node *opaque, const plan_node *user)
{
    return is_other_opaque(opaque, user) && opaque->entry->order > user->entry->order;
}

gboolean plan_hides_later_items(const plan *self, const plan_node *user)
{
    for (guint i = user->place + 1; user->entry && i < self->reached->len; i++) {
        const plan_node *next = self->reached->pdata[i];
        if (is_other_opaque(next, user) || list_has(user->new_overloads, next) ||
            (plan_is_later(next, user) && (lists_meet(next->item->names, user->names) ||
                                           lists_meet(next->item->attached, user->names))))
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

/* Whether a using-directive is sure not to bring in the name, because cells alone fill its
 * namespace, and they put nothing there that has the name or may hide it. */
static gboolean namespace_lacks(const plan *self, const item *directive, const char *name)
{
    g_autofree char *path = g_strconcat(directive->opened, "::", NULL);
    gboolean is_own = FALSE;
    if (library_of_name(directive->opened) ||
        headers_mention(self->request.notebook->headers, directive->opened))
        return FALSE;
    for (guint i = 0; i < self->reached->len; i++) {
        const plan_node *node = self->reached->pdata[i];
        if (!strstr(node->item->path, path))
            continue;
        if (is_opaque(node) || node->item->kind == ITEM_INCLUDE ||
            list_has(node->item->names, name))
            return FALSE;
        is_own |= starts_with(node->item->path, path);
    }
    return is_own;
}

/* Whether an item whose declarations nspy has not read may bring in this name. */
static gboolean may_bring(const plan *self, const item *opaque, const char *name)
{
    const headers *outside = self->request.notebook->headers;
    if (opaque->made_names->len)
        return list_has(opaque->made_names, name);
    if (opaque->is_using && list_has(opaque->uses, intern("std")))
        return may_be_in_std(name);
    if (opaque->is_using)
        return !opaque->opened || !namespace_lacks(self, opaque, name);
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

/* Whether it is known to bring in an overload of one of the notebook's functions that `user` calls.
 */
static gboolean does_overload(const plan *self, const item *opaque, const GPtrArray *files,
                              const plan_node *user)
{
    g_autofree char *path = opaque->opened ? g_strconcat(opaque->opened, "::", NULL) : NULL;
    for (guint n = 0; n < user->names->len; n++) {
        const GPtrArray *namesakes = g_hash_table_lookup(self->index, user->names->pdata[n]);
        const item *added = namesakes ? find_in(self, files, user->names->pdata[n]) : NULL;
        gboolean is_brought = added && item_is_function(added), has_other = FALSE;
        for (guint i = 0; i < list_length(namesakes); i++) {
            const item *next = ((const entry *)namesakes->pdata[i])->item;
            if (next->kind != ITEM_FUNCTION || item_name(next) == item_name(user->item))
                continue;
            gboolean is_inside = path && strstr(next->path, path);
            is_brought |= is_inside && !starts_with(user->item->path, next->path);
            has_other |= !is_inside;
        }
        if (is_brought && has_other)
            return TRUE;
    }
    return FALSE;
}

static gboolean should_see(const plan_node *user, const plan_node *opaque)
{
    return user->entry && !item_runs(user->item) && user->item->cell != opaque->item->cell &&
           user->entry->defined_at > opaque->entry->order;
}

static void serve(const plan *self, plan_node *opaque, const GPtrArray *files, plan_node *user)
{
    const GPtrArray *names = user->names;
    gboolean has_axes = self->request.overrides && g_hash_table_size(self->request.overrides);
    guint spelled = user->item->uses->len;
    gboolean is_open = user->entry->defined_at > opaque->entry->order; /* it was run again */
    if (!is_open && (!item_runs(user->item) || plan_rebuilds(user)) &&
        may_overload(self, opaque->item, files, user->item))
        plan_watch(self, (plan_side){opaque, user, .user_is_first = TRUE});
    /* A -D axis can bring new code to life, and a variant that fails is not built again. */
    else if (has_axes && (strstr(opaque->item->text, "include") || opaque->item->is_using))
        is_open |= item_may_be_unbuilt(user->item) || names->len > spelled;
    gboolean may_need = user->entry->sees_later || (is_open && !files->len);
    /* The names that come from macros may be new in any case. */
    for (guint n = is_open ? 0 : spelled; !may_need && n < names->len; n++)
        may_need = find_in(self, files, names->pdata[n]) != NULL;
    if (may_need)
        g_ptr_array_add(user->follows, opaque);
}

void plan_serve_older_items(const plan *self)
{
    for (guint o = 0; o < self->reached->len; o++) {
        plan_node *opaque = self->reached->pdata[o];
        g_autoptr(GPtrArray) files =
            is_opaque(opaque) && opaque->entry ? new_files(self, opaque) : NULL;
        for (guint i = 0; files && i < self->reached->len; i++) {
            plan_node *user = self->reached->pdata[i];
            if (is_later_opaque(opaque, user))
                serve(self, opaque, files, user);
            if ((files->len || opaque->item->opened) && should_see(user, opaque) &&
                does_overload(self, opaque->item, files, user))
                plan_watch(self, (plan_side){opaque, user, .is_expected = TRUE});
        }
    }
}

static gboolean may_supply(const plan *self, const plan_node *opaque, const plan_node *user)
{
    g_autoptr(GPtrArray) files = new_files(self, opaque);
    gboolean may = !g_strcmp0(opaque->item->opened, "std");
    for (guint n = 0; !may && n < user->names->len; n++)
        may = find_in(self, files, user->names->pdata[n]) ||
              may_bring(self, opaque->item, user->names->pdata[n]);
    return may;
}

void plan_supply_failed_items(const plan *self)
{
    for (guint i = 0; i < self->reached->len; i++) {
        plan_node *user = self->reached->pdata[i];
        for (guint o = 0; user->entry && user->entry->sees_later && o < self->reached->len; o++) {
            plan_node *opaque = self->reached->pdata[o];
            if (is_other_opaque(opaque, user) && may_supply(self, opaque, user))
                plan_try_to_follow(user, opaque);
        }
    }
}
