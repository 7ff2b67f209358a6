#include "cell/plan.h"

#include <string.h>

#include "base/text.h"
#include "cell/lexer.h"
#include "cell/libraries.h"

typedef struct walk {
    plan *plan;
    GQueue queue;             /* nodes whose names have yet to be followed */
    GHashTable *declared;     /* the variables that the steps so far have made */
    const plan_node *unasked; /* that of the node whose names are being followed */
} walk;

static const GPtrArray *listed(const plan *self, const char *name)
{
    static const GPtrArray none;
    const GPtrArray *list = g_hash_table_lookup(self->index, name);
    return list ? list : &none;
}

plan_node *plan_node_of(const plan *self, const item *wanted)
{
    return g_hash_table_lookup(self->nodes, wanted);
}

const item *plan_macro(const plan *self, const item *user, const char *name)
{
    /* Inside its own cell a macro means what it did at that line. Only its last meaning there
     * gives way to a later cell's. */
    const GPtrArray *own = g_hash_table_lookup(user->cell->macros, name);
    guint before = own ? own->len : 0;
    while (before && ((const item *)own->pdata[before - 1])->index > user->index)
        before--;
    if (own && !before)
        return cell_inherited_macro(user->cell, name);
    if (own && before < own->len)
        return own->pdata[before - 1];
    const GPtrArray *list = listed(self, name);
    for (guint i = list->len; i--;) {
        const item *next = ((const entry *)list->pdata[i])->item;
        if (next != user && (item_is_macro(next) || next->kind == ITEM_GROUP) &&
            (user->kind != ITEM_GROUP || next->cell != user->cell || next->index < user->index))
            return next;
    }
    return own ? own->pdata[before - 1] : NULL;
}

const item *plan_any_macro(const plan *self, const item *user, const char *name)
{
    const item *macro = plan_macro(self, user, name);
    const headers *outside = self->request.notebook->headers;
    if (macro || !outside)
        return macro;
    macro = g_hash_table_lookup(outside->known, name);
    return macro && (macro->kind == ITEM_MACRO || macro->kind == ITEM_GROUP) ? macro : NULL;
}

static gboolean is_pasted(GHashTable *named, const char *name)
{
    g_autofree char *head = g_strdup(name);
    for (size_t cut = strlen(name); cut-- > 1;) {
        head[cut] = '\0';
        if (g_hash_table_contains(named, interned(head)) ||
            g_hash_table_contains(named, interned(name + cut)))
            return TRUE;
    }
    return FALSE;
}

/* ## can make the name of a macro, too. */
static void add_pasted_macros(const plan *self, GHashTable *seen, GPtrArray *names)
{
    g_autoptr(GPtrArray) macros = g_ptr_array_new();
    for (guint i = 0; i < self->request.notebook->entries->len; i++) {
        const item *next = notebook_entry(self->request.notebook, i)->item;
        if (item_is_macro(next) && is_pasted(seen, item_name(next)))
            g_ptr_array_add(macros, (void *)item_name(next));
    }
    for (guint i = 0; i < macros->len; i++)
        if (g_hash_table_add(seen, macros->pdata[i]))
            g_ptr_array_add(names, macros->pdata[i]);
}

GPtrArray *plan_expand(const plan *self, const item *user, const GPtrArray *names)
{
    GPtrArray *all = g_ptr_array_copy((GPtrArray *)names, NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < all->len; i++)
        g_hash_table_add(seen, all->pdata[i]);
    for (guint i = 0; i < all->len; i++) {
        const char *value = self->request.overrides
                                ? g_hash_table_lookup(self->request.overrides, all->pdata[i])
                                : NULL;
        const item *macro = plan_any_macro(self, user, all->pdata[i]);
        g_autoptr(GPtrArray) inner = g_ptr_array_new();
        if (value)
            text_free_names(value, inner);
        else if (macro && macro != user)
            g_ptr_array_extend(inner, macro->uses, NULL, NULL);
        for (guint u = 0; u < inner->len; u++)
            if (g_hash_table_add(seen, inner->pdata[u]))
                g_ptr_array_add(all, inner->pdata[u]);
        if (i + 1 == all->len && g_hash_table_contains(seen, intern("##")))
            add_pasted_macros(self, seen, all);
    }
    return all;
}

guint plan_count_token(const plan *self, const item *user, const char *wanted)
{
    g_autoptr(tokens) all = tokens_new(user->text);
    g_autoptr(GPtrArray) names = plan_expand(self, user, user->uses);
    guint count = 0;
    for (guint i = 0; i < all->count; i++)
        count += token_is(all, i, wanted);
    for (guint i = 0; i < names->len; i++) {
        const item *macro = plan_any_macro(self, user, names->pdata[i]);
        count += macro && (g_ascii_ispunct(*wanted) && *wanted != '_'
                               ? strstr(macro->text, wanted) != NULL
                               : list_has(macro->uses, intern(wanted)));
    }
    return count;
}

gboolean plan_is_plain_global(const plan *self, const plan_node *node)
{
    return node->entry && node->entry->state == ENTRY_DORMANT &&
           (self->request.mode == PLAN_PROGRAM || self->request.mode == PLAN_SWEEP);
}

static void node_free(void *data)
{
    g_ptr_array_unref(((plan_node *)data)->names);
    g_ptr_array_unref(((plan_node *)data)->needs);
    g_ptr_array_unref(((plan_node *)data)->follows);
    g_ptr_array_unref(((plan_node *)data)->new_overloads);
    g_ptr_array_unref(((plan_node *)data)->new_helpers);
    g_free(data);
}

static plan_node *reach(walk *self, const item *wanted, const entry *remembered)
{
    plan_node *node = plan_node_of(self->plan, wanted);
    if (node)
        return node;
    node = g_new(plan_node, 1);
    *node = (plan_node){wanted,
                        remembered,
                        self->unasked,
                        .names = plan_expand(self->plan, wanted, wanted->uses),
                        .needs = g_ptr_array_new(),
                        .follows = g_ptr_array_new(),
                        .new_overloads = g_ptr_array_new(),
                        .new_helpers = g_ptr_array_new()};
    g_hash_table_insert(self->plan->nodes, (void *)wanted, node);
    g_ptr_array_add(self->plan->reached, node);
    g_queue_push_tail(&self->queue, node);
    return node;
}

static void need(plan_node *user, plan_node *needed)
{
    gboolean written_later =
        user->item->cell == needed->item->cell && user->item->index <= needed->item->index;
    if (!written_later)
        g_ptr_array_add(user->needs, needed);
}

static gboolean can_be_global(const entry *variable)
{
    const declared_variable *declared = &variable->item->variable;
    if (variable->state == ENTRY_DEFINED)
        return entry_has_named_type(variable);
    return declared->form == FORM_SPELLED ||
           (!declared->has_temporaries &&
            (declared->form == FORM_UNSIZED ||
             (declared->form == FORM_DEDUCED && !declared->has_lambda)));
}

static gboolean is_replaced_by_pending(const plan *self, const entry *variable)
{
    const GPtrArray *namesakes = listed(self, variable->item->key);
    for (guint i = 0; i < namesakes->len; i++) {
        const entry *other = namesakes->pdata[i];
        if (other > variable && other->state == ENTRY_PENDING &&
            !(other->item->guard && variable->state == ENTRY_PENDING))
            return TRUE;
    }
    return FALSE;
}

/* Returns NULL if `user` cannot mean this variable. */
static plan_node *reach_variable(walk *self, const plan_node *user, const entry *variable,
                                 gboolean from_statement)
{
    const plan_request *request = &self->plan->request;
    const char *name = item_name(variable->item);
    gboolean is_hidden = (request->overrides && g_hash_table_contains(request->overrides, name)) ||
                         (from_statement && (list_has(request->axes, name) ||
                                             g_hash_table_contains(self->declared, name)));
    gboolean global = !from_statement || *variable->item->path;
    if (variable->state == ENTRY_LOST || user->item == variable->item ||
        (is_hidden && !*variable->item->path) ||
        (request->mode == PLAN_PROGRAM && variable->state != ENTRY_DORMANT))
        return NULL;
    if (global && variable->state != ENTRY_DORMANT &&
        (!can_be_global(variable) || is_replaced_by_pending(self->plan, variable) ||
         user->item->is_device_only ||
         (variable->state == ENTRY_PENDING && variable->item->variable.form != FORM_SPELLED &&
          list_has(user->item->locals, name))))
        return NULL;
    if (variable->state == ENTRY_DORMANT && global && is_replaced_by_pending(self->plan, variable))
        return NULL;
    if (!global && variable->state == ENTRY_PENDING)
        return NULL;
    plan_node *node = reach(self, variable->item, variable);
    /* What a variable needs depends on how it is seen, so look at it again. */
    if (global ? !node->global : !node->local)
        g_queue_push_tail(&self->queue, node);
    node->global |= global;
    node->local |= !global;
    return node;
}

/* An overload names itself, which says nothing of its place among the others. */
static gboolean only_declares(const plan *self, const item *function, const char *name)
{
    return name == item_name(function) && item_is_function(function) &&
           plan_count_token(self, function, name) == 1;
}

gboolean plan_rebuilds(const plan_node *node)
{
    return node->local && node->entry && node->entry->state == ENTRY_DEFINED &&
           node->item->variable.has_lambda && !entry_has_named_type(node->entry);
}

gboolean plan_is_later(const plan_node *overload, const plan_node *user)
{
    if (!overload->entry || !user->entry || (item_runs(user->item) && !plan_rebuilds(user)))
        return FALSE;
    return overload->item->cell == user->item->cell
               ? overload->item->index > user->item->index && !item_runs(user->item)
               : overload->entry->order > user->entry->defined_at;
}

static gboolean is_from_outside(const plan *self, const char *name)
{
    return is_library_name(name) || headers_named(self->request.notebook->headers, name)->len;
}

/* Whether `user` had a function of this name to call when it was defined. */
static gboolean had_callee(const plan *self, const plan_node *user, const char *name)
{
    const GPtrArray *list = listed(self, name);
    /* It built, so it had one, if only a library's. But the function may be gone since, and a name
     * from a macro may be new. */
    if (!item_may_be_unbuilt(user->item) && !user->entry->sees_later &&
        list_has(user->item->uses, name))
        return TRUE;
    for (guint i = 0; i < list->len; i++) {
        const entry *other = list->pdata[i];
        if (item_is_function(other->item) && other->order <= user->entry->defined_at)
            return TRUE;
    }
    return is_from_outside(self, name);
}

/* Whether `inner`, in a namespace around `user`, takes a name that an outer scope also has. */
static gboolean hides_outer(const plan *self, const plan_node *user, const item *inner,
                            const char *name)
{
    const GPtrArray *list = listed(self, name);
    gboolean has_outer = is_from_outside(self, name);
    if (!*inner->path || !starts_with(user->item->path, inner->path))
        return FALSE;
    for (guint i = 0; i < list->len; i++) {
        const entry *other = list->pdata[i];
        if (other->item->path == inner->path && other->named_at <= user->entry->defined_at)
            return FALSE;
        has_outer |= strlen(other->item->path) < strlen(inner->path);
    }
    return has_outer;
}

/* Whether `user` has been run again since the overload came, and had another function to call. */
static gboolean is_new_overload(const plan *self, const plan_node *user, const plan_node *overload,
                                const char *name)
{
    const GPtrArray *list = listed(self, name);
    if (!user->entry || !overload->entry || user->entry->sees_later || item_runs(user->item) ||
        user->item->cell == overload->item->cell || overload->entry->order < user->entry->order)
        return FALSE;
    for (guint i = 0; i < list->len; i++) {
        const entry *other = list->pdata[i];
        if (item_is_function(other->item) && other->order <= user->entry->order)
            return TRUE;
    }
    return FALSE;
}

/* Puts `user` after a declaration of a name that it uses, unless it is older and so meant another.
 */
static void link_by_name(const plan *self, plan_node *user, plan_node *node, const char *name)
{
    const item *target = node->item;
    gboolean is_spelled =
        list_has(user->item->uses, name); /* so no new macro can have brought it */
    gboolean may_overload = item_is_function(target) ||
                            (is_spelled && (target->kind == ITEM_OTHER || target->is_using));
    gboolean is_later = plan_is_later(node, user);
    /* A type names itself, and so does not need a later namesake in another namespace. */
    if (is_later && !may_overload && user->item->path != target->path &&
        list_has(user->item->names, name))
        return;
    if (is_later && ((may_overload && had_callee(self, user, name)) ||
                     (is_spelled && hides_outer(self, user, target, name))))
        g_ptr_array_add(node->follows, user);
    else if (!is_later && may_overload && is_new_overload(self, user, node, name))
        g_ptr_array_add(user->new_overloads, node);
    else
        need(user, node);
}

static gboolean is_new_helper(const plan *self, const plan_node *user, const entry *helper,
                              const char *name)
{
    const GPtrArray *list = listed(self, name);
    if (!user->entry || !user->item->attached->len || helper->order > user->entry->defined_at)
        return FALSE;
    for (guint i = 0; i < list->len; i++)
        if (((const entry *)list->pdata[i])->order <= user->entry->order)
            return FALSE;
    return !is_from_outside(self, name);
}

static void follow(walk *self, plan_node *user, const GPtrArray *uses, gboolean from_statement)
{
    g_autoptr(GPtrArray) names = plan_expand(self->plan, user->item, uses);
    for (guint n = 0; n < names->len; n++) {
        const char *name = names->pdata[n];
        const GPtrArray *list = listed(self->plan, name);
        gboolean is_own = list_has(user->item->locals, name) || list_has(user->item->fields, name);
        gboolean is_only_declared = only_declares(self->plan, user->item, name);
        g_hash_table_add(self->plan->named, (void *)name);
        for (guint i = 0; i < list->len; i++) {
            const entry *found = list->pdata[i];
            const item *target = found->item;
            if (target->kind == ITEM_VARIABLE) {
                plan_node *node =
                    !list_has(user->item->parameters, name) || strstr(user->item->text, "::")
                        ? reach_variable(self, user, found, from_statement)
                        : NULL;
                if (node)
                    link_by_name(self->plan, user, node, name);
            } else if (!item_is_macro(target) && list_has(target->names, name)) {
                plan_node *node = reach(self, target, found);
                if (is_own ||
                    ((target->kind == ITEM_FUNCTION || target->is_using) && is_only_declared))
                    continue;
                link_by_name(self->plan, user, node, name);
                if (is_new_helper(self->plan, user, found, name))
                    g_ptr_array_add(user->new_helpers, node);
            }
        }
    }
}

static void follow_variable(walk *self, plan_node *node)
{
    const entry *variable = node->entry;
    if (variable && variable->state == ENTRY_DEFINED) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        entry_type_uses(variable, names);
        g_autoptr(GHashTable) none = g_hash_table_new(NULL, NULL);
        GHashTable *declared = self->declared;
        self->declared = none;
        follow(self, node, names, !can_be_global(variable));
        self->declared = declared;
    } else if (variable && (node->global || variable->state == ENTRY_DORMANT)) {
        gboolean by_type = node->item->variable.form == FORM_SPELLED && !*node->item->path &&
                           variable->state != ENTRY_DORMANT;
        follow(self, node, by_type ? node->item->variable.type_uses : node->item->uses, FALSE);
    }
}

static void drain(walk *self)
{
    for (plan_node *node; (node = g_queue_pop_head(&self->queue));) {
        self->unasked = node->unasked ? node->unasked : self->unasked;
        if (node->item->kind == ITEM_VARIABLE)
            follow_variable(self, node);
        else if (!item_runs(node->item))
            follow(self, node, node->item->uses, FALSE);
    }
}

static const entry *entry_of(const plan *self, const item *wanted)
{
    const GPtrArray *list = listed(self, wanted->key);
    for (guint i = 0; i < list->len; i++)
        if (((const entry *)list->pdata[i])->item == wanted)
            return list->pdata[i];
    return NULL;
}

static void reach_own_items(walk *self)
{
    const plan_request *request = &self->plan->request;
    plan_node *previous = NULL;
    for (guint i = 0; i < request->cell->items->len; i++) {
        const item *own = request->cell->items->pdata[i];
        const entry *remembered = entry_of(self->plan, own);
        gboolean runs = item_runs(own) && request->mode != PLAN_PROGRAM;
        /* A restored cell stops short of the statement that it had to be interrupted in. */
        int limit = request->mode == PLAN_RESTORE ? request->cell->interrupted_at : 0;
        if (limit && own->line >= limit && !(own->line == limit && remembered))
            continue;
        if (item_is_macro(own) || (request->mode == PLAN_RESTORE && !runs))
            continue;
        /* A restored cell makes a variable that has since been redefined only for its own use. */
        gboolean is_superseded = runs && remembered && remembered->state != ENTRY_PENDING;
        plan_node *node = reach(self, own, is_superseded ? NULL : remembered);
        node->global |= own->kind == ITEM_VARIABLE && *own->path && node->entry;
        if (item_runs(own))
            follow(self, node, own->uses, runs);
        if (runs)
            g_ptr_array_add(self->plan->steps, (void *)own);
        for (guint n = 0; runs && !*own->path && !own->guard && n < own->names->len; n++)
            g_hash_table_add(self->declared, own->names->pdata[n]);
        if (request->mode == PLAN_PROGRAM && previous)
            need(node, previous);
        previous = node;
    }
}

static gboolean comes_unasked(const plan *self, const entry *candidate, GHashTable *cells,
                              GHashTable *libraries)
{
    const item *next = candidate->item;
    if (candidate->shelved || item_is_macro(next) || next->kind == ITEM_VARIABLE ||
        (self->lacks_headers && plan_goes_with_headers(self, next)))
        return FALSE;
    if (next->kind == ITEM_INCLUDE)
        return self->request.all_includes || !next->attached->len ||
               g_hash_table_contains(cells, next->cell) ||
               g_hash_table_contains(libraries, next->attached->pdata[0]);
    /* A header's code may call a function of the notebook, and its types can be used, with their
     * members and operators, without being named. */
    const headers *outside = self->lacks_headers ? NULL : self->request.notebook->headers;
    if (outside && next->kind == ITEM_FUNCTION &&
        g_hash_table_contains(outside->called, item_name(next)) &&
        !strstr(next->text, "__global__"))
        return TRUE;
    for (guint i = 0; i < next->attached->len; i++)
        if (g_hash_table_contains(self->named, next->attached->pdata[i]) ||
            headers_named(outside, next->attached->pdata[i])->len)
            return TRUE;
    /* ## can make a name that appears nowhere, from pieces that do. */
    return next->kind == ITEM_OTHER || next->kind == ITEM_GROUP || next->hides_names ||
           (g_hash_table_contains(self->named, intern("##")) &&
            is_pasted(self->named, item_name(next)));
}

static gboolean reach_unasked(walk *self)
{
    const plan *whole = self->plan;
    g_autoptr(GHashTable) cells = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) libraries = g_hash_table_new(NULL, NULL);
    guint before = whole->reached->len;
    for (guint i = 0; i < before; i++) {
        const plan_node *node = whole->reached->pdata[i];
        if (node->item->kind != ITEM_INCLUDE)
            g_hash_table_add(cells, (void *)node->item->cell);
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, whole->named);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
        g_hash_table_add(libraries, (void *)library_of_name(name));
    for (guint i = 0; i < whole->request.notebook->entries->len; i++) {
        const entry *candidate = notebook_entry(whole->request.notebook, i);
        if (!plan_node_of(whole, candidate->item) &&
            comes_unasked(whole, candidate, cells, libraries)) {
            plan_node *node = reach(self, candidate->item, candidate);
            node->unasked = node;
        }
    }
    drain(self);
    return whole->reached->len > before;
}

static void reach_all_unasked(walk *self)
{
    while (reach_unasked(self)) {
    }
}

static void add_dormant_steps(plan *self)
{
    guint count = 0;
    for (guint i = 0; i < self->reached->len; i++) {
        const plan_node *node = self->reached->pdata[i];
        if (node->entry && node->entry->state == ENTRY_DORMANT && !plan_is_plain_global(self, node))
            g_ptr_array_insert(self->steps, (int)count++, (void *)node->item);
    }
}

plan *plan_new(const plan_request *request)
{
    plan *self = g_new(plan, 1);
    *self = (plan){*request,
                   notebook_index(request->notebook),
                   g_hash_table_new_full(NULL, NULL, NULL, node_free),
                   g_hash_table_new(NULL, NULL),
                   g_ptr_array_new(),
                   g_ptr_array_new(),
                   notebook_known(request->notebook),
                   g_ptr_array_new(),
                   g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                   g_ptr_array_new(),
                   FALSE,
                   g_array_new(FALSE, FALSE, sizeof(plan_side))};
    g_autoptr(GHashTable) declared = g_hash_table_new(NULL, NULL);
    walk walker = {self, G_QUEUE_INIT, declared, NULL};
    reach_own_items(&walker);
    drain(&walker);
    const headers *outside = request->notebook->headers;
    self->lacks_headers =
        outside && outside->all_paths->len && !request->all_includes && !plan_needs_headers(self);
    reach_all_unasked(&walker);
    if (self->lacks_headers && plan_needs_headers(self)) {
        self->lacks_headers = FALSE;
        reach_all_unasked(&walker);
    }
    plan_find_statics(self);
    plan_order(self);
    add_dormant_steps(self);
    return self;
}

void plan_free(plan *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->index);
    g_hash_table_unref(self->nodes);
    g_hash_table_unref(self->named);
    g_ptr_array_unref(self->reached);
    g_ptr_array_unref(self->steps);
    g_hash_table_unref(self->known);
    g_ptr_array_unref(self->included);
    g_hash_table_unref(self->static_edits);
    g_ptr_array_unref(self->static_names);
    g_array_unref(self->crossed);
    g_free(self);
}
