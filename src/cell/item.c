#include "cell/item.h"

#include "base/text.h"
#include "cell/headers.h"

static void item_free(void *data)
{
    item *self = data;
    GPtrArray *lists[] = {self->names,      self->uses,       self->locals,
                          self->parameters, self->attached,   self->fields,
                          self->undefined,  self->made_names, self->variable.type_uses};
    char *texts[] = {self->text,
                     self->variable.specifiers,
                     self->variable.before,
                     self->variable.after,
                     self->variable.value,
                     self->variable.alignment,
                     self->variable.written};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(self);
}

cell *cell_new(const char *label, const char *source)
{
    cell *self = g_new0(cell, 1);
    self->label = intern(label);
    self->source = g_strdup(source);
    self->items = g_ptr_array_new_with_free_func(item_free);
    self->macros = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    self->inherited = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)cell_free);
    self->conditional = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    self->in_plain_lambdas = g_ptr_array_new();
    self->in_copying_lambdas = g_ptr_array_new();
    self->must_be_captured = g_ptr_array_new();
    self->notes = g_ptr_array_new_with_free_func(g_free);
    self->packs = g_array_new(FALSE, TRUE, sizeof(int));
    return self;
}

void cell_free(cell *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->macros);
    g_hash_table_unref(self->inherited);
    g_hash_table_unref(self->conditional);
    g_ptr_array_unref(self->items);
    g_ptr_array_unref(self->in_plain_lambdas);
    g_ptr_array_unref(self->in_copying_lambdas);
    g_ptr_array_unref(self->must_be_captured);
    g_ptr_array_unref(self->notes);
    g_array_unref(self->packs);
    headers_unref(self->headers);
    g_clear_pointer(&self->flags, g_ptr_array_unref);
    g_free(self->source);
    g_free(self);
}

item *cell_add_item(cell *self, item_kind kind, int line)
{
    item *added = g_new(item, 1);
    *added = (item){
        .kind = kind,
        .cell = self,
        .index = self->items->len,
        .line = line,
        .names = g_ptr_array_new(),
        .uses = g_ptr_array_new(),
        .locals = g_ptr_array_new(),
        .parameters = g_ptr_array_new(),
        .attached = g_ptr_array_new(),
        .fields = g_ptr_array_new(),
        .undefined = g_ptr_array_new(),
        .made_names = g_ptr_array_new(),
        .scope = intern(""),
        .path = intern(""),
        .variable.type_uses = g_ptr_array_new(),
    };
    g_ptr_array_add(self->items, added);
    return added;
}

void cell_make_conditional(cell *self)
{
    item *macro = g_ptr_array_steal_index(self->items, self->items->len - 1);
    if (!g_hash_table_contains(self->conditional, item_name(macro)))
        g_hash_table_insert(self->conditional, (void *)item_name(macro),
                            g_ptr_array_new_with_free_func(item_free));
    g_ptr_array_add(g_hash_table_lookup(self->conditional, item_name(macro)), macro);
}

const item *cell_inherited_macro(const cell *self, const char *name)
{
    const cell *holder = g_hash_table_lookup(self->inherited, name);
    return holder ? holder->items->pdata[0] : NULL;
}

/* It is copied, as its own cell is freed once the notebook has nothing else of it. */
void cell_inherit_macro(const cell *self, const item *displaced)
{
    const char *name = item_name(displaced);
    if (item_is_earlier_version(displaced, self))
        displaced = cell_inherited_macro(displaced->cell, name);
    if (!displaced || displaced->cell == self || g_hash_table_contains(self->inherited, name))
        return;
    cell *holder = cell_new(displaced->cell->label, "");
    item *copy = cell_add_item(holder, displaced->kind, displaced->line);
    copy->text = g_strdup(displaced->text);
    copy->hash = displaced->hash;
    g_ptr_array_extend(copy->names, displaced->names, NULL, NULL);
    g_ptr_array_extend(copy->uses, displaced->uses, NULL, NULL);
    g_ptr_array_extend(copy->locals, displaced->locals, NULL, NULL);
    g_hash_table_insert(self->inherited, (void *)name, holder);
}

gboolean item_is_earlier_version(const item *old, const cell *edited)
{
    return old && edited->id && old->cell->id == edited->id &&
           old->cell->execution != edited->execution;
}

gboolean item_outlasts_macro(const item *self, const char *name)
{
    const GPtrArray *own = g_hash_table_lookup(self->cell->macros, name);
    return own && ((const item *)own->pdata[own->len - 1])->index > self->index;
}

const char *item_name(const item *self) { return self->names->len ? self->names->pdata[0] : ""; }

const char *item_full_name(const item *self)
{
    g_autofree char *name = g_strconcat(self->path, item_name(self), NULL);
    return intern(name);
}

gboolean item_may_be_unbuilt(const item *self)
{
    return self->is_template || self->guard || strchr(self->text, '#');
}

gboolean item_is_macro(const item *self)
{
    return self->kind == ITEM_MACRO || self->kind == ITEM_UNDEF;
}

gboolean item_is_variable(const item *self)
{
    return self->kind == ITEM_VARIABLE || self->kind == ITEM_DEVICE_VARIABLE;
}

gboolean item_is_function(const item *self)
{
    return self->kind == ITEM_FUNCTION || self->kind == ITEM_PROTOTYPE;
}

gboolean item_is_value(const item *self)
{
    gboolean is_extern = self->kind == ITEM_FORWARD && self->variable.specifiers;
    return item_runs(self) || item_is_function(self) || is_extern || self->kind == ITEM_CONSTANT ||
           self->kind == ITEM_DEVICE_VARIABLE;
}

gboolean item_may_have_statics(const item *self)
{
    return (self->kind == ITEM_CONSTANT && !self->is_const) || strstr(self->text, "static") ||
           strstr(self->text, "thread_local") || strstr(self->text, "__thread");
}

const char *run_time_key(const char *name)
{
    g_autofree char *key = g_strconcat(name, " at run time", NULL);
    return intern(key);
}

const char *operator_key(const char *symbol, const char *type)
{
    g_autofree char *key = g_strconcat("operator ", symbol, " ", type, NULL);
    return intern(key);
}

void known_insert(GHashTable *known, const char *name, const item *meaning)
{
    const item *hidden = g_hash_table_lookup(known, name);
    if (hidden && (item_is_variable(hidden) || (item_is_function(hidden) && !hidden->is_constexpr)))
        g_hash_table_insert(known, (void *)run_time_key(name), (void *)hidden);
    g_hash_table_insert(known, (void *)name, (void *)meaning);
}

void item_make_known(const item *self, GHashTable *known)
{
    if (self->kind == ITEM_CONSTANT && self->detail)
        g_hash_table_insert(known, (void *)self->detail, (void *)self);
    if (self->symbol)
        g_hash_table_insert(known, (void *)self->symbol, (void *)self);
    for (guint n = 0; self->kind != ITEM_UNDEF && n < self->names->len; n++)
        if (self->kind != ITEM_FORWARD || !g_hash_table_contains(known, self->names->pdata[n]))
            known_insert(known, self->names->pdata[n], self);
}

gboolean item_runs(const item *self) { return self->kind >= ITEM_VARIABLE; }
