#include "cell/splitter.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "cell/headers.h"
#include "cell/libraries.h"

/* What follows a directive's word. */
static const char *after_word(const char *directive)
{
    const char *at = directive + 1 + strspn(directive + 1, " \t");
    while (g_ascii_isalpha(*at) || *at == '_')
        at++;
    return at + strspn(at, " \t");
}

static char *first_word(const char *text)
{
    size_t length = 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '_' || (text[length] & 0x80))
        length++;
    return g_strndup(text, length);
}

const char *macro_body(const item *macro)
{
    const char *at = after_word(macro->text) + strlen(item_name(macro));
    if (*at == '(')
        at += strcspn(at, ")") + (strchr(at, ')') != NULL);
    return at + strspn(at, " \t\\\n");
}

GArray *find_settings(const tokens *all)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(setting));
    for (guint i = 0; i < all->count; i++) {
        g_autofree char *name = token_in(all, i, "#define #undef")
                                    ? first_word(after_word(all->source + all->at[i].start))
                                    : NULL;
        if (name && *name && !g_ascii_isdigit(*name))
            g_array_append_val(found, ((setting){i, intern(name)}));
    }
    return found;
}

gboolean is_leading_pragma(const tokens *all, guint at)
{
    if (!token_is(all, at, "#pragma"))
        return FALSE;
    const char *rest = after_word(all->source + token_at(all, at)->start);
    g_autofree char *word = first_word(rest);
    return word_in(word, "omp unroll nounroll nv_exec_check_disable hd_warning_disable") ||
           g_str_has_prefix(rest, "GCC unroll") || g_str_has_prefix(rest, "GCC ivdep");
}

static item *take_macro(splitter *self, guint at, const char *name)
{
    item *macro = splitter_add(
        self, token_is(self->tokens, at, "#define") ? ITEM_MACRO : ITEM_UNDEF, at, at + 1);
    splitter_declare(self, macro, name);
    macro->path = macro->scope = intern("");
    splitter_set_key(macro, "#%s", name);
    const char *rest = after_word(macro->text) + strlen(name);
    g_autoptr(tokens) body = tokens_new(macro_body(macro));
    g_autofree char *parameters = g_strndup(rest, (size_t)(macro_body(macro) - rest));
    text_free_names(parameters, macro->locals);
    macro->hash = tokens_hash(body, 0, body->count) + macro->kind + macro->locals->len;
    for (guint i = 0; i < macro->locals->len; i++)
        g_ptr_array_remove(macro->uses, macro->locals->pdata[i]);
    return macro;
}

static void take_include(splitter *self, guint at, const char *rest)
{
    item *include = splitter_add(self, ITEM_INCLUDE, at, at + 1);
    g_autofree char *file = g_strndup(rest + !!*rest, strcspn(rest + !!*rest, "\">"));
    include->detail = intern(file);
    include->is_local_file =
        *rest != '<' && (*rest != '"' || g_file_test(file, G_FILE_TEST_IS_REGULAR));
    if (*rest == '<' || *rest == '"')
        g_ptr_array_set_size(include->uses, 0);
    splitter_set_key(include, "#include %s", file);
    const char *library = include->is_local_file ? NULL : library_of_header(file);
    if (library)
        g_ptr_array_add(include->attached, (void *)library);
}

/* A struct is emitted wherever its dependencies put it, so each carries its own packing. */
static void take_pack(splitter *self, int line, const char *rest)
{
    GArray *packs = self->cell->packs;
    int in_force = g_array_index(packs, int, packs->len - 1);
    /* The last argument may be a label, as in `pack(push, r1)`. */
    const char *digit = strrchr(rest, ',') ? strrchr(rest, ',') : strchr(rest, '(');
    digit = digit ? digit + 1 + strspn(digit + 1, " \t") : NULL;
    digit = digit && g_ascii_isdigit(*digit) ? digit : NULL;
    if (digit && self->group && !self->options->is_header)
        splitter_note(self, line,
                      "nspy applies this #pragma pack whichever branch of its #if is taken.");
    if (strstr(rest, "push"))
        g_array_append_val(packs, in_force);
    if (strstr(rest, "pop") && packs->len > 1)
        g_array_set_size(packs, packs->len - 1);
    else if (digit || !strstr(rest, "push"))
        g_array_index(packs, int, packs->len - 1) = digit ? (int)strtol(digit, NULL, 10) : 0;
}

guint take_pack_operator(splitter *self, guint at)
{
    const tokens *all = self->tokens;
    const item *macro = macro_used_at(self, all, at);
    if (macro ? macro->guard || macro->is_uncertain : !token_is(all, at, "_Pragma"))
        return 0;
    guint end = macro ? macro_use_end(all, at, macro) : token_skip(all, at + 1);
    g_autofree char *code = macro ? macros_expand(self, at, end) : tokens_text(all, at, end);
    if (!code || !g_regex_match_simple("^\\s*_Pragma\\s*\\(\\s*\"\\s*pack\\b[^\"]*\"\\s*\\)\\s*$",
                                       code, G_REGEX_RAW, 0))
        return 0;
    take_pack(self, (int)token_at(all, at)->line, strstr(code, "pack"));
    return end;
}

/* Tells apart conditions that read alike, and yet may come out otherwise: it stands for the cell's
 * directives for the macros in the condition at `at`, and its place among them. It is 0 if none of
 * them follows it, as the macros then have their latest meanings, the same for every cell. */
static guint64 hash_own_meanings(const splitter *self, guint at)
{
    const tokens *all = self->tokens;
    g_autoptr(GPtrArray) used = macros_reached(self, all, at, at + 1);
    guint64 hash = 0;
    gboolean is_changed_later = FALSE;
    for (guint i = 0; i < self->settings->len; i++) {
        const setting *next = &g_array_index(self->settings, setting, i);
        if (!list_has(used, next->name))
            continue;
        hash = hash * 3 + tokens_hash(all, next->at, next->at + 1) + (next->at > at);
        is_changed_later |= next->at > at;
    }
    return is_changed_later ? hash : 0;
}

/* The same for the macros that the user's headers set: a condition means one thing before such a
 * header is included, and another after. */
static guint64 hash_header_meanings(const splitter *self, guint at)
{
    g_autoptr(GPtrArray) used = macros_reached(self, self->tokens, at, at + 1);
    guint64 hash = 0;
    for (guint i = 0; i < used->len; i++)
        if (headers_mention(self->options->headers, used->pdata[i]) == WORD_MACRO)
            hash += g_str_hash(used->pdata[i]);
    for (guint i = at; hash && i < self->tokens->count; i++)
        hash += (guint64)token_is(self->tokens, i, "#include");
    return hash;
}

/* The guard's name comes from the conditions that lead to the branch, so it is the same when the
 * cell is run again. */
static void open_branch(splitter *self, guint at, const char *previous, const char *directive)
{
    guint64 meanings = hash_own_meanings(self, at) + hash_header_meanings(self, at);
    guint64 hash =
        text_hash(text_hash(meanings, previous, strlen(previous)), directive, strlen(directive));
    self->group->hash += meanings;
    g_autofree char *guard = g_strdup_printf(BRANCH_PREFIX "%" G_GINT64_MODIFIER "x", hash);
    splitter_declare(self, self->group, guard);
    g_ptr_array_add(self->guards, (void *)intern(guard));
    g_string_append_printf(self->group_text, "#define %s\n", guard);
}

static void close_group(splitter *self)
{
    item *group = self->group;
    g_free(group->text);
    group->text = g_strdup(self->group_text->str);
    self->group = NULL;
    splitter_set_key(group, "#if %" G_GINT64_MODIFIER "x", group->hash);
}

/* Which branch of a header's #if is taken is not known. The first shows what kind of macro it is.
 */
static void take_first_meaning(splitter *self, guint at, const char *name)
{
    const item *earlier = splitter_lookup(self, intern(name));
    splitter_declare(self, self->group, name);
    take_macro(self, at, name)->is_uncertain = earlier != NULL;
}

/* An earlier cell's #if, such as this one before an edit, gives way to this one. */
static void take_conditional(splitter *self, guint at, const char *name)
{
    const item *earlier = splitter_lookup(self, interned(name));
    take_macro(self, at, name)->is_uncertain =
        earlier && (earlier->kind != ITEM_GROUP || earlier->cell == self->cell);
    cell_make_conditional(self->cell);
}

/* A macro under an #if, or in a header, is known only by its first #define. */
static void doubt_meaning(splitter *self, const char *name)
{
    const GPtrArray *branches = g_hash_table_lookup(self->cell->conditional, interned(name));
    item *macro =
        branches ? branches->pdata[0] : g_hash_table_lookup(self->declared, interned(name));
    if (macro && (branches || self->options->is_header))
        macro->is_uncertain = TRUE;
}

static void add_to_group(splitter *self, guint at, const char *text, const char *name)
{
    const tokens *all = self->tokens;
    if (!self->group) {
        self->group = splitter_add(self, ITEM_GROUP, at, at + 1);
        self->group->path = self->group->scope = intern("");
        self->group->only_tests = TRUE;
        self->group_start = at;
        g_string_truncate(self->group_text, 0);
    }
    self->group->only_tests &= token_in(all, at, "#if #ifdef #ifndef #elif #else #endif");
    GPtrArray *guards = self->guards;
    const char *innermost = guards->len ? guards->pdata[guards->len - 1] : "";
    g_autofree char *label = g_strescape(self->cell->label, NULL);
    g_string_append_printf(self->group_text, "#line %u \"%s\"\n%s\n", token_at(all, at)->line,
                           label, text);
    tokens_free_names(all, at, at + 1, self->group->uses);
    self->group->hash = text_hash(self->group->hash, text, strlen(text));
    if (token_in(all, at, "#define #undef") && !self->options->is_header && *name &&
        !g_ascii_isdigit(*name))
        take_conditional(self, at, name);
    if (token_is(all, at, "#undef"))
        g_ptr_array_add(self->group->undefined, (void *)intern(name));
    if (token_in(all, at, "#else #elif #endif"))
        g_ptr_array_set_size(guards, (int)guards->len - 1);
    if (token_in(all, at, "#if #ifdef #ifndef #else #elif"))
        open_branch(self, at, innermost, text);
    else if (self->options->is_header && token_is(all, at, "#define") && *name &&
             !list_has(self->group->names, intern(name)))
        take_first_meaning(self, at, name);
    else if (token_in(all, at, "#define #undef"))
        splitter_declare(self, self->group, name);
    else if (!guards->len)
        close_group(self);
}

void take_inner_settings(splitter *self, guint from, guint to)
{
    const tokens *all = self->tokens;
    int depth = 0;
    for (guint i = from; i < to && self->settings->len; i++) {
        depth += token_in(all, i, "#if #ifdef #ifndef") - token_is(all, i, "#endif");
        if (depth || !token_in(all, i, "#define #undef"))
            continue;
        g_autofree char *word = first_word(after_word(all->source + all->at[i].start));
        const char *name = intern(word);
        const item *lasting =
            self->options->known ? g_hash_table_lookup(self->options->known, name) : NULL;
        item *before = g_hash_table_lookup(self->declared, name);
        lasting = before ? before : lasting;
        item *macro = take_macro(self, i, name);
        macro->is_inner = TRUE;
        cell_make_conditional(self->cell);
        g_hash_table_remove(self->declared, name);
        if (before)
            g_hash_table_insert(self->declared, (void *)name, before);
        if (lasting && lasting->kind == ITEM_MACRO && macro->kind == ITEM_MACRO &&
            lasting->hash != macro->hash)
            splitter_note(self, macro->line,
                          "later cells will keep the old %s, because this #define is inside a "
                          "function or a statement.",
                          name);
    }
}

void take_directive(splitter *self, guint at)
{
    const tokens *all = self->tokens;
    g_autofree char *text = tokens_text(all, at, at + 1);
    const char *rest = after_word(text);
    g_autofree char *name = first_word(rest);
    gboolean is_pragma = token_is(all, at, "#pragma");
    if (is_pragma && !strcmp(name, "once"))
        return;
    if (token_is(all, at, "#line") || (is_pragma && !self->group && !strcmp(name, "pop_macro")))
        splitter_note(
            self, (int)token_at(all, at)->line, "%s",
            is_pragma
                ? "#pragma pop_macro does not restore a macro outside a function or a header. "
                  "Define the macro again instead."
                : "#line has no effect outside a function or a header.");
    if (token_is(all, at, "#undef") && !strcmp(name, "NDEBUG") &&
        g_hash_table_contains(self->declared, interned(name)))
        splitter_note(
            self, (int)token_at(all, at)->line,
            "assert is on or off for a whole cell, so this #undef NDEBUG also turns it on above.");
    if (token_is(all, at, "#undef") || (self->group && token_is(all, at, "#define")))
        doubt_meaning(self, name);
    if (is_pragma && !strcmp(name, "pack"))
        take_pack(self, (int)token_at(all, at)->line, rest);
    else if (self->group || token_in(all, at, "#if #ifdef #ifndef"))
        add_to_group(self, at, text, name);
    else if (token_in(all, at, "#else #elif #endif"))
        error_set(self->error, ERROR_COMPILE, "%s:%u: %s has no #if", self->cell->label,
                  token_at(all, at)->line, token_at(all, at)->text);
    else if (token_in(all, at, "#define #undef") && *name && !g_ascii_isdigit(*name))
        take_macro(self, at, name);
    else if (token_is(all, at, "#include"))
        take_include(self, at, rest);
    else
        splitter_add(self, is_pragma && strcmp(name, "message") != 0 ? ITEM_OTHER : ITEM_CHECK, at,
                     at + 1);
}
