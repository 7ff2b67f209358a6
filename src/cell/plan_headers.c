/* Whether a unit can do without the user's headers, which may take seconds to compile. A header can
 * change what code means and still let it build, by a macro or an overload. So they are left out
 * only if every name in the unit is accounted for, and all together, as one may need another. */
#include "cell/plan.h"

#include "base/text.h"
#include "cell/libraries.h"
#include "cell/split.h"

static const headers *headers_of(const plan *self) { return self->request.notebook->headers; }

gboolean plan_goes_with_headers(const plan *self, const item *next)
{
    if (next->opened)
        return !library_of_name(next->opened) && headers_mention(headers_of(self), next->opened);
    return next->kind == ITEM_INCLUDE && headers_have(headers_of(self), next->text);
}

static gboolean is_accounted_for(const plan *self, const item *user, const GPtrArray *locals,
                                 const char *name)
{
    const plan_request *request = &self->request;
    const GPtrArray *entries = g_hash_table_lookup(self->index, name);
    const item *last = entries ? ((const entry *)entries->pdata[entries->len - 1])->item : NULL;
    word_use use = headers_mention(headers_of(self), name);
    if (use == WORD_MACRO)
        return FALSE;
    if (is_fixed_name(name) || list_has(locals, name) || list_has(user->fields, name) ||
        list_has(request->axes, name) || (last && last->kind == ITEM_VARIABLE))
        return TRUE;
    /* The headers may overload a function, or bring in a standard header that does. */
    if (last && item_is_function(last) && headers_of(self)->opens_library)
        return FALSE;
    return !use && !is_library_name(name) &&
           (last || plan_any_macro(self, user, name) ||
            (request->overrides && g_hash_table_contains(request->overrides, name)));
}

static gboolean stands_alone(const plan *self, const plan_node *node)
{
    const item *next = node->item;
    if (next->kind == ITEM_GROUP || *next->path || plan_goes_with_headers(self, next))
        return FALSE;
    if (next->kind == ITEM_INCLUDE)
        return !next->is_local_file;
    if (!g_strcmp0(next->opened, "std"))
        return TRUE;
    g_autoptr(GPtrArray) uses = g_ptr_array_new();
    /* A variable that exists needs its type, and no longer its first value. */
    if (node->entry && next->kind == ITEM_VARIABLE && node->entry->state == ENTRY_DEFINED)
        entry_type_uses(node->entry, uses);
    else
        g_ptr_array_extend(uses, next->uses, NULL, NULL);
    g_autoptr(GPtrArray) locals = g_ptr_array_copy(next->locals, NULL, NULL);
    g_autoptr(tokens) all = tokens_new(item_runs(next) ? next->text : "");
    find_locals(all, 0, all->count, locals);
    g_autoptr(GPtrArray) names = plan_expand(self, next, uses);
    for (guint i = 0; i < names->len; i++)
        if (!is_accounted_for(self, next, locals, names->pdata[i]))
            return FALSE;
    return TRUE;
}

gboolean plan_needs_headers(const plan *self)
{
    if (headers_of(self)->is_forced || headers_of(self)->packs)
        return TRUE;
    for (guint i = 0; i < self->reached->len; i++)
        if (!stands_alone(self, self->reached->pdata[i]))
            return TRUE;
    return FALSE;
}
