/* Where a macro hides the shape of a declaration, its use is replaced by its expansion, and the
 * cell is split again. That is so for DECLARE_TIMER(t), `STATIC int n` and `int NAME(f)(int)`. A
 * macro that is a type, a size or a function's qualifier stays, so that a later #define or a -D
 * axis can still change it. */
#include "cell/splitter.h"

#define TYPE_SHAPES "typedef template using " CLASS_KEYS
#define VARIABLE_SHAPES                                                                         \
    "static extern inline const constexpr thread_local auto * & && [ __managed__ __restrict__ " \
    "__restrict __attribute__ __align__ alignas " TYPE_SHAPES

static gboolean has_word(const char *code, const char *words)
{
    g_autoptr(tokens) all = tokens_new(code);
    for (guint i = 0; i < all->count; i++)
        if (token_in(all, i, words))
            return TRUE;
    return FALSE;
}

static cell *split_code(const splitter *self, const char *code)
{
    g_autofree char *closed = g_strconcat(code, "\n;", NULL);
    split_options options = *self->options;
    options.expansions = MAX_EXPANSIONS;
    return cell_split("", closed, &options, NULL);
}

/* Whether the expansion is the compiler's. A macro that uses itself would be expanded twice, here
 * and by the compiler. */
static gboolean is_sure(const splitter *self, guint at, const item *macro)
{
    g_autoptr(GPtrArray) names =
        macros_reached(self, self->tokens, at, macro_use_end(self->tokens, at, macro));
    for (guint i = 0; i < names->len; i++) {
        const item *known = macro_named(self, names->pdata[i]);
        if (known && known->is_uncertain && (known == macro || list_has(names, intern("##"))))
            return FALSE;
    }
    return !has_word(macro_body(macro), item_name(macro));
}

static gboolean replace_use(splitter *self, guint at)
{
    const tokens *all = self->tokens;
    const item *macro = macro_used_at(self, all, at);
    g_autofree char *code = is_sure(self, at, macro) ? macro_substitute(self, at, macro) : NULL;
    const token *first = token_at(all, at),
                *last = token_at(all, macro_use_end(all, at, macro) - 1);
    if (!code || first->start < self->expanded_to)
        return FALSE;
    g_string_append_len(self->expanded, all->source + self->expanded_to,
                        first->start - self->expanded_to);
    g_string_append_printf(self->expanded, "%s ", g_strdelimit(code, "\n", ' '));
    for (guint line = first->line; line < last->line; line++)
        g_string_append_c(self->expanded, '\n');
    self->expanded_to = last->end;
    return TRUE;
}

/* An object whose name the caller did not choose is left a local, as it is likely a scope's guard.
 */
static gboolean declares_variables(const splitter *self, guint at, const char *code)
{
    g_autoptr(cell) inner = split_code(self, code);
    g_autoptr(GPtrArray) own_names = macros_reached(self, self->tokens, at, at + 1);
    for (guint i = 0; inner && i < inner->items->len; i++) {
        const item *next = inner->items->pdata[i];
        const char *name = item_name(next);
        const item *known = splitter_lookup(self, name);
        gboolean is_guard =
            next->kind == ITEM_VARIABLE && !next->variable.is_builtin && list_has(own_names, name);
        if ((item_is_variable(next) || next->kind == ITEM_CONSTANT) && !is_guard &&
            !(known && item_is_macro(known)))
            return TRUE;
    }
    return FALSE;
}

/* Handles a macro that is all of its item, or that opens or closes a namespace. */
static gboolean expand_whole(splitter *self, guint at, const item *macro)
{
    guint end = macro_use_end(self->tokens, at, macro);
    g_autofree char *code = macros_expand(self, at, end);
    if (!code)
        code = macro_substitute(self, at, macro);
    if (!code)
        return FALSE;
    gboolean opens = g_regex_match_simple("^(inline\\s+)?(namespace|extern)\\b[^;(}]*\\{$", code,
                                          G_REGEX_RAW, 0);
    gboolean closes = self->has_macro_scope && *code && !code[strspn(code, "} ")];
    /* A class's body may be followed by its variables. */
    gboolean is_closed =
        g_str_has_suffix(code, "}") &&
        !g_regex_match_simple("^(typedef|struct|class|union|enum)\\b", code, G_REGEX_RAW, 0);
    if (!opens && !is_closed && !token_is(self->tokens, end, ";") && !g_str_has_suffix(code, ";"))
        return FALSE;
    self->has_macro_scope |= opens;
    if (opens || closes)
        replace_use(self, at);
    else if (declares_variables(self, at, code) && !replace_use(self, at))
        splitter_note(self, (int)token_at(self->tokens, at)->line,
                      "later cells will not see what %s declares, because nspy cannot tell which "
                      "definition of that macro is in force.",
                      item_name(macro));
    return TRUE;
}

/* The declaration at `at` with its macros expanded, and without its value or its body. Appends the
 * indices of those macros to `uses`. NULL if there are none. */
static char *read_outline(const splitter *self, guint at, GArray *uses)
{
    const tokens *all = self->tokens;
    g_autoptr(GString) outline = g_string_new(NULL);
    gboolean is_class = FALSE, has_parameters = FALSE;
    for (guint end, use_end = 0; at < all->count && !token_in(all, at, "; ="); at = end) {
        const item *macro = has_parameters ? NULL : macro_used_at(self, all, at);
        guint angles = token_is(all, at, "<") ? token_skip_angles(all, at) : 0;
        end = macro ? macro_use_end(all, at, macro)
                    : MAX(MAX(angles, skip_attributes(all, at)), token_skip(all, at));
        if (token_is(all, at, "{")) {
            g_string_append(outline, "{} ");
            if (is_class && !has_parameters)
                continue;
            break;
        }
        if (token_at(all, at)->kind == TOKEN_DIRECTIVE)
            break;
        /* Of a function's macros, only one that makes its name matters. */
        if (token_is(all, at, "(") && !has_parameters && !opens_pointer(all, at) &&
            (!uses->len || (use_end != at && holds_parameters(self, at))))
            return NULL;
        g_autofree char *code = macro ? macros_expand(self, at, end) : tokens_text(all, at, end);
        if (!code)
            return NULL;
        if (macro) {
            g_array_append_val(uses, at);
            use_end = end;
        }
        is_class |= macro ? has_word(code, CLASS_KEYS) : token_in(all, at, CLASS_KEYS);
        has_parameters |= token_is(all, at, "(") && !opens_pointer(all, at);
        g_string_append_printf(outline, "%s ", code);
    }
    return uses->len ? g_strconcat(outline->str, token_is(all, at, "=") ? "= 0" : "", NULL) : NULL;
}

/* A declaration that has the name of an earlier cell's macro takes its place instead. And one that
 * a header renames only under an #if may well keep its name. */
static gboolean makes_name(const splitter *self, guint at, const cell *inner, const char *code)
{
    if (macro_used_at(self, self->tokens, at)->guard)
        return FALSE;
    const char *name = token_at(self->tokens, at)->text;
    g_autoptr(GPtrArray) reached = macros_reached(self, self->tokens, at, at + 1);
    if (!g_hash_table_contains(self->declared, name) && self->options->known &&
        g_hash_table_contains(self->options->known, name) && !list_has(reached, intern("##")))
        return FALSE;
    for (guint i = 0; i < inner->items->len; i++)
        if (list_has(((const item *)inner->items->pdata[i])->names, interned(code)))
            return TRUE;
    return FALSE;
}

static gboolean hides_shape(const splitter *self, guint at, gboolean is_first, const cell *inner)
{
    const item *macro = macro_used_at(self, self->tokens, at);
    const item *last = inner->items->pdata[inner->items->len - 1];
    g_autofree char *code = macros_expand(self, at, macro_use_end(self->tokens, at, macro));
    if (makes_name(self, at, inner, code))
        return TRUE;
    if (last->variable.specifiers || last->variable.form == FORM_BINDING)
        return macro_takes_arguments(macro) || has_word(code, VARIABLE_SHAPES) ||
               (!*code && !is_first);
    return (last->kind == ITEM_TYPE || last->kind == ITEM_FORWARD) && is_first &&
           has_word(code, TYPE_SHAPES);
}

void note_expansion(splitter *self, guint at)
{
    /* A sweep's variables are locals anyway, and its -D axes may give the macro another text. */
    if (self->options->expansions == MAX_EXPANSIONS || self->options->axes)
        return;
    const item *leading = macro_used_at(self, self->tokens, at);
    if (leading && expand_whole(self, at, leading))
        return;
    g_autoptr(GArray) uses = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autofree char *outline = read_outline(self, at, uses);
    g_autoptr(cell) inner = outline ? split_code(self, outline) : NULL;
    const item *first = inner && inner->items->len ? inner->items->pdata[0] : NULL;
    for (guint i = 0; first && first->kind < ITEM_STATEMENT && i < uses->len; i++) {
        guint use = g_array_index(uses, guint, i);
        if (hides_shape(self, use, use == at, inner))
            replace_use(self, use);
    }
}

void note_mixed_declaration(splitter *self, const specifiers *leading, const GArray *declarators)
{
    const tokens *all = self->tokens;
    gboolean has_function = FALSE;
    for (guint i = 0; i < declarators->len; i++) {
        const declarator *one = &g_array_index(declarators, declarator, i);
        has_function |= token_is(all, one->name + 1, "(") && holds_parameters(self, one->name + 1);
    }
    if (!has_function || leading->class_body || self->options->expansions == MAX_EXPANSIONS ||
        token_at(all, leading->start)->start < self->expanded_to)
        return;
    g_autofree char *type = tokens_text(all, leading->start, leading->end);
    for (guint i = 1; !strchr(type, '\n') && i < declarators->len; i++) {
        const token *comma = token_at(all, g_array_index(declarators, declarator, i).start - 1);
        g_string_append_len(self->expanded, all->source + self->expanded_to,
                            comma->start - self->expanded_to);
        g_string_append_printf(self->expanded, "; %s ", type);
        self->expanded_to = comma->end;
    }
}
