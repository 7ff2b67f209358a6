#include "cell/saved_code.h"

#include "base/text.h"
#include "cell/lexer.h"

static const item *definition_of(const plan *whole, const char *name)
{
    return g_hash_table_lookup(whole->known, name);
}

/* As `f` in `p = f` and `m` in `&m`, but not in `f(1)`, `k<<<1, 1>>>()` or `m[0]`. */
static gboolean takes_address(const plan *whole, const tokens *all, guint at)
{
    const item *known = definition_of(whole, all->at[at].text);
    guint after = token_is(all, at + 1, "<") ? token_skip_angles(all, at + 1) : at + 1;
    if (known && item_is_function(known))
        return !token_in(all, after, "( <<<");
    return known && known->kind == ITEM_DEVICE_VARIABLE && known->is_managed &&
           (token_is(all, at - 1, "&") || token_is(all, at - 3, "&") ||
            (*known->variable.after && !token_is(all, after, "[")));
}

gboolean plan_saves_code(const plan *self)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->named);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
        if (strstr(name, "GraphAdd") || strstr(name, "BeginCapture") || strstr(name, "SetParams") ||
            word_in(name, "virtual function cudaGetSymbolAddress"))
            return TRUE;
    for (guint i = 0; i < self->steps->len; i++) {
        g_autoptr(tokens) all = tokens_new(((const item *)self->steps->pdata[i])->text);
        for (guint t = 0; t < all->count; t++)
            if (takes_address(self, all, t))
                return TRUE;
    }
    return FALSE;
}

typedef enum holding { HOLDS_NO_CODE, HOLDS_GRAPH, HOLDS_FUNCTIONS } holding;

static holding holding_in(const char *type)
{
    if (g_regex_match_simple("cudaGraph(Exec)?_t|CUgraph", type, G_REGEX_RAW, 0))
        return HOLDS_GRAPH;
    return g_regex_match_simple("\\(\\s*\\*|\\bfunction\\s*<|\\bvirtual\\b|cudaHostFn_t", type,
                                G_REGEX_RAW, 0)
               ? HOLDS_FUNCTIONS
               : HOLDS_NO_CODE;
}

static holding holding_of(const plan *whole, const entry *variable)
{
    const declared_variable *declared = &variable->item->variable;
    g_autofree char *type = entry_type_text(variable);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    holding found = holding_in(type);
    /* A lambda is built again from its text wherever it is called by name. */
    if (declared->form == FORM_DEDUCED && declared->has_lambda && *declared->value == '[')
        return HOLDS_NO_CODE;
    entry_type_uses(variable, names);
    for (guint i = 0; !found && declared->form == FORM_DEDUCED && i < names->len; i++) {
        const item *known = definition_of(whole, names->pdata[i]);
        if (known && item_is_function(known) && !strchr(declared->value, '('))
            found = HOLDS_FUNCTIONS;
    }
    notebook_close_over(whole->index, names);
    for (guint i = 0; !found && i < names->len; i++) {
        const item *known = definition_of(whole, names->pdata[i]);
        found = known && known->kind == ITEM_TYPE ? holding_in(known->text) : HOLDS_NO_CODE;
    }
    return found;
}

gboolean step_sets(const item *step, const item *variable)
{
    if (step == variable || !list_has(step->uses, item_name(variable)))
        return step == variable;
    g_autofree char *name = g_regex_escape_string(item_name(variable), -1);
    g_autofree char *pattern = g_strdup_printf(
        "&\\s*%s\\b|\\b%s\\s*((\\[[^]]*\\]|\\.\\w+)*\\s*=(?!=)|\\.(push|emplace|insert|reset))|"
        "(Update|SetParams\\w*)\\s*\\(\\s*%s\\b|GraphAdd\\w+\\s*\\([^,]*,\\s*%s\\b",
        name, name, name, name);
    return g_regex_match_simple(pattern, step->text, G_REGEX_RAW, 0);
}

static guint64 version_of(const plan *whole, const char *name, guint time)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, (void *)name);
    return notebook_hash_as_of(whole->request.notebook, whole->index, names, time);
}

/* The definitions that a variable holds after this cell, each as a line "NAME VERSION TIME"; or
 * NULL if the cell does not set it. A graph holds any kernel of the cell, as a capture spans
 * statements. */
static const char *code_saved(const plan *whole, const item *variable, holding kind)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GString) lines = g_string_new(NULL);
    guint now = whole->request.notebook->next_order;
    gboolean is_set = FALSE;
    for (guint i = 0; i < whole->steps->len; i++) {
        const item *step = whole->steps->pdata[i];
        gboolean is_setter = step_sets(step, variable);
        is_set |= is_setter;
        for (guint u = 0; (is_setter || kind == HOLDS_GRAPH) && u < step->uses->len; u++)
            list_add_once(names, step->uses->pdata[u]);
    }
    if (kind == HOLDS_GRAPH)
        notebook_hash(whole->request.notebook, whole->index, names, REACH_CODE);
    for (guint i = 0; is_set && i < names->len; i++) {
        const item *known = definition_of(whole, names->pdata[i]);
        const entry *other = notebook_find(whole->request.notebook, names->pdata[i]);
        gboolean is_code =
            known &&
            (kind == HOLDS_GRAPH ? known->kind == ITEM_FUNCTION && strstr(known->text, "__global__")
                                 : known->kind == ITEM_FUNCTION || known->kind == ITEM_TYPE);
        if (is_code)
            g_string_append_printf(lines, "%s %" G_GUINT64_FORMAT " %u\n",
                                   (const char *)names->pdata[i],
                                   version_of(whole, names->pdata[i], now), now);
        /* An executable graph holds what the graph that it was made from did. */
        else if (other && other->item != variable && other->saved_code &&
                 other->saved_in != whole->request.cell->label)
            g_string_append(lines, other->saved_code);
    }
    return is_set ? intern(lines->str) : NULL;
}

static char *staleness_of(const plan *whole, const entry *variable, holding kind)
{
    g_auto(GStrv) lines = g_strsplit(variable->saved_code, "\n", 0);
    g_autoptr(GPtrArray) edited = g_ptr_array_new();
    for (char **line = lines; *line && **line; line++) {
        char *space = strchr(*line, ' ');
        *space = '\0';
        guint64 saved = g_ascii_strtoull(space + 1, &space, 10);
        guint then = (guint)g_ascii_strtoull(space, NULL, 10),
              now = whole->request.notebook->next_order;
        if (version_of(whole, intern(*line), now) != saved &&
            version_of(whole, intern(*line), then) != saved)
            list_add_once(edited, intern(*line));
    }
    g_autofree char *listed = text_list(edited, 10);
    return edited->len
               ? g_strdup_printf("%s%s still holds the code that %s had in %s, which has been "
                                 "edited since. Run %s again to use the new code.",
                                 kind == HOLDS_GRAPH ? "the graph " : "", item_name(variable->item),
                                 listed, variable->saved_in, variable->saved_in)
               : NULL;
}

void saved_code_review(notebook *book, const plan *whole, GPtrArray *warnings)
{
    for (guint i = 0; i < whole->reached->len; i++) {
        const plan_node *node = whole->reached->pdata[i];
        entry *variable =
            node->item->kind == ITEM_VARIABLE ? notebook_entry_of(book, node->item) : NULL;
        holding kind = variable && variable->item->variable.form != FORM_BINDING
                           ? holding_of(whole, variable)
                           : HOLDS_NO_CODE;
        const char *saved = kind ? code_saved(whole, node->item, kind) : NULL;
        char *warning =
            kind && !saved && variable->saved_code ? staleness_of(whole, variable, kind) : NULL;
        if (warning)
            g_ptr_array_add(warnings, warning);
        if (saved) {
            variable->saved_code = saved;
            variable->saved_in = whole->request.cell->label;
        }
    }
}
