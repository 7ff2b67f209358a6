#include "cell/splitter.h"

#include <string.h>

#include "base/error.h"
#include "cell/headers.h"

const item *splitter_lookup(const splitter *self, const char *name)
{
    const item *found = g_hash_table_lookup(self->declared, name);
    if (!found && self->options->known)
        found = g_hash_table_lookup(self->options->known, name);
    if (!found && self->options->headers)
        found = g_hash_table_lookup(self->options->headers->known, name);
    return found;
}

gboolean splitter_is_value(const splitter *self, guint index)
{
    const char *name = token_at(self->tokens, index)->text;
    const item *found = splitter_lookup(self, name);
    return list_has(self->options->axes, name) || (found && item_is_value(found));
}

static gboolean is_vector_type(const char *name)
{
    size_t length = strcspn(name, "1234");
    g_autofree char *element = g_strndup(name, length);
    return name[length] && !name[length + 1] &&
           word_in(element, "char uchar short ushort int uint long ulong float double half");
}

gboolean splitter_is_type(const splitter *self, guint index)
{
    const char *name = token_at(self->tokens, index)->text;
    const item *found = splitter_lookup(self, name);
    if (found && found->kind == ITEM_MACRO)
        return word_in(macro_body(found), BUILTIN_TYPES);
    /* An enum's other names are its values. */
    if (found)
        return (found->kind == ITEM_TYPE || found->kind == ITEM_FORWARD) && !item_is_value(found) &&
               !list_has(found->locals, name);
    return word_in(name, BUILTIN_TYPES " dim3 half __half uint FILE string") ||
           g_str_has_suffix(name, "_t") || is_vector_type(name);
}

void splitter_declare(splitter *self, item *target, const char *name)
{
    name = intern(name);
    g_ptr_array_add(target->names, (void *)name);
    /* An earlier cell's meaning goes in first, so that known_insert() sees what is hidden. */
    const item *earlier = splitter_lookup(self, name);
    if (earlier)
        g_hash_table_insert(self->declared, (void *)name, (void *)earlier);
    known_insert(self->declared, name, target);
}

void splitter_set_key(item *target, const char *format, ...)
{
    g_autoptr(GString) key = g_string_new(target->path);
    g_string_append_c(key, ' ');
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(key, format, arguments);
    va_end(arguments);
    target->key = intern(key->str);
}

void splitter_note(splitter *self, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!self->options->axes && !self->cell->is_program)
        g_ptr_array_add(self->cell->notes,
                        g_strdup_printf("%s:%d: %s", self->cell->label, line, text));
}

void keep_in_cell(splitter *self, item *variable, const char *why)
{
    variable->kind = ITEM_STATEMENT;
    variable->is_cell_local = TRUE;
    splitter_note(self, variable->line, "later cells will not see this %s, because %s.",
                  item_name(variable), why);
}

/* `int n = ...`, `float *x,` and `typename T>` declare a name. */
void find_locals(const tokens *all, guint from, guint to, GPtrArray *locals)
{
    enum { MOST = 2000 };
    for (guint i = from + 1; i < to && locals->len < MOST; i++) {
        if (!token_is_name(all, i) || !token_in(all, i + 1, "= , ; ) [ >") ||
            token_in(all, i, BUILTIN_TYPES " const"))
            continue;
        guint type = i - 1;
        while (type > from && token_in(all, type, "* & const __restrict__"))
            type--;
        if (token_in(all, type, BUILTIN_TYPES " typename class dim3") ||
            g_str_has_suffix(token_at(all, type)->text, "_t"))
            list_add_once(locals, token_at(all, i)->text);
    }
}

item *splitter_add(splitter *self, item_kind kind, guint from, guint to)
{
    const tokens *all = self->tokens;
    item *added = cell_add_item(self->cell, kind, (int)token_at(all, from)->line);
    added->text = tokens_text(all, from, to);
    added->hash = tokens_hash(all, from, to);
    added->pack = g_array_index(self->cell->packs, int, self->cell->packs->len - 1);
    tokens_free_names(all, from, to, added->uses);
    if (!self->options->is_header && kind > ITEM_GROUP)
        add_pasted_variables(self, from, to, added->uses);
    /* A file included inside an item, such as an enum's list, may use any macro of the cell. */
    gboolean includes = *added->text != '#' && strstr(added->text, "#include");
    for (guint i = 0; includes && i < added->index; i++)
        if (((const item *)self->cell->items->pdata[i])->kind == ITEM_MACRO)
            list_add_once(added->uses, item_name(self->cell->items->pdata[i]));
    if (!item_runs(added))
        find_locals(all, from, to, added->locals);
    if (self->scopes->len) {
        const open_scope *scope = &g_array_index(self->scopes, open_scope, self->scopes->len - 1);
        added->scope = scope->text;
        added->path = scope->path;
    }
    if (self->guards->len) {
        added->guard = self->guards->pdata[self->guards->len - 1];
        g_ptr_array_add(added->uses, (void *)added->guard);
    }
    splitter_set_key(added, "%" G_GINT64_MODIFIER "x", added->hash);
    return added;
}

/* The items of `namespace a {` and `extern "C" {` are taken one by one, each with its scope, so
 * that a later cell can replace one of them. */
static guint take_scope(splitter *self, guint at)
{
    const tokens *all = self->tokens;
    guint name = at + token_is(all, at, "inline") + 1, brace = name;
    gboolean is_namespace = token_is(all, name - 1, "namespace");
    if (is_namespace)
        while (token_is_name(all, brace) || token_is(all, brace, "::"))
            brace++;
    else if (token_is(all, at, "extern") && token_at(all, name)->kind == TOKEN_LITERAL)
        brace++;
    else
        return 0;
    if (!token_is(all, brace, "{"))
        return 0;
    open_scope outer = {0, "", ""};
    if (self->scopes->len)
        outer = g_array_index(self->scopes, open_scope, self->scopes->len - 1);
    g_autofree char *opening = tokens_text(all, at, brace);
    g_autofree char *own_path = tokens_text(all, name, is_namespace ? brace : name);
    /* An unnamed namespace would be another one in each cell, and so would the types in it. */
    gboolean is_unnamed = is_namespace && !*own_path;
    g_autofree char *text =
        g_strconcat(outer.text, is_unnamed ? "extern \"C++\"" : opening, " { ", NULL);
    g_autofree char *path = g_strconcat(outer.path, own_path, *own_path ? "::" : "", NULL);
    if (*own_path) {
        item *forward = splitter_add(self, ITEM_FORWARD, at, brace);
        g_free(forward->text);
        forward->text = g_strconcat(opening, " {}", NULL);
        splitter_declare(self, forward, token_at(all, name)->text);
    }
    open_scope scope = {token_at(all, brace)->pair, intern(text), intern(path)};
    g_array_append_val(self->scopes, scope);
    return brace + 1;
}

/* How many #if groups the range leaves open; negative if it goes on into another branch. */
static int group_balance(const tokens *all, guint from, guint to)
{
    int depth = 0;
    for (guint i = from; i < to; i++) {
        if (!depth && token_in(all, i, "#else #elif #endif"))
            return -1;
        depth += token_in(all, i, "#if #ifdef #ifndef") - token_is(all, i, "#endif");
    }
    return depth;
}

/* An #if group that cuts through an item, as around two versions of a function's first line, is
 * kept whole with all that it touches. */
static guint take_cut_group(splitter *self, guint first_item, guint start, guint end)
{
    const tokens *all = self->tokens;
    if (self->group) {
        start = self->group_start;
        first_item = self->group->index;
    }
    while (end < all->count && group_balance(all, start, end) > 0)
        while (end < all->count && !token_is(all, end++, "#endif")) {
        }
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const char *made_key = NULL;
    gboolean runs = FALSE;
    for (guint i = first_item; i < self->cell->items->len; i++) {
        const item *dropped = self->cell->items->pdata[i];
        runs |= item_runs(dropped);
        made_key = !made_key && dropped->kind == ITEM_FUNCTION ? dropped->key : made_key;
        if (dropped->kind == ITEM_VARIABLE)
            splitter_note(self, dropped->line,
                          "later cells will not see this %s, because its #if begins or ends inside "
                          "a declaration or a statement.",
                          item_name(dropped));
        g_ptr_array_extend(names, dropped->names, NULL, NULL);
        if (dropped->symbol)
            g_ptr_array_add(names, (void *)dropped->symbol);
    }
    for (guint i = 0; i < names->len; i++) {
        g_hash_table_remove(self->declared, names->pdata[i]);
        g_hash_table_remove(self->declared, run_time_key(names->pdata[i]));
    }
    while (self->labels->len &&
           ((const item *)self->labels->pdata[self->labels->len - 1])->index >= first_item)
        g_ptr_array_set_size(self->labels, (int)self->labels->len - 1);
    g_ptr_array_set_size(self->cell->items, (int)first_item);
    g_ptr_array_set_size(self->guards, 0);
    self->group = NULL;
    item *whole = splitter_add(self, runs ? ITEM_STATEMENT : ITEM_OTHER, start, end);
    whole->made_key = runs ? NULL : made_key;
    for (guint i = 0; !runs && i < names->len; i++)
        if (!g_str_has_prefix(names->pdata[i], BRANCH_PREFIX))
            splitter_declare(self, whole, names->pdata[i]);
    return end;
}

/* In a sweep's body, a type or constant that speaks of the body's variables must stay among them.
 */
static void keep_in_body(const splitter *self, item *added)
{
    for (guint i = 0;
         (added->kind == ITEM_TYPE || added->kind == ITEM_CONSTANT || added->kind == ITEM_CHECK) &&
         i < added->uses->len;
         i++) {
        const char *name = added->uses->pdata[i];
        const item *known = g_hash_table_lookup(self->declared, name);
        if ((list_has(self->options->axes, name) || (known && item_runs(known))) &&
            !list_has(added->locals, name) && !list_has(added->fields, name) && !added->is_template)
            added->kind = ITEM_STATEMENT;
    }
}

static guint take_item(splitter *self, guint start)
{
    const tokens *all = self->tokens;
    guint at = start, first_item = self->cell->items->len;
    if (self->scopes->len &&
        at >= g_array_index(self->scopes, open_scope, self->scopes->len - 1).end) {
        guint end = g_array_index(self->scopes, open_scope, self->scopes->len - 1).end;
        g_array_set_size(self->scopes, self->scopes->len - 1);
        return at + (at == end);
    }
    if (token_in(all, at, "; __extension__"))
        return at + 1;
    while (is_leading_pragma(all, at))
        at++;
    if (token_at(all, at)->kind == TOKEN_DIRECTIVE || at == all->count) {
        take_directive(self, start);
        return start + 1;
    }
    guint end = take_scope(self, at);
    if (!end)
        end = take_pack_operator(self, at);
    if (end)
        return end;
    note_expansion(self, at);
    end = take_declaration(self, start, at);
    if (!end)
        end = take_statement(self, start, at);
    end = MAX(end, at + 1);
    for (guint i = first_item; self->options->axes && i < self->cell->items->len; i++)
        keep_in_body(self, self->cell->items->pdata[i]);
    if (group_balance(all, start, end))
        return take_cut_group(self, first_item, start, end);
    take_inner_settings(self, start, end);
    return end;
}

static gboolean defines_main(const tokens *all)
{
    for (guint i = 0; i < all->count; i = token_skip(all, i)) {
        if (!token_is(all, i, "main") || !token_is(all, i + 1, "("))
            continue;
        guint after = token_skip(all, i + 1);
        if (token_in(all, after, "{ try -> noexcept") ||
            token_at(all, after)->kind == TOKEN_DIRECTIVE)
            return TRUE;
    }
    return FALSE;
}

static void find_lambdas(const tokens *all, cell *out)
{
    for (guint i = 0; i < all->count; i++) {
        guint end = token_skip_lambda(all, i), captures_end = token_skip(all, i);
        gboolean is_plain = token_is(all, i + 1, "]");
        if (!end || (token_is(all, i + 1, "&") && captures_end == i + 3))
            continue;
        tokens_free_names(all, i, end, is_plain ? out->in_plain_lambdas : out->in_copying_lambdas);
        g_autofree char *head = tokens_text(all, i, MIN(end, token_skip(all, captures_end) + 2));
        if (strstr(head, "__device__"))
            tokens_free_names(all, i, end, out->must_be_captured);
        /* `[x]` and `[&x]` capture x, and `[y = x]` only reads it. */
        for (guint at = i + 1; at < captures_end;
             at = find_element_end(all, at, captures_end - 1) + 1) {
            guint name = at + token_is(all, at, "&");
            if (token_is_name(all, name) && token_in(all, name + 1, ", ]"))
                list_add_once(out->must_be_captured, all->at[name].text);
        }
    }
}

/* Whether the first and the last token are an #ifndef and its #endif, with no #else. */
static gboolean has_include_guard(const tokens *all)
{
    return token_in(all, 0, "#ifndef #if") && token_is(all, 1, "#define") &&
           token_is(all, all->count - 1, "#endif") && !group_balance(all, 1, all->count - 1);
}

static void index_macros(cell *self)
{
    for (guint i = 0; i < self->items->len; i++) {
        item *macro = self->items->pdata[i];
        if (!item_is_macro(macro))
            continue;
        GPtrArray *list = g_hash_table_lookup(self->macros, item_name(macro));
        if (!list) {
            list = g_ptr_array_new();
            g_hash_table_insert(self->macros, (void *)item_name(macro), list);
        }
        g_ptr_array_add(list, macro);
    }
}

/* A literal with no closing quote swallows the brackets on the rest of its line. */
static const token *find_open_quote(const tokens *all)
{
    for (const token *next = all->at; next < all->at + all->count; next++) {
        char quote = all->source[next->start];
        if (next->kind == TOKEN_LITERAL && (quote == '"' || quote == '\'') &&
            (next->end - next->start < 2 || all->source[next->end - 1] != quote))
            return next;
    }
    return NULL;
}

/* Returns the source with the macros that expand.c chose expanded; NULL if it chose none. */
static char *split_items(cell *out, const tokens *all, const split_options *options, GError **error)
{
    g_autoptr(GString) expanded = g_string_new(NULL);
    gboolean is_guarded = options->is_header && has_include_guard(all);
    g_autoptr(GHashTable) declared = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) scopes = g_array_new(FALSE, FALSE, sizeof(open_scope));
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    g_autoptr(GString) group_text = g_string_new(NULL);
    g_autoptr(GPtrArray) guards = g_ptr_array_new();
    g_autoptr(GArray) settings = find_settings(all);
    if (options->is_header)
        g_array_set_size(settings, 0);
    splitter self = {all,        out,    options, error,    declared, scopes, NULL,    0,
                     group_text, guards, labels,  expanded, 0,        FALSE,  settings};
    if (options->packs)
        g_array_append_vals(out->packs, options->packs->data, options->packs->len);
    g_array_set_size(out->packs, MAX(out->packs->len, 1));
    const token *open_quote = all->unclosed >= 0 ? find_open_quote(all) : NULL;
    if (open_quote)
        error_set(error, ERROR_COMPILE,
                  "hint: Text in quotes must end with %c on the line where it starts.\n%s:%u: "
                  "error: missing closing quote",
                  all->source[open_quote->start], out->label, open_quote->line);
    else if (all->unclosed >= 0)
        error_set(error, ERROR_COMPILE, "%s:%u: this %s is never closed", out->label,
                  all->at[all->unclosed].line, all->at[all->unclosed].text);
    else if (all->open_text)
        error_set(error, ERROR_COMPILE, "%s ends inside a comment or a raw string", out->label);
    for (guint at = is_guarded ? 2 : 0; at < all->count - is_guarded && !*error;)
        at = take_item(&self, at);
    if (self.group)
        error_set(error, ERROR_COMPILE, "%s:%d: this #if has no #endif", out->label,
                  self.group->line);
    mark_jumps(&self);
    index_macros(out);
    find_lambdas(all, out);
    return expanded->len ? g_strconcat(expanded->str, all->source + self.expanded_to, NULL) : NULL;
}

cell *cell_split(const char *label, const char *source, const split_options *options,
                 GError **error)
{
    if (strlen(source) > MAX_CELL_BYTES) {
        error_set(error, ERROR_USAGE, "%s is over the limit of 4 MiB for a cell", label);
        return NULL;
    }
    g_autoptr(cell) out = cell_new(label, source);
    g_autoptr(tokens) all = tokens_new(out->source);
    if (all->deepest > MAX_NESTING) {
        error_set(error, ERROR_USAGE, "%s nests %u deep, over the limit of 1,000", label,
                  all->deepest);
        return NULL;
    }
    out->is_program = defines_main(all);
    out->headers = headers_ref(options->headers);
    g_autoptr(GError) problem = NULL;
    g_autofree char *expanded = split_items(out, all, options, &problem);
    split_options second = *options;
    second.expansions++;
    cell *again = expanded && !problem ? cell_split(label, expanded, &second, NULL) : NULL;
    if (again) {
        /* Messages quote a cell as it was written. A header's text is what a unit gets. */
        if (!options->is_header) {
            g_free(again->source);
            again->source = g_strdup(source);
        }
        return again;
    }
    if (problem && out->is_program) {
        g_hash_table_remove_all(out->macros);
        g_ptr_array_set_size(out->items, 0);
    } else if (problem) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    return g_steal_pointer(&out);
}
