/* Dependency order, by Tarjan's algorithm. Names alone give some false dependencies, and so cycles.
 * Inside a cycle, items take the order in which they were first defined, which did once compile. */
#include "cell/plan.h"

#include <string.h>

#include "base/text.h"

typedef struct sorter {
    GPtrArray *stack, *sorted;
    guint visits;
} sorter;

static int by_first_definition(const void *a, const void *b)
{
    const plan_node *left = *(plan_node *const *)a, *right = *(plan_node *const *)b;
    guint first = left->entry ? left->entry->order : G_MAXUINT,
          second = right->entry ? right->entry->order : G_MAXUINT;
    if (first != second)
        return first < second ? -1 : 1;
    return (int)left->item->index - (int)right->item->index;
}

static void visit(sorter *self, plan_node *node)
{
    guint base = self->stack->len;
    node->visit = node->low = ++self->visits;
    node->on_stack = TRUE;
    g_ptr_array_add(self->stack, node);
    for (guint i = 0; i < node->needs->len; i++) {
        plan_node *needed = node->needs->pdata[i];
        if (!needed->visit)
            visit(self, needed);
        if (needed->on_stack)
            node->low = MIN(node->low, needed->low);
    }
    if (node->low != node->visit)
        return;
    qsort(self->stack->pdata + base, self->stack->len - base, sizeof(void *), by_first_definition);
    for (guint i = base; i < self->stack->len; i++) {
        ((plan_node *)self->stack->pdata[i])->on_stack = FALSE;
        g_ptr_array_add(self->sorted, self->stack->pdata[i]);
    }
    g_ptr_array_set_size(self->stack, (int)base);
}

/* Whether `user` is a variable whose declaration at file scope cannot call `overload`, because the
 * variable is older or the declaration has only its type. Placing it after the overload would put
 * every function that reads it there too, and change which overload they call. */
static gboolean does_without(const plan_node *user, const plan_node *overload)
{
    const entry *variable = user->item->kind == ITEM_VARIABLE ? user->entry : NULL;
    if (!variable || !overload->entry)
        return FALSE;
    return overload->entry->order > variable->defined_at ||
           (variable->state != ENTRY_DORMANT && !*user->item->path &&
            user->item->variable.form == FORM_SPELLED && !overload->item->is_constexpr &&
            !strstr(user->item->text, "decltype") && !strstr(user->item->text, "sizeof"));
}

/* Whether `user` is older than the operator, has been run again since, and still has no use for it.
 * Placing it after the operator would take its older callers there too. */
static gboolean still_ignores(const plan *self, const plan_node *user, const plan_node *overload)
{
    return overload->item->symbol && user->entry && overload->entry && !item_runs(user->item) &&
           user->entry->order < overload->entry->order &&
           user->item->cell != overload->item->cell && !plan_is_later(overload, user) &&
           !plan_may_call(self, user->item, overload->item);
}

/* Whether an operator has been edited to use `newer`, another one that has no use for it. */
static gboolean is_built_on(const plan *self, const plan_node *edited, const plan_node *newer)
{
    return edited->item->symbol && newer->item->symbol && edited->entry && newer->entry &&
           edited->entry->order < newer->entry->order &&
           edited->entry->defined_at > newer->entry->order &&
           plan_may_call(self, edited->item, newer->item) &&
           !plan_may_call(self, newer->item, edited->item);
}

/* Asks for `user` to stay on its side of the operator: before it if it was written before it. */
static plan_side keep_side(plan_node *overload, plan_node *user)
{
    gboolean is_later = user->item->cell == overload->item->cell
                            ? overload->item->index > user->item->index
                            : plan_is_later(overload, user);
    g_ptr_array_add(is_later ? overload->follows : user->follows, is_later ? user : overload);
    return (plan_side){overload, user, .user_is_first = is_later};
}

/* Extends `new_helpers` with the definitions that those helpers need in turn, if they too are newer
 * than the first version of `edited`. */
static void add_helpers_needs(const plan_node *edited)
{
    for (guint h = 0; h < edited->new_helpers->len; h++) {
        const GPtrArray *needs = ((const plan_node *)edited->new_helpers->pdata[h])->needs;
        for (guint i = 0; i < needs->len; i++) {
            plan_node *needed = needs->pdata[i];
            if (needed->entry && needed->entry->order > edited->entry->order &&
                !g_ptr_array_find(edited->new_helpers, needed, NULL))
                g_ptr_array_add(edited->new_helpers, needed);
        }
    }
}

/* An operator or a specialisation must come before the code that uses its type or template, except
 * for the code that it is built on. */
static void put_attached_first(const plan *self, plan_node *user)
{
    for (guint n = 0; n < user->names->len; n++) {
        const char *name = user->names->pdata[n];
        const GPtrArray *list =
            list_has(user->item->names, name) ? NULL : g_hash_table_lookup(self->index, name);
        for (guint i = 0; list && i < list->len; i++) {
            const item *other = ((const entry *)list->pdata[i])->item;
            plan_node *attached =
                list_has(other->attached, name) ? plan_node_of(self, other) : NULL;
            gboolean is_overload = other->is_operator || other->names->len;
            if (!attached || (is_overload && does_without(user, attached)) ||
                still_ignores(self, user, attached) || is_built_on(self, attached, user) ||
                g_ptr_array_find(attached->new_helpers, user, NULL))
                continue;
            if (is_overload && plan_is_later(attached, user) && !user->entry->sees_later)
                plan_watch(self, keep_side(attached, user));
            else if (other->cell != user->item->cell || other->index < user->item->index)
                g_ptr_array_add(user->needs, attached);
        }
    }
}

static gboolean depends_on(const plan_node *node, const plan_node *wanted, GHashTable *seen)
{
    if (node == wanted || !g_hash_table_add(seen, (void *)node))
        return node == wanted;
    for (guint i = 0; i < node->needs->len; i++)
        if (depends_on(node->needs->pdata[i], wanted, seen))
            return TRUE;
    return FALSE;
}

gboolean plan_try_to_follow(plan_node *node, plan_node *wanted)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (depends_on(wanted, node, seen))
        return FALSE;
    g_ptr_array_add(node->needs, wanted);
    return TRUE;
}

/* Asks for `user` to follow the overloads that came before it was run again. One that is built on
 * `user` never could be called by it, so that is no news. */
static void follow_new_overloads(const plan *self, plan_node *user)
{
    for (guint i = 0; i < user->new_overloads->len; i++) {
        plan_node *overload = user->new_overloads->pdata[i];
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        if (depends_on(overload, user, seen))
            continue;
        g_ptr_array_add(user->follows, overload);
        if (starts_with(user->item->path, overload->item->path))
            plan_watch(self, (plan_side){overload, user, .is_expected = TRUE});
    }
}

/* Turns each node's `follows` into `needs`, except those that would make a cycle. */
static void follow_where_possible(const plan *self)
{
    g_autoptr(GHashTable) passed = g_hash_table_new(NULL, NULL); /* known not to need `node` */
    for (guint n = 0; n < self->reached->len; n++) {
        plan_node *node = self->reached->pdata[n];
        g_hash_table_remove_all(passed);
        for (guint i = 0; i < node->follows->len; i++) {
            if (depends_on(node->follows->pdata[i], node, passed))
                g_hash_table_remove_all(passed);
            else
                g_ptr_array_add(node->needs, node->follows->pdata[i]);
        }
        g_ptr_array_set_size(node->follows, 0);
    }
}

/* Code uses an operator without naming it, or even its types, as `make(3) * make(4)` does. So this
 * takes the operators of every type that `user` reaches through functions, types and variables. */
static void keep_side_of_own_operators(const plan *self, plan_node *user,
                                       const GPtrArray *operators)
{
    gboolean is_rebuilt = plan_rebuilds(user);
    if (!operators->len || (item_runs(user->item) && !is_rebuilt) || user->item->kind == ITEM_GROUP)
        return;
    g_autoptr(GPtrArray) names = g_ptr_array_copy(user->item->uses, NULL, NULL);
    for (guint i = 0; i < user->needs->len; i++) {
        const entry *needed = ((const plan_node *)user->needs->pdata[i])->entry;
        if (needed && needed->item->kind == ITEM_VARIABLE)
            entry_type_uses(needed, names);
    }
    notebook_hash(self->request.notebook, self->index, names, REACH_CODE);
    for (guint i = 0; i < operators->len; i++) {
        plan_node *overload = operators->pdata[i];
        const GPtrArray *types = overload->item->attached;
        gboolean may_apply = FALSE;
        for (guint t = 0; t < types->len; t++)
            may_apply |= list_has(names, types->pdata[t]);
        if (may_apply && is_rebuilt && plan_is_later(overload, user))
            plan_watch(self, (plan_side){overload, user, .user_is_first = TRUE});
        else if (may_apply && !is_rebuilt && overload != user &&
                 !still_ignores(self, user, overload))
            plan_watch(self, keep_side(overload, user));
    }
}

/* That search can miss a type, so this takes every operator from another cell. */
static void keep_side_of_other_operators(plan_node *user, const GPtrArray *operators)
{
    for (guint i = 0; user->item->kind == ITEM_FUNCTION && i < operators->len; i++)
        if (user->item->cell != ((const plan_node *)operators->pdata[i])->item->cell)
            keep_side(operators->pdata[i], user);
}

void plan_order(plan *self)
{
    g_autoptr(GHashTable) cells = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) operators = g_ptr_array_new();
    for (guint i = 0; i < self->reached->len; i++)
        if (((const plan_node *)self->reached->pdata[i])->item->is_operator)
            g_ptr_array_add(operators, self->reached->pdata[i]);
    plan_watch_earlier_callers(self);
    for (guint i = 0; i < self->reached->len; i++)
        add_helpers_needs(self->reached->pdata[i]);
    for (guint i = 0; i < self->reached->len; i++)
        put_attached_first(self, self->reached->pdata[i]);
    for (guint i = 0; i < self->reached->len; i++)
        follow_new_overloads(self, self->reached->pdata[i]);
    for (guint i = 0; i < self->reached->len; i++) {
        plan_node *node = self->reached->pdata[i];
        if (g_hash_table_add(cells, (void *)node->item->cell))
            plan_keep_opaque_in_place(self, node->item->cell);
    }
    /* Earlier rounds win a conflict, so the orderings most likely to matter come first. */
    plan_supply_failed_items(self);
    plan_follow_older_items(self);
    follow_where_possible(self);
    plan_serve_older_items(self);
    follow_where_possible(self);
    for (guint i = 0; i < self->reached->len; i++)
        keep_side_of_own_operators(self, self->reached->pdata[i], operators);
    follow_where_possible(self);
    for (guint i = 0; i < self->reached->len; i++)
        keep_side_of_other_operators(self->reached->pdata[i], operators);
    follow_where_possible(self);
    g_ptr_array_sort(self->reached, by_first_definition);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    sorter state = {stack, g_ptr_array_new(), 0};
    for (guint i = 0; i < self->reached->len; i++)
        if (!((const plan_node *)self->reached->pdata[i])->visit)
            visit(&state, self->reached->pdata[i]);
    g_ptr_array_unref(self->reached);
    self->reached = state.sorted;
    plan_keep_only_crossed(self);
}
