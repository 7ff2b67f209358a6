/* All that some names lead to in a notebook, and a hash of it that tells when any of it changes. */
#include "cell/notebook.h"

#include "base/text.h"

typedef struct closure {
    const notebook *book;
    GHashTable *index;
    GPtrArray *names;
    GHashTable *listed, *seen;
    reach_kind how_far;
    guint64 sum;
    guint since; /* if not 0, overloads that were first defined from then on are left out */
    guint first_left_out; /* the lowest `order` among them */
    guint last_run;       /* the highest `defined_at` among the rest */
} closure;

static void close_over_item(closure *self, const item *next);

static void close_over_headers(closure *self, const char *name)
{
    const GPtrArray *outside = headers_named(self->book->headers, name);
    for (guint i = 0; i < outside->len; i++)
        close_over_item(self, outside->pdata[i]);
}

/* A macro that the cell of `user` went on to change is not the one that later cells define. Adds
 * the names in its text to `uses`. */
static void close_over_own_macro(closure *self, const item *user, const char *name, GPtrArray *uses)
{
    g_autoptr(GPtrArray) own =
        g_ptr_array_copy(g_hash_table_lookup(user->cell->macros, name), NULL, NULL);
    if (cell_inherited_macro(user->cell, name) &&
        ((const item *)own->pdata[0])->index > user->index)
        g_ptr_array_add(own, (void *)cell_inherited_macro(user->cell, name));
    for (guint i = 0; i < own->len; i++) {
        const item *macro = own->pdata[i];
        if (macro->kind != ITEM_MACRO || (macro->cell == user->cell && macro->index > user->index))
            continue;
        self->sum += macro->hash;
        for (guint u = 0; u < macro->uses->len; u++)
            list_add_once(uses, macro->uses->pdata[u]);
    }
    const GPtrArray *entries = g_hash_table_lookup(self->index, name);
    for (guint i = 0; i < list_length(entries); i++) {
        const item *group = ((const entry *)entries->pdata[i])->item;
        if (group->kind == ITEM_GROUP &&
            (group->cell == user->cell || !item_outlasts_macro(group, name)))
            close_over_item(self, group);
    }
    close_over_headers(self, name);
}

static void add_uses(closure *self, const item *user, const GPtrArray *names)
{
    g_autoptr(GPtrArray) uses = g_ptr_array_copy((GPtrArray *)names, NULL, NULL);
    for (guint u = 0; u < uses->len; u++) {
        const char *name = uses->pdata[u];
        /* A struct's member `n` has nothing to do with a constant `n` defined later. */
        if (!item_is_variable(user) &&
            (list_has(user->locals, name) || list_has(user->fields, name)))
            continue;
        if (!item_is_macro(user) && item_outlasts_macro(user, name))
            close_over_own_macro(self, user, name, uses);
        else if (g_hash_table_add(self->listed, (void *)name))
            g_ptr_array_add(self->names, (void *)name);
    }
}

static void close_over_item(closure *self, const item *next)
{
    gboolean shapes_types =
        (item_is_macro(next) || next->kind == ITEM_GROUP || next->kind == ITEM_TYPE ||
         next->kind == ITEM_CONSTANT || next->is_constexpr) &&
        (next->kind == ITEM_TYPE || next->names->len);
    gboolean is_code =
        self->how_far == REACH_CODE && (next->kind == ITEM_FUNCTION || next->kind == ITEM_OTHER);
    if (!(shapes_types || is_code) || !g_hash_table_add(self->seen, (void *)next))
        return;
    self->sum += next->hash + (guint64)next->pack;
    /* A template may call an overload of any age, by argument lookup. */
    if (next->is_template)
        self->last_run = G_MAXUINT;
    add_uses(self, next, next->uses);
}

static void close_over_entry(closure *self, const entry *next)
{
    /* Older code does use what is attached to a name, such as a specialisation. */
    if (self->since && next->order >= self->since && item_is_function(next->item) &&
        !next->item->attached->len) {
        self->first_left_out = MIN(self->first_left_out, next->order);
        return;
    }
    if (!item_runs(next->item))
        self->last_run = MAX(self->last_run, next->defined_at);
    close_over_item(self, next->item);
}

/* `uses` are further names to start from, as `user` means them. Both may be NULL. */
static guint64 close_over(closure *self, const item *user, const GPtrArray *uses)
{
    self->listed = g_hash_table_new(NULL, NULL);
    self->seen = g_hash_table_new(NULL, NULL);
    for (guint n = 0; n < self->names->len; n++)
        g_hash_table_add(self->listed, self->names->pdata[n]);
    if (user)
        add_uses(self, user, uses);
    for (guint n = 0; n < self->names->len; n++) {
        const GPtrArray *entries = g_hash_table_lookup(self->index, self->names->pdata[n]);
        for (guint i = 0; i < list_length(entries); i++)
            close_over_entry(self, entries->pdata[i]);
        close_over_headers(self, self->names->pdata[n]);
    }
    g_hash_table_unref(self->listed);
    g_hash_table_unref(self->seen);
    return self->sum << 1;
}

guint64 notebook_hash(const notebook *self, GHashTable *index, GPtrArray *names, reach_kind how_far)
{
    return close_over(&(closure){self, index, names, .how_far = how_far}, NULL, NULL);
}

guint64 notebook_hash_as_of(const notebook *self, GHashTable *index, GPtrArray *names, guint time)
{
    closure state = {
        self, index, names, .how_far = REACH_CODE, .since = time, .first_left_out = G_MAXUINT};
    guint64 hash = close_over(&state, NULL, NULL);
    /* Code that was run after an overload came may now call it. */
    return hash | (state.last_run > state.first_left_out);
}

guint64 notebook_close_over(GHashTable *index, GPtrArray *names)
{
    return notebook_hash(&(notebook){0}, index, names, REACH_TYPES);
}

guint64 entry_fingerprint(const notebook *book, GHashTable *index, const entry *variable)
{
    g_autoptr(GPtrArray) uses = g_ptr_array_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    entry_type_uses(variable, uses);
    return close_over(&(closure){book, index, names, .how_far = REACH_TYPES}, variable->item,
                      uses) |
           1;
}
