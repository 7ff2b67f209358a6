/* From a half-typed cell to a document that clangd can read. A name that no code has is put at the
 * cursor, so that the place can be found again after the cell has been split and written out. */
#include "engine/editor.h"

#include "cell/plan.h"
#include "cell/split.h"
#include "magic/line.h"

#define CURSOR "nspy_cursor_"

editor *editor_new(session *owner)
{
    return g_memdup2(&(editor){owner, clangd_new(owner)}, sizeof(editor));
}

void editor_free(editor *self)
{
    clangd_free(self->server);
    g_free(self);
}

size_t typing_line_start(const char *code, size_t cursor)
{
    while (cursor && (code[cursor - 1] != '\n' || (cursor > 1 && code[cursor - 2] == '\\')))
        cursor--;
    return cursor + strspn(code + cursor, " \t");
}

static gboolean has_code_body(const cell_part *part)
{
    if (word_in(part->name, "%%writefile %%file"))
        return g_regex_match_simple("\\.(cu|cuh|c|cc|cpp|h|hpp)\\b", part->arguments, G_REGEX_RAW,
                                    0);
    return starts_with(part->name, "%%") && !word_in(part->name, "%%python %%bash %%shell");
}

static void add_code(GString *code, const char *text, guint depth)
{
    enum { DEEPEST = 8 };
    g_autoptr(GPtrArray) parts = magic_split(text);
    for (guint i = 0; i < parts->len && depth < DEEPEST; i++) {
        const cell_part *part = parts->pdata[i];
        if (!part->name)
            g_string_append(code, cell_part_text(part));
        else if (has_code_body(part))
            add_code(code, cell_part_text(part), depth + 1);
        else if (word_in(part->name, "%time %timeit"))
            g_string_append_printf(code, "%s;\n",
                                   part->arguments + magic_timeit_options_length(part->arguments));
    }
}

/* Cuts the code off after the statement or the line of token `at`, or after the braces around it if
 * they are closed: a class's later members count. Then closes what is open. */
static char *make_whole(const tokens *all, guint at)
{
    guint last = at;
    while (last + 1 < all->count && all->at[last + 1].line == all->at[at].line &&
           !token_in(all, last + 1, "; { }") &&
           (all->at[last + 1].pair < all->count || !token_in(all, last + 1, ") ]")))
        last++;
    for (guint i = 0; all->unclosed < 0 && i < at; i = token_skip(all, i))
        if (token_is(all, i, "{") && token_at(all, i)->pair > at &&
            token_at(all, i)->pair < all->count)
            last = token_at(all, i)->pair;
    GString *code = g_string_new_len(all->source, token_at(all, last)->end);
    g_autoptr(GString) closers = g_string_new(NULL);
    guint groups = 0;
    for (guint i = 0; i <= last; i++) {
        groups += token_in(all, i, "#if #ifdef #ifndef");
        groups -= groups && token_is(all, i, "#endif");
        if (token_in(all, i, "( [ {") && token_at(all, i)->pair > last)
            g_string_prepend(closers, token_is(all, i, "(")   ? ")"
                                      : token_is(all, i, "[") ? "]"
                                                              : ";}");
    }
    g_string_append_printf(code, "%s;\n", closers->str);
    while (groups--)
        g_string_append(code, "#endif\n");
    return g_string_free(code, FALSE);
}

gboolean typing_read(typing *self, const char *cell_text, size_t cursor)
{
    *self = (typing){0};
    if (strlen(cell_text) > MAX_CELL_BYTES || strstr(cell_text, CURSOR))
        return FALSE;
    size_t start = cursor, end = cursor;
    while (start && is_word_byte(cell_text[start - 1]))
        start--;
    while (is_word_byte(cell_text[end]))
        end++;
    g_autofree char *marked =
        g_strdup_printf("%.*s" CURSOR "%s", (int)cursor, cell_text, cell_text + end);
    g_autoptr(GString) code = g_string_new(NULL);
    add_code(code, marked, 0);
    const char *mark = strstr(code->str, CURSOR);
    if (!mark)
        return FALSE;
    g_autoptr(tokens) all = tokens_new(code->str);
    guint offset = (guint)(mark - code->str);
    while (self->at < all->count && all->at[self->at].end <= offset)
        self->at++;
    self->is_name = token_is_name(all, self->at) && token_at(all, self->at)->start <= offset;
    self->word = g_strndup(cell_text + start, cursor - start);
    self->code = self->is_name ? make_whole(all, self->at) : g_strdup(code->str);
    self->tokens = tokens_new(self->code);
    return TRUE;
}

void typing_clear(typing *self)
{
    g_clear_pointer(&self->tokens, tokens_free);
    g_free(self->code);
    g_free(self->word);
}

/* A plan has what the cell names. The name at the cursor, and a namespace's members, are wanted
 * too. */
static void reach_further(const typing *self, const notebook *book, cell *typed)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    g_ptr_array_add(wanted, (void *)intern(self->word));
    for (guint i = 0; token_is(self->tokens, self->at - 1, "::") && i < book->entries->len; i++)
        if (*notebook_entry(book, i)->item->path)
            g_ptr_array_extend(wanted, notebook_entry(book, i)->item->names, NULL, NULL);
    for (guint i = 0; i < typed->items->len; i++) {
        item *next = typed->items->pdata[i];
        if (strstr(next->text, CURSOR))
            g_ptr_array_extend(next->uses, wanted, NULL, NULL);
    }
}

static char *write_document(const typing *self, const notebook *book)
{
    g_autoptr(GHashTable) known = notebook_known(book);
    g_autoptr(cell) typed =
        cell_split("the cell", self->code,
                   &(split_options){known, .headers = book->headers, .packs = book->packs}, NULL);
    if (!typed)
        return NULL;
    reach_further(self, book, typed);
    g_auto(notebook_changes) unused = changes_new();
    g_autoptr(notebook) draft = notebook_copy(book);
    notebook_add(draft, typed, &unused);
    for (guint i = 0; i < draft->entries->len; i++)
        notebook_entry(draft, i)->sees_later |= notebook_entry(draft, i)->item->cell == typed;
    g_autoptr(plan) whole = plan_new(&(plan_request){typed->is_program ? PLAN_PROGRAM : PLAN_CELL,
                                                     draft, typed, .all_includes = TRUE});
    return plan_emit_plain(whole, READER_CLANGD);
}

json_t *typing_ask(const typing *self, editor *helper, question asked)
{
    g_autofree char *marked =
        self->is_name ? write_document(self, session_notebook(helper->session)) : NULL;
    const char *mark = marked ? g_strrstr(marked, CURSOR) : NULL;
    if (!mark)
        return NULL;
    g_autofree char *text =
        g_strdup_printf("%.*s%s", (int)(mark - marked), marked, mark + strlen(CURSOR));
    asked.text = text;
    asked.offset = (size_t)(mark - marked) - (g_str_equal(asked.method, "hover") && *self->word);
    return clangd_ask(helper->server, &asked);
}

guint typing_find_declaration(const typing *self, const char *name, guint end)
{
    const tokens *all = self->tokens;
    for (guint i = end; i-- > 1;) {
        if (!token_is(all, i, name) || !token_in(all, i + 1, "; = , ) ( [ { :"))
            continue;
        guint type = i - 1;
        while (type && token_in(all, type, "* & && const __restrict__"))
            type--;
        if (token_is(all, type, ">") ||
            (token_is_name(all, type) &&
             !token_in(all, type, "return else do delete sizeof case goto throw")))
            return i;
    }
    return 0;
}
