#include "cell/macro_changes.h"

#include "base/text.h"

enum { MOST_LISTED = 10 };

/* The macro, and those whose text leads to it. */
static GPtrArray *macros_leading_to(const notebook *book, const char *name)
{
    GPtrArray *names = g_ptr_array_new();
    g_ptr_array_add(names, (void *)name);
    for (guint count = 0; count < names->len;) {
        count = names->len;
        for (guint i = 0; i < book->entries->len; i++) {
            const item *macro = notebook_entry(book, i)->item;
            if (macro->kind == ITEM_MACRO && lists_meet(macro->uses, names))
                list_add_once(names, item_name(macro));
        }
    }
    return names;
}

/* The earlier cells' definitions that follow what `directive` does to its macro, as a phrase. */
static char *list_followers(const notebook *book, const item *directive)
{
    const char *name = item_name(directive);
    g_autoptr(GPtrArray) macros = macros_leading_to(book, name);
    g_autoptr(GPtrArray) users = g_ptr_array_new();
    for (guint i = 0; i < book->entries->len; i++) {
        const item *next = notebook_entry(book, i)->item;
        if (next->cell == directive->cell || item_is_macro(next) || next->kind == ITEM_VARIABLE ||
            next->kind == ITEM_INCLUDE || list_has(next->names, name) ||
            !lists_meet(next->uses, macros) || list_has(next->locals, name) ||
            item_outlasts_macro(next, name) ||
            (directive->kind == ITEM_MACRO && !strstr(next->text, "#if")))
            continue;
        g_autofree char *place = g_strdup_printf("%s:%d", next->cell->label, next->line);
        gboolean is_named = next->names->len && next->kind != ITEM_GROUP;
        list_add_once(users, is_named ? item_full_name(next) : intern(place));
    }
    return text_list(users, MOST_LISTED);
}

/* To define a macro again is not valid C++, so only a first #define and an #undef can mislead. */
static void review_directive(const notebook *before, const notebook *after, const item *directive,
                             GPtrArray *notes)
{
    const char *name = item_name(directive);
    const GPtrArray *own = g_hash_table_lookup(directive->cell->macros, name);
    const item *last = own->pdata[own->len - 1];
    const entry *old = notebook_find(before, name);
    gboolean was_defined = old && (old->item->kind == ITEM_MACRO || old->item->kind == ITEM_GROUP);
    gboolean is_undef = directive->kind == ITEM_UNDEF;
    if (own->pdata[0] != directive || (was_defined ? !is_undef : last->kind != ITEM_MACRO) ||
        (old &&
         (old->item->hash == last->hash || item_is_earlier_version(old->item, directive->cell))))
        return;
    g_autofree char *listed = list_followers(after, was_defined ? directive : last);
    if (*listed)
        g_ptr_array_add(notes, g_strdup_printf("this %s also changes %s in %s, unlike in one file.",
                                               was_defined ? "#undef" : "#define", name, listed));
}

/* The same for the directives under an #if, which may or may not be taken. */
static void review_conditional(const notebook *before, const notebook *after, const item *group,
                               GPtrArray *notes)
{
    for (guint n = 0; n < group->names->len; n++) {
        const char *name = group->names->pdata[n];
        const GPtrArray *own = g_hash_table_lookup(group->cell->conditional, name);
        const item *first = own ? own->pdata[0] : NULL;
        const entry *old = notebook_find(before, name);
        gboolean was_defined = old && old->item->kind == ITEM_MACRO;
        const GPtrArray *plain = g_hash_table_lookup(group->cell->macros, name);
        /* The cell's other directives get their own note, or put the macro back as it was. */
        if (plain && (!was_defined || ((const item *)plain->pdata[0])->index < group->index ||
                      ((const item *)plain->pdata[plain->len - 1])->hash == old->item->hash))
            continue;
        if (!first || was_defined != (first->kind == ITEM_UNDEF) ||
            (old &&
             (old->item->kind == ITEM_GROUP || item_is_earlier_version(old->item, group->cell))))
            continue;
        g_autofree char *listed = list_followers(after, first);
        g_autofree char *note = g_strdup_printf(
            "if its #if is true, this %s also changes %s in %s, unlike in one file.",
            was_defined ? "#undef" : "#define", name, listed);
        if (*listed && !g_ptr_array_find_with_equal_func(notes, note, g_str_equal, NULL))
            g_ptr_array_add(notes, g_steal_pointer(&note));
    }
}

/* Without a cell's id, an #if that sets the same macro as an earlier one is taken for its edit. */
static void review_group(const notebook *before, const notebook *after, const item *group,
                         GPtrArray *notes)
{
    for (guint i = 0; i < before->entries->len; i++) {
        const item *old = notebook_entry(before, i)->item;
        if (old->kind != ITEM_GROUP || old->hash == group->hash ||
            item_is_earlier_version(old, group->cell) || notebook_entry_of(after, old))
            continue;
        g_autoptr(GPtrArray) shared = g_ptr_array_new();
        for (guint n = 0; n < old->names->len; n++)
            if (list_has(group->names, old->names->pdata[n]) &&
                !starts_with(old->names->pdata[n], BRANCH_PREFIX))
                list_add_once(shared, old->names->pdata[n]);
        g_autofree char *listed = text_list(shared, MOST_LISTED);
        if (shared->len)
            g_ptr_array_add(notes, g_strdup_printf("the #if at %s:%d replaces the one at %s:%d, "
                                                   "because both set %s.",
                                                   group->cell->label, group->line,
                                                   old->cell->label, old->line, listed));
    }
}

static gboolean has_other_branch(const item *guarded)
{
    for (guint i = 0; i < guarded->cell->items->len; i++) {
        const item *other = guarded->cell->items->pdata[i];
        if (other != guarded && other->key == guarded->key)
            return TRUE;
    }
    return FALSE;
}

/* Which branch is taken is not known here, so a definition under an #if always replaces. */
static void review_guarded(const notebook *before, const item *guarded, GPtrArray *notes)
{
    for (guint i = 0; i < before->entries->len; i++) {
        const item *old = notebook_entry(before, i)->item;
        if (old->key == guarded->key && !old->guard &&
            !item_is_earlier_version(old, guarded->cell) && !has_other_branch(guarded))
            g_ptr_array_add(notes, g_strdup_printf("%s at %s:%d replaces the one at %s:%d, even if "
                                                   "its #if is false. It is then undefined.",
                                                   item_full_name(guarded), guarded->cell->label,
                                                   guarded->line, old->cell->label, old->line));
    }
}

static const char *key_made(const item *next)
{
    return next->kind == ITEM_FUNCTION ? next->key : next->made_key;
}

/* What a macro or an #if shapes is replaced by name, or by the macro's first argument. That is
 * right for an edit, and wrong for an overload. */
static void review_replaced(const item *old, const cell *added, GPtrArray *notes)
{
    const item *successor = NULL;
    for (guint i = 0; i < added->items->len; i++) {
        const item *next = added->items->pdata[i];
        if (key_made(next) == key_made(old))
            return;
        if (key_made(next) && (old->made_key || next->made_key) && next->hash != old->hash &&
            (next->key == old->key || lists_meet(next->names, old->names)))
            successor = next;
    }
    if (successor)
        g_ptr_array_add(
            notes,
            g_strdup_printf(
                "%s:%d replaces the definition at %s:%d, although they declare different things, "
                "because a macro or an #if shapes one of them. To have both, put them in one cell.",
                added->label, successor->line, old->cell->label, old->line));
}

void macro_changes_review(const notebook *before, const notebook *after, const cell *added,
                          GPtrArray *notes)
{
    for (guint i = 0; i < added->items->len; i++) {
        const item *next = added->items->pdata[i];
        if (next->kind == ITEM_GROUP)
            review_conditional(before, after, next, notes);
        if (item_is_macro(next))
            review_directive(before, after, next, notes);
        else if (next->kind == ITEM_GROUP)
            review_group(before, after, next, notes);
        else if (next->guard && next->names->len && !item_runs(next) &&
                 next->kind != ITEM_FORWARD && next->kind != ITEM_PROTOTYPE)
            review_guarded(before, next, notes);
    }
    for (guint i = 0; i < before->entries->len; i++) {
        const item *old = notebook_entry(before, i)->item;
        if (key_made(old) && !notebook_entry_of(after, old) && !item_is_earlier_version(old, added))
            review_replaced(old, added, notes);
    }
}
