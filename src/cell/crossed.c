/* Finds the code that sorting moved to the other side of an overload, where it may call another
 * function than it did. */
#include "cell/plan.h"

#include "base/text.h"

/* Code can call a free operator only if it has that operator's symbol. The exceptions are == and
 * <=>, whose last token is `>`: C++20 rewrites other comparisons to use them. */
gboolean plan_may_call(const plan *self, const item *user, const item *overload)
{
    if (!overload->symbol)
        return !overload->is_operator;
    g_auto(GStrv) words = g_strsplit(overload->symbol, " ", 3);
    guint in_own_name = user->symbol && starts_with(user->symbol, operator_key(words[1], ""));
    return word_in(words[1], "== >") || plan_count_token(self, user, words[1]) > in_own_name;
}

void plan_watch(const plan *self, plan_side side) { g_array_append_val(self->crossed, side); }

/* Before any ordering, an overload's `follows` has just the older code that uses its name. */
void plan_watch_earlier_callers(const plan *self)
{
    for (guint n = 0; n < self->reached->len; n++) {
        const plan_node *node = self->reached->pdata[n];
        for (guint i = 0; i < node->follows->len; i++)
            plan_watch(self, (plan_side){node, node->follows->pdata[i], .user_is_first = TRUE});
    }
}

void plan_keep_only_crossed(const plan *self)
{
    for (guint i = 0; i < self->reached->len; i++)
        ((plan_node *)self->reached->pdata[i])->place = i;
    for (guint i = self->crossed->len; i--;) {
        const plan_side *side = &g_array_index(self->crossed, plan_side, i);
        const entry *user = side->user->entry, *overload = side->overload->entry;
        /* Code that an operator is built on, such as its type, never could call it. */
        gboolean had_side =
            user && overload &&
            (side->user_is_first || side->is_expected ||
             (overload->order < user->order && overload->defined_at > user->defined_at));
        gboolean is_first = side->user->place < side->overload->place && !plan_rebuilds(side->user);
        if (!had_side || side->user_is_first == is_first ||
            !plan_may_call(self, side->user->item, side->overload->item))
            g_array_remove_index_fast(self->crossed, i);
    }
}
