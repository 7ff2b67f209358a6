#include "cell/notebook.h"

#include <string.h>

#include "base/text.h"
#include "cell/lexer.h"

notebook *notebook_new(void)
{
    notebook *self = g_new0(notebook, 1);
    self->entries = g_array_new(FALSE, FALSE, sizeof(entry));
    return self;
}

notebook *notebook_copy(const notebook *self)
{
    notebook *copy = notebook_new();
    g_array_append_vals(copy->entries, self->entries->data, self->entries->len);
    copy->next_order = self->next_order;
    copy->headers = headers_ref(self->headers);
    copy->packs = self->packs ? g_array_ref(self->packs) : NULL;
    return copy;
}

void notebook_free(notebook *self)
{
    if (!self)
        return;
    g_array_unref(self->entries);
    headers_unref(self->headers);
    g_clear_pointer(&self->packs, g_array_unref);
    g_free(self);
}

entry *notebook_entry(const notebook *self, guint index)
{
    return &g_array_index(self->entries, entry, index);
}

entry *notebook_find(const notebook *self, const char *name)
{
    const char *known = interned(name);
    entry *forward = NULL;
    for (guint i = self->entries->len; known && i--;) {
        entry *next = notebook_entry(self, i);
        if (!list_has(next->item->names, known))
            continue;
        if (next->item->kind != ITEM_FORWARD && next->item->kind != ITEM_PROTOTYPE)
            return next;
        forward = next;
    }
    return forward;
}

entry *notebook_entry_of(const notebook *self, const item *wanted)
{
    for (guint i = self->entries->len; i--;)
        if (notebook_entry(self, i)->item == wanted)
            return notebook_entry(self, i);
    return NULL;
}

GHashTable *notebook_known(const notebook *self)
{
    GHashTable *known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < self->entries->len; i++)
        item_make_known(notebook_entry(self, i)->item, known);
    return known;
}

static void index_under(GHashTable *index, const char *name, entry *listed)
{
    GPtrArray *list = g_hash_table_lookup(index, name);
    if (!list) {
        list = g_ptr_array_new();
        g_hash_table_insert(index, (void *)name, list);
    }
    if (!list->len || list->pdata[list->len - 1] != listed)
        g_ptr_array_add(list, listed);
}

GHashTable *notebook_index(const notebook *self)
{
    GHashTable *index = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < self->entries->len; i++) {
        entry *next = notebook_entry(self, i);
        index_under(index, next->item->key, next);
        for (guint n = 0; n < next->item->names->len; n++)
            index_under(index, next->item->names->pdata[n], next);
        for (guint n = 0; n < next->item->attached->len; n++)
            index_under(index, next->item->attached->pdata[n], next);
    }
    return index;
}

void notebook_compact(notebook *self)
{
    guint kept = 0;
    for (guint i = 0; i < self->entries->len; i++)
        if (notebook_entry(self, i)->item)
            *notebook_entry(self, kept++) = *notebook_entry(self, i);
    g_array_set_size(self->entries, kept);
}

void notebook_remove(notebook *self, const item *unwanted)
{
    entry *found = notebook_entry_of(self, unwanted);
    if (found)
        found->item = NULL;
    notebook_compact(self);
}

void notebook_bind(notebook *self, const item *variable, const char *type, gsize size,
                   const char *label)
{
    entry *made = notebook_entry_of(self, variable);
    if (!made)
        return;
    made->state = ENTRY_DEFINED;
    made->type = intern(type);
    made->size = size;
    made->made_in = label;
    made->fingerprint = 0;
    made->loss = NULL;
    for (guint i = 0; i < self->entries->len; i++) {
        entry *other = notebook_entry(self, i);
        if (other != made && other->item->key == variable->key && other->state != ENTRY_PENDING)
            other->item = NULL;
    }
    notebook_compact(self);
}

gboolean entry_has_value(const entry *self)
{
    return self->state == ENTRY_DEFINED && item_is_variable(self->item);
}

void notebook_settle(notebook *self)
{
    for (guint i = 0; i < self->entries->len; i++)
        if (notebook_entry(self, i)->state == ENTRY_PENDING) {
            /* One that %restore did not get to is still lost. */
            entry *unmade = notebook_entry(self, i);
            unmade->state = ENTRY_LOST;
            unmade->item = unmade->loss ? unmade->item : NULL;
        }
    notebook_compact(self);
    g_autoptr(GHashTable) index = notebook_index(self);
    for (guint i = 0; i < self->entries->len; i++) {
        entry *next = notebook_entry(self, i);
        if (entry_has_value(next) && !next->fingerprint)
            next->fingerprint = entry_fingerprint(self, index, next);
    }
}

GPtrArray *notebook_lose(notebook *self, const char *why)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < self->entries->len; i++) {
        entry *next = notebook_entry(self, i);
        if (next->has_statics && next->item->kind != ITEM_VARIABLE)
            next->loss = intern(why);
        next->has_statics = FALSE;
        if (!entry_has_value(next) || next->loss)
            continue;
        next->loss = intern(why);
        if (next->item->kind == ITEM_VARIABLE)
            next->state = ENTRY_LOST;
        if (!g_str_has_prefix(item_name(next->item), "nspy_"))
            g_ptr_array_add(names, (void *)item_full_name(next->item));
    }
    return names;
}

GHashTable *notebook_cells(const notebook *self)
{
    GHashTable *cells = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < self->entries->len; i++)
        g_hash_table_add(cells, (void *)notebook_entry(self, i)->item->cell);
    return cells;
}

gboolean entry_is_spellable(const entry *self)
{
    static const char *const marks[] = {"{", "._anon", "__nv_dl", "__nv_hdl", "nspy_body", "$"};
    for (size_t i = 0; self->type && i < G_N_ELEMENTS(marks); i++)
        if (strstr(self->type, marks[i]))
            return FALSE;
    return self->type != NULL;
}

gboolean entry_has_named_type(const entry *self)
{
    return self->item->variable.form == FORM_SPELLED || entry_is_spellable(self);
}

gboolean entry_is_spelled(const entry *self)
{
    /* The type of `decltype(x) y` must not follow a later x. */
    const declared_variable *variable = &self->item->variable;
    return variable->form == FORM_SPELLED &&
           !(strstr(variable->specifiers, "decltype") && entry_is_spellable(self));
}

void entry_type_uses(const entry *self, GPtrArray *names)
{
    const declared_variable *variable = &self->item->variable;
    const GPtrArray *own = variable->type_uses;
    if (!entry_is_spelled(self) && entry_is_spellable(self)) {
        text_free_names(self->type, names);
        if (variable->specifiers && !strstr(variable->specifiers, "decltype"))
            text_free_names(variable->specifiers, names);
        return;
    }
    if (variable->form != FORM_SPELLED)
        own = self->item->uses;
    for (guint i = 0; i < own->len; i++)
        list_add_once(names, own->pdata[i]);
}

char *entry_type_text(const entry *self)
{
    const declared_variable *variable = &self->item->variable;
    if (entry_is_spelled(self) || variable->form == FORM_RUN_SIZED || !entry_is_spellable(self))
        return g_strstrip(g_strconcat(variable->specifiers ? variable->specifiers : "auto",
                                      variable->before, variable->after, NULL));
    const char *inside = strchr(self->type, '<');
    return inside ? g_strstrip(g_strndup(inside + 1, strlen(inside) - 2)) : g_strdup(self->type);
}

headers *notebook_read_headers(const notebook *self, const char *code, const GPtrArray *flags,
                               const GPtrArray *cell_flags)
{
    g_autoptr(GString) includes = g_string_new(NULL);
    g_autoptr(GPtrArray) passing_flags = g_ptr_array_new();
    for (guint i = 0; i < self->entries->len; i++) {
        const item *next = notebook_entry(self, i)->item;
        if (next->kind != ITEM_INCLUDE && next->kind != ITEM_GROUP)
            continue;
        g_string_append_printf(includes, "%s\n", next->text);
        /* A header may have been found through the -I of its own cell. */
        for (guint f = 0; f < list_length(next->cell->flags); f++) {
            char *flag = next->cell->flags->pdata[f];
            if (starts_with(flag, "-I") && flag[2])
                g_ptr_array_add(passing_flags, flag);
        }
    }
    g_string_append(includes, code);
    if (cell_flags)
        g_ptr_array_extend(passing_flags, (GPtrArray *)cell_flags, NULL, NULL);
    return headers_read(&(header_search){includes->str, flags, passing_flags}, self->headers);
}
