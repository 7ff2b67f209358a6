#include "cell/addresses.h"

#include "base/text.h"
#include "cell/saved_code.h"

#define LOOKUPS "find count contains at erase"
#define BOUNDS "begin end cbegin cend data"
#define READERS \
    "printf fprintf snprintf strcmp strncmp strlen memcmp memcpy cudaMemcpy cudaMemcpyAsync"

typedef struct review {
    notebook *book;
    const plan *whole;
    GPtrArray *warnings;
} review;

/* One cell's address of a constant or a function, as some code comes by it. */
typedef struct address {
    const char *target, *taken_in;
    const char *holder; /* the variable that has it; NULL if the code takes it itself */
} address;

static const item *definition_of(const review *self, const char *name)
{
    const item *known = g_hash_table_lookup(self->whole->known, name);
    return known || !self->book->headers ? known
                                         : g_hash_table_lookup(self->book->headers->known, name);
}

static gboolean matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* As in `p = &x` and `(void *)&x`, but not in `mask & x`. */
static gboolean follows_address_of(const tokens *all, guint at)
{
    gboolean follows_value = token_at(all, at - 2)->kind == TOKEN_LITERAL ||
                             (token_is_name(all, at - 2) && !token_is(all, at - 2, "return")) ||
                             (token_in(all, at - 2, ") ]") && !token_is(all, at - 3, "*"));
    return token_is(all, at - 1, "&") && !follows_value;
}

/* Whether the name at `at` is a whole argument of a function that only reads what it points to. */
static gboolean is_given_to_reader(const tokens *all, guint at)
{
    enum { FURTHEST = 100 };
    if (!token_in(all, at - 1, "( ,") || !token_in(all, at + 1, ", )"))
        return FALSE;
    for (guint open = at; open-- && at - open < FURTHEST;)
        if (token_is(all, open, "(") && all->at[open].pair > at)
            return token_in(all, open - 1, READERS);
    return FALSE;
}

/* Whether the name at `at` is used for what it leads to, as in `*p`, `p[1]` or `s.size()`. */
static gboolean is_read_through(const tokens *all, guint at)
{
    if (follows_address_of(all, at))
        return FALSE;
    if (token_is(all, at + 1, "."))
        return !token_in(all, at + 2, BOUNDS " " LOOKUPS) && token_is(all, at + 3, "(");
    return token_in(all, at - 1, "* sizeof") || token_is(all, at - 2, "sizeof") ||
           token_in(all, at + 1, "[ -> (") || is_given_to_reader(all, at);
}

/* Whether the name at `at`, which is a constant's, gives its address. */
static gboolean gives_address(const tokens *all, guint at, const item *constant)
{
    const declared_variable *declared = &constant->variable;
    if (!constant->is_const || is_read_through(all, at))
        return FALSE;
    return follows_address_of(all, at) || *declared->after == '[' ||
           (strchr(declared->value, '"') && strchr(declared->before, '*')) ||
           token_in(all, at + 2, BOUNDS) || token_in(all, at - 2, BOUNDS);
}

/* The same for a static constant of the class at `at`, as `Limits::table` or `&Id<T>::tag`. */
static gboolean gives_member_address(const tokens *all, guint at, guint member, const item *type)
{
    gboolean is_asked = follows_address_of(all, at);
    if (!token_is(all, member - 1, "::") || (!is_asked && is_read_through(all, member)))
        return FALSE;
    g_autofree char *pattern =
        g_strdup_printf("\\bstatic\\s+(inline\\s+)?const[^;(=]*\\b\\Q%s\\E\\s*%s",
                        token_at(all, member)->text, is_asked ? "[\\[={;]" : "\\[");
    return matches(pattern, type->text);
}

static const char *target_at(const review *self, const tokens *all, guint at, int depth);

/* What a function's result points into: a constant of the notebook, or one of its own. */
static const char *target_returned(const review *self, const item *function, int depth)
{
    if (!strchr(function->detail, '*') || !strstr(function->detail, "const"))
        return NULL;
    g_autoptr(tokens) all = tokens_new(function->text);
    gboolean is_returned = FALSE;
    for (guint i = 0; i < all->count; i++) {
        is_returned = token_is(all, i, "return") || (is_returned && !token_is(all, i, ";"));
        const char *target = is_returned && !list_has(function->locals, all->at[i].text)
                                 ? target_at(self, all, i, depth + 1)
                                 : NULL;
        if (target)
            return target;
    }
    g_autofree char *own = g_strdup_printf("what %s() returns", item_name(function));
    return matches("(?s)\\{.*(\\bstatic\\s+const|\\breturn\\s*\")", function->text) ? intern(own)
                                                                                    : NULL;
}

/* The constant or function whose address the code takes at `at`, in words; or NULL. */
static const char *target_at(const review *self, const tokens *all, guint at, int depth)
{
    enum { DEEPEST = 2 };
    const item *known =
        token_in(all, at - 1, ". ->") ? NULL : definition_of(self, all->at[at].text);
    if (!known || depth > DEEPEST || (known->is_device_only && !strstr(known->text, "__global__")))
        return NULL;
    if (known->kind == ITEM_CONSTANT)
        return gives_address(all, at, known) ? item_name(known) : NULL;
    if (known->kind != ITEM_FUNCTION && known->kind != ITEM_TYPE)
        return NULL;
    guint after = token_is(all, at + 1, "<") ? MAX(token_skip_angles(all, at + 1), at + 1) : at + 1;
    if (known->kind == ITEM_FUNCTION)
        return token_in(all, after, "( <<<") ? target_returned(self, known, depth)
                                             : item_name(known);
    if (!gives_member_address(all, at, after + 1, known))
        return NULL;
    g_autofree char *member =
        g_strconcat(item_name(known), "::", token_at(all, after + 1)->text, NULL);
    return intern(member);
}

/* Only a pointer to const or to a function can be such an address, or a type that has one in it.
 * An `auto` may turn out to be either. */
static gboolean can_hold_address(const review *self, const entry *variable)
{
    const char *pointer =
        "\\bconst\\b[^;,(=]*[*&]|\\(\\s*\\*|\\bauto\\b|\\bvoid\\s*\\*|iterator|_view\\b|\\bspan\\b";
    g_autofree char *type = entry_type_text(variable);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    gboolean can = matches(pointer, type);
    entry_type_uses(variable, names);
    notebook_close_over(self->whole->index, names);
    for (guint i = 0; !can && i < names->len; i++) {
        const item *known = definition_of(self, names->pdata[i]);
        can = known && known->kind == ITEM_TYPE && matches(pointer, known->text);
    }
    return can;
}

/* Whether the variable at `at` is read for an address that it holds. `p[0]` is one only if p is an
 * array or a container of pointers. */
static gboolean gives_held_address(const review *self, const tokens *all, guint at,
                                   const entry *variable)
{
    if (!variable->points_to || token_is(all, at + 1, "=") || token_in(all, at - 1, ". ->"))
        return FALSE;
    g_autofree char *type = entry_type_text(variable);
    gboolean has_elements = matches("\\*.*[\\[>]", type) && token_is(all, at + 1, "[") &&
                            !token_in(all, token_skip(all, at + 1), "( [ =");
    return (has_elements || !is_read_through(all, at)) && can_hold_address(self, variable);
}

static entry *variable_of(const review *self, const item *known)
{
    return known && known->kind == ITEM_VARIABLE && known->variable.form != FORM_BINDING
               ? notebook_entry_of(self->book, known)
               : NULL;
}

/* An array of address: all that `user` takes, or reads from the notebook's variables. */
static GArray *addresses_in(const review *self, const item *user, const tokens *all)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(address));
    for (guint i = 0; i < all->count; i++) {
        const char *name = all->at[i].text;
        const item *known = token_is_name(all, i) ? definition_of(self, name) : NULL;
        if (!known || list_has(user->locals, name) || list_has(user->names, name))
            continue;
        const entry *variable = variable_of(self, known);
        address next =
            variable && gives_held_address(self, all, i, variable)
                ? (address){variable->points_to, variable->pointed_in, name}
                : (address){target_at(self, all, i, 0), self->whole->request.cell->label, NULL};
        if (next.target)
            g_array_append_val(found, next);
    }
    return found;
}

/* Two addresses of a constant may be the ends of a range wherever they meet, as in `sum(table, p)`.
 * Those of a function, as in `time(p) / time(f)`, are usually just called. */
static gboolean may_compare(const review *self, const tokens *all, const char *target)
{
    const item *known = definition_of(self, target);
    gboolean may = !known || known->kind != ITEM_FUNCTION;
    for (guint i = 0; !may && i < all->count; i++)
        may = token_in(all, i, "== != " LOOKUPS);
    return may;
}

static void warn_once(const review *self, const address *old)
{
    g_autofree char *text = g_strdup_printf(
        "%s points to %s's copy of %s. Each cell has its own copy of a constant or a function, so "
        "comparing or subtracting their addresses goes wrong. Set %s again in this cell.",
        old->holder, old->taken_in, old->target, old->holder);
    if (!g_ptr_array_find_with_equal_func(self->warnings, text, g_str_equal, NULL))
        g_ptr_array_add(self->warnings, g_steal_pointer(&text));
}

static void check(const review *self, const tokens *all, const GArray *found)
{
    for (guint i = 0; i < found->len; i++) {
        const address *old = &g_array_index(found, address, i);
        gboolean meets_other = FALSE;
        for (guint j = 0; old->taken_in != self->whole->request.cell->label && j < found->len;
             j++) {
            const address *other = &g_array_index(found, address, j);
            meets_other |= other->target == old->target && other->taken_in != old->taken_in;
        }
        if (meets_other && may_compare(self, all, old->target))
            warn_once(self, old);
    }
}

/* A variable that the step sets is taken to hold the step's first address. With none, only `p = …`
 * makes it lose the one that it had. */
static void note_targets(const review *self, const item *step, const tokens *all,
                         const GArray *found)
{
    entry *assigned =
        token_is(all, 1, "=") ? variable_of(self, definition_of(self, all->at[0].text)) : NULL;
    if (assigned)
        assigned->points_to = NULL;
    for (guint i = 0; found->len && i <= step->uses->len; i++) {
        entry *variable =
            variable_of(self, i ? definition_of(self, step->uses->pdata[i - 1]) : step);
        if (variable && step_sets(step, variable->item)) {
            variable->points_to = g_array_index(found, address, 0).target;
            variable->pointed_in = g_array_index(found, address, 0).taken_in;
        }
    }
}

static void review_item(const review *self, const item *next)
{
    g_autoptr(tokens) all = tokens_new(next->text);
    g_autoptr(GArray) found = addresses_in(self, next, all);
    check(self, all, found);
    if (item_runs(next))
        note_targets(self, next, all, found);
}

void addresses_review(notebook *book, const plan *whole, GPtrArray *warnings)
{
    review self = {book, whole, warnings};
    for (guint i = 0; i < whole->steps->len; i++)
        review_item(&self, whole->steps->pdata[i]);
    for (guint i = 0; whole->steps->len && i < whole->reached->len; i++) {
        const plan_node *node = whole->reached->pdata[i];
        if (node->item->kind == ITEM_FUNCTION && !node->item->is_device_only && !node->unasked)
            review_item(&self, node->item);
    }
}
