/* Adding a cell to a notebook: which older items its own replace, and which variables that costs.
 */
#include "cell/notebook.h"

#include <string.h>

#include "base/text.h"

notebook_changes changes_new(void)
{
    return (notebook_changes){g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(),
                              g_ptr_array_new(), g_ptr_array_new()};
}

void changes_clear(notebook_changes *self)
{
    GPtrArray *lists[] = {self->forgotten, self->retyped, self->refused, self->removed, self->kept};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
}

static gboolean same_function(const item *prototype, const item *other)
{
    size_t length = strlen(prototype->key) - 1;
    return strlen(other->key) == length && !strncmp(prototype->key, other->key, length);
}

/* Whether `fresh` takes the place of `old`, which is listed under `name`. */
static gboolean replaces(const item *fresh, const item *old, const char *name)
{
    if (fresh->kind == ITEM_VARIABLE && old->kind == ITEM_VARIABLE)
        return FALSE; /* only once it has been made */
    if (fresh->key == old->key)
        return TRUE;
    if (!list_has(old->names, name) || fresh->path != old->path)
        return FALSE;
    if (item_is_function(fresh) && item_is_function(old)) {
        if (old->kind == ITEM_PROTOTYPE && same_function(old, fresh))
            return old->detail != fresh->detail || fresh->has_defaults;
        return fresh->kind == ITEM_PROTOTYPE && same_function(fresh, old) &&
               old->detail != fresh->detail;
    }
    /* An #if that undefines a macro builds on the one that defined it. And one whose own cell
     * went on to change the macro is done with it. */
    if (fresh->kind == ITEM_GROUP || old->kind == ITEM_GROUP)
        return fresh->kind == old->kind && !starts_with(name, BRANCH_PREFIX) &&
               !item_outlasts_macro(old, name) &&
               (!list_has(fresh->undefined, name) || list_has(old->undefined, name));
    /* A function is one more overload beside those that a using-declaration brought in. */
    if (fresh->kind == ITEM_FORWARD || fresh->kind == ITEM_UNDEF ||
        (old->is_using && !old->brings_object &&
         (item_is_function(fresh) || fresh->kind == ITEM_OTHER)))
        return FALSE;
    return old->kind != ITEM_FORWARD || fresh->kind != ITEM_TYPE;
}

static void find_replaced(GHashTable *index, const item *fresh, GPtrArray *out)
{
    for (guint n = 0; n <= fresh->names->len; n++) {
        const char *name = n ? fresh->names->pdata[n - 1] : fresh->key;
        const GPtrArray *list = g_hash_table_lookup(index, name);
        for (guint i = 0; list && i < list->len; i++) {
            entry *old = list->pdata[i];
            if (old->item && replaces(fresh, old->item, name))
                list_add_once(out, old);
        }
    }
}

static gboolean is_remembered(const item *self)
{
    /* Of a cell's directives for one macro, the last is what later cells see. */
    const GPtrArray *directives = g_hash_table_lookup(self->cell->macros, item_name(self));
    if (item_is_macro(self))
        return directives->pdata[directives->len - 1] == self;
    return self->kind != ITEM_STATEMENT && self->kind != ITEM_EXPRESSION &&
           self->kind != ITEM_CHECK;
}

/* `cause` completes "was dropped when … changed its type". */
static void drop_retyped(notebook *self, const char *cause, notebook_changes *changes)
{
    g_autoptr(GHashTable) index = notebook_index(self);
    g_autofree char *why = g_strdup_printf("was dropped when %s changed its type", cause);
    for (guint i = 0; i < self->entries->len; i++) {
        entry *next = notebook_entry(self, i);
        if (!entry_has_value(next) || !next->fingerprint ||
            next->fingerprint == entry_fingerprint(self, index, next))
            continue;
        const GPtrArray *namesakes = g_hash_table_lookup(index, next->item->key);
        g_ptr_array_add(changes->forgotten, (void *)item_full_name(next->item));
        if (namesakes->len == 1)
            g_ptr_array_add(changes->retyped, (void *)item_full_name(next->item));
        next->fingerprint = 0;
        if (next->item->kind == ITEM_VARIABLE) {
            next->state = ENTRY_LOST;
            next->loss = intern(why);
        }
    }
}

/* Whether a program's item may replace these without touching a name in `pinned`. */
static gboolean is_harmless(const item *fresh, const GPtrArray *replaced, const GPtrArray *pinned)
{
    for (guint i = 0; i < replaced->len; i++)
        if (entry_has_value(replaced->pdata[i]))
            return FALSE;
    for (guint n = 0; n < fresh->names->len; n++)
        if (list_has(pinned, fresh->names->pdata[n]) && !item_is_function(fresh) &&
            fresh->kind != ITEM_FORWARD)
            return FALSE;
    return TRUE;
}

/* Empties an entry, for notebook_compact(). */
static void forget(entry *old, notebook_changes *changes)
{
    if (entry_has_value(old))
        g_ptr_array_add(changes->forgotten, (void *)item_full_name(old->item));
    else if (item_may_have_statics(old->item))
        g_ptr_array_add(changes->forgotten, (void *)old->item->key);
    old->item = NULL;
}

/* A function whose parameters were edited takes the place of its old self, before its callers. So
 * does a using-declaration that now stands for it. */
static guint inherited_order(const notebook *self, const item *fresh, guint order)
{
    gboolean is_callable = item_is_function(fresh) || fresh->is_using;
    for (guint i = 0; fresh->cell->id && is_callable && i < self->entries->len; i++) {
        const entry *old = notebook_entry(self, i);
        if (item_is_earlier_version(old->item, fresh->cell) && item_is_function(old->item) &&
            lists_meet(old->item->names, fresh->names))
            order = MIN(order, old->order);
    }
    return order;
}

static void add_items(notebook *self, const cell *added, const GPtrArray *pinned,
                      notebook_changes *changes)
{
    g_autoptr(GHashTable) index = notebook_index(self);
    g_autoptr(GArray) fresh = g_array_new(FALSE, FALSE, sizeof(entry));
    for (guint i = 0; i < added->items->len; i++) {
        const item *next = added->items->pdata[i];
        g_autoptr(GPtrArray) replaced = g_ptr_array_new();
        if (!is_remembered(next) || (pinned && !strcmp(item_name(next), "main")))
            continue;
        find_replaced(index, next, replaced);
        if (pinned && !is_harmless(next, replaced, pinned)) {
            if (next->kind != ITEM_VARIABLE &&
                (replaced->len != 1 || ((entry *)replaced->pdata[0])->item->hash != next->hash))
                list_add_once(changes->refused, item_name(next));
            continue;
        }
        entry made = {next,
                      next->kind != ITEM_VARIABLE ? ENTRY_DEFINED
                      : added->is_program         ? ENTRY_DORMANT
                                                  : ENTRY_PENDING,
                      .order = inherited_order(self, next, self->next_order),
                      .defined_at = self->next_order, .named_at = self->next_order};
        self->next_order++;
        const GPtrArray *namesakes = g_hash_table_lookup(index, next->key);
        for (guint r = 0; namesakes && r < namesakes->len; r++) {
            entry *old = namesakes->pdata[r];
            if (old->item && made.state == ENTRY_DORMANT)
                list_add_once(replaced, old);
            made.named_at = MIN(made.named_at, old->named_at);
        }
        for (guint r = 0; r < replaced->len; r++) {
            entry *old = replaced->pdata[r];
            made.order = MIN(made.order, old->order);
            made.named_at = MIN(made.named_at, old->named_at);
            if (item_is_macro(old->item) && item_is_macro(next))
                cell_inherit_macro(added, old->item);
            forget(old, changes);
        }
        g_array_append_val(fresh, made);
    }
    notebook_compact(self);
    g_array_append_vals(self->entries, fresh->data, fresh->len);
}

/* Forgets a definition with nothing in its place. Its users will need whatever next has its name.
 */
static void remove_entry(notebook *self, entry *old, notebook_changes *changes)
{
    for (guint i = 0; item_is_function(old->item) && i < self->entries->len; i++) {
        entry *user = notebook_entry(self, i);
        user->sees_later |= user->item && lists_meet(old->item->names, user->item->uses);
    }
    forget(old, changes);
}

/* The names that the types of the live variables reach. */
static GPtrArray *names_in_types(const notebook *self, GHashTable *index)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < self->entries->len; i++)
        if (entry_has_value(notebook_entry(self, i)))
            entry_type_uses(notebook_entry(self, i), names);
    notebook_close_over(index, names);
    return names;
}

/* Cells that repeat an #if, a macro or a using-declaration share one entry, which is the latest
 * cell's. Returns another cell's item that can take it over, or NULL. */
static const item *find_heir(const notebook *self, const item *repeated)
{
    if (repeated->kind != ITEM_GROUP && repeated->kind != ITEM_MACRO && !repeated->is_using)
        return NULL;
    for (guint i = 0; i < self->entries->len; i++) {
        const item *other = notebook_entry(self, i)->item;
        if (!other || other->cell->id == repeated->cell->id || item_is_variable(other) ||
            other->kind == ITEM_INCLUDE || other->opened)
            continue;
        for (guint n = 0; n < other->cell->items->len; n++) {
            const item *twin = other->cell->items->pdata[n];
            if (twin->key == repeated->key && twin->hash == repeated->hash && is_remembered(twin))
                return twin;
        }
    }
    return NULL;
}

/* Removes the definitions that an edit took out of the cell. Variables, includes and
 * using-directives stay, and so does what a variable's type needs. So does code that the cell still
 * calls: people also use one cell to define a function and then, with new text, to try it. */
static void remove_edited_out(notebook *self, const cell *edited, notebook_changes *changes)
{
    g_autoptr(GHashTable) index = notebook_index(self);
    g_autoptr(GPtrArray) in_types = names_in_types(self, index);
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    g_autoptr(GPtrArray) defined = g_ptr_array_new();
    for (guint i = 0; i < edited->items->len; i++) {
        const item *next = edited->items->pdata[i];
        g_ptr_array_extend(used, next->uses, NULL, NULL);
        g_ptr_array_extend(defined, next->names, NULL, NULL);
    }
    notebook_hash(self, index, used, REACH_CODE);
    for (guint i = 0; i < self->entries->len; i++) {
        entry *old = notebook_entry(self, i);
        const item *gone = old->item;
        if (!item_is_earlier_version(gone, edited) || gone->kind == ITEM_INCLUDE || gone->opened ||
            (item_is_variable(gone) && old->state != ENTRY_DORMANT))
            continue;
        const item *heir = find_heir(self, gone);
        old->item = heir ? heir : gone;
        if (heir)
            continue;
        gboolean is_directive = item_is_macro(gone) || gone->kind == ITEM_GROUP;
        gboolean is_redefined = lists_meet(gone->names, defined);
        gboolean stays = !is_redefined && (lists_meet(gone->names, in_types) ||
                                           (!is_directive && lists_meet(gone->names, used)));
        if (!is_redefined && gone->names->len && gone->kind != ITEM_GROUP &&
            (gone->kind != ITEM_FORWARD || gone->is_using))
            list_add_once(stays ? changes->kept : changes->removed, item_full_name(gone));
        if (is_redefined)
            forget(old, changes);
        else if (!stays)
            remove_entry(self, old, changes);
    }
    notebook_compact(self);
}

/* What was set aside gets another try once a cell defines something that it uses. */
static void take_off_shelf(notebook *self, const cell *added)
{
    g_autoptr(GHashTable) index = NULL;
    for (guint i = 0; i < self->entries->len; i++) {
        entry *next = notebook_entry(self, i);
        if (!next->shelved)
            continue;
        g_autoptr(GPtrArray) used = g_ptr_array_copy(next->item->uses, NULL, NULL);
        index = index ? index : notebook_index(self);
        notebook_hash(self, index, used, REACH_CODE);
        for (guint n = 0; n < added->items->len; n++) {
            const item *fresh = added->items->pdata[n];
            next->shelved &= !lists_meet(fresh->names, used);
        }
    }
}

/* More headers give no variable another type, though they may declare names that its type has. */
static void take_headers(notebook *self, headers *wider)
{
    if (!wider || wider == self->headers)
        return;
    headers_unref(self->headers);
    self->headers = headers_ref(wider);
    g_autoptr(GHashTable) index = notebook_index(self);
    for (guint i = 0; i < self->entries->len; i++) {
        entry *next = notebook_entry(self, i);
        if (entry_has_value(next) && next->fingerprint)
            next->fingerprint = entry_fingerprint(self, index, next);
    }
}

void notebook_refresh(notebook *self, const GPtrArray *flags, notebook_changes *changes)
{
    g_autoptr(headers) before = self->headers;
    self->headers = notebook_read_headers(self, "", flags, NULL);
    if (self->headers != before)
        drop_retyped(self, "a header or a flag", changes);
}

void notebook_add(notebook *self, const cell *added, notebook_changes *changes)
{
    take_headers(self, added->headers);
    g_clear_pointer(&self->packs, g_array_unref);
    self->packs = g_array_ref(added->packs);
    add_items(self, added, NULL, changes);
    if (added->id)
        remove_edited_out(self, added, changes);
    take_off_shelf(self, added);
    drop_retyped(self, added->label, changes);
}

void notebook_add_program(notebook *self, const cell *program, notebook_changes *changes)
{
    g_autoptr(GHashTable) index = notebook_index(self);
    g_autoptr(GPtrArray) pinned = names_in_types(self, index);
    for (guint i = 0; i < self->entries->len; i++)
        if (entry_has_value(notebook_entry(self, i)))
            g_ptr_array_add(pinned, (void *)item_name(notebook_entry(self, i)->item));
    take_headers(self, program->headers);
    add_items(self, program, pinned, changes);
    /* A program is built by itself, without the macros that it displaces. */
    g_hash_table_remove_all(program->inherited);
    if (program->id)
        remove_edited_out(self, program, changes);
}

gboolean notebook_delete(notebook *self, const char *name, notebook_changes *changes)
{
    const char *wanted = intern(name), *last = strrchr(name, ':');
    const char *plain = intern(last ? last + 1 : name);
    gboolean found = FALSE;
    for (guint i = 0; i < self->entries->len; i++) {
        entry *next = notebook_entry(self, i);
        const item *named = next->item;
        g_autofree char *full = g_strconcat(named->path, plain, NULL);
        gboolean declares = list_has(named->names, plain) && intern(full) == wanted;
        /* A class takes its members and operators with it. */
        if (named->kind == ITEM_INCLUDE ? named->detail == wanted
                                        : declares || list_has(named->attached, wanted)) {
            found = TRUE;
            remove_entry(self, next, changes);
        }
    }
    notebook_compact(self);
    drop_retyped(self, "%del", changes);
    return found;
}

const item *notebook_overload(const notebook *self, const item *function)
{
    for (guint i = 0;
         function->kind == ITEM_FUNCTION && function->names->len && i < self->entries->len; i++) {
        const item *other = notebook_entry(self, i)->item;
        if (other->kind == ITEM_FUNCTION && other->cell->execution != function->cell->execution &&
            item_name(other) == item_name(function) && other->path == function->path)
            return other;
    }
    return NULL;
}

void notebook_add_variables(notebook *self, const cell *earlier)
{
    for (guint i = 0; i < self->entries->len; i++) {
        entry *next = notebook_entry(self, i);
        if (next->item->cell == earlier && next->state == ENTRY_LOST)
            next->state = ENTRY_PENDING;
    }
}
