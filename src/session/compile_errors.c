/* Which of the compiler's messages the user sees. One mistake often causes many, and gets one. */
#include "session/hints.h"

#include "cell/lexer.h"
#include "cell/paste.h"
#include "session/state.h"

enum { MOST_SHOWN = 20 };

/* What a cell defines is there for later cells, so it is not unused. And a variable of a type such
 * as __m128 goes through nspy's own templates, which keep its size and alignment. */
static gboolean is_needless(const unit *built, const diagnostic *warning)
{
    const char *quote = strchr(warning->message, '"');
    if (g_regex_match_simple("\"nspy_(?!body|\\w+\" \\(aka)", warning->message, G_REGEX_RAW, 0) ||
        strstr(warning->message, "ignoring attributes on template argument"))
        return TRUE;
    if (!built->plan || !quote ||
        !(strstr(warning->message, "never referenced") || strstr(warning->message, "never used")))
        return FALSE;
    g_autofree char *name = g_strndup(quote + 1, strcspn(quote + 1, "\""));
    const char *last = strrchr(name, ':');
    const entry *found = notebook_find(built->request.notebook, last ? last + 1 : name);
    return found && place_name(found->item->cell->label) == warning->file &&
           ABS(found->item->line - warning->line) <= 2 &&
           (found->item->line == warning->line || item_is_function(found->item));
}

/* nvcc and g++ both check some calls of printf. */
static gboolean repeats_format_warning(const GPtrArray *all, guint index)
{
    const diagnostic *warning = all->pdata[index];
    for (guint i = 0; i < index && strstr(warning->message, "[-Wformat"); i++) {
        const diagnostic *other = all->pdata[i];
        if (other->file == warning->file && other->line == warning->line &&
            strstr(other->message, "format string"))
            return TRUE;
    }
    return FALSE;
}

void unit_show_warnings(const job *task, const unit *built)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) all = unit_own_diagnostics(task, built, NULL);
    gboolean shown = TRUE;
    for (guint i = 0, count = 0; i < all->len && count < 10 * MOST_SHOWN; i++) {
        const diagnostic *next = all->pdata[i];
        if (next->severity != SEVERITY_NOTE)
            shown =
                !is_needless(built, next) && !repeats_format_warning(all, i) &&
                g_hash_table_add(task->session->shown_warnings,
                                 g_strdup_printf("%s:%d:%s", next->line ? next->file : task->label,
                                                 next->line, next->message));
        if (!shown && (next->severity != SEVERITY_NOTE || next->line))
            continue;
        g_autofree char *line =
            unit_written_line(task, built, built->plan ? NULL : unit_program_text(built), next);
        diagnostic_format(next, line, text);
        count++;
    }
    if (text->len)
        output_remark(task->out, text->str);
    unit_show_limits(task, built);
}

/* The errors that have been taken for mistakes of their own. */
typedef struct mistakes {
    GPtrArray *errors; /* of diagnostic */
    GPtrArray *hints;
    GPtrArray *names; /* those on their lines, which a later error may miss for that reason */
    gboolean hides_rest;
} mistakes;

static gboolean follows_from(const mistakes *found, const diagnostic *next)
{
    const char *name = diagnostic_undefined_name(next);
    for (guint i = 0; i < found->errors->len; i++) {
        const diagnostic *earlier = found->errors->pdata[i];
        if (next->line && earlier->file == next->file && earlier->line == next->line)
            return TRUE;
    }
    return found->errors->len && (found->hides_rest || (name && list_has(found->names, name)) ||
                                  strstr(next->message, "<error-type>"));
}

/* FALSE if the error is the echo of an earlier one. */
static gboolean take_error(mistakes *found, const job *task, const unit *failed,
                           const diagnostic *next, const char *written)
{
    if (follows_from(found, next))
        return FALSE;
    g_autofree char *hint = unit_hint(task, failed, next, written);
    const char *header = hint ? strstr(hint, "#include <") : NULL;
    gboolean is_new = hint != NULL;
    text_free_names(written, found->names);
    for (guint i = 0; hint && i < found->hints->len; i++) {
        if (header && strstr(found->hints->pdata[i], header))
            return FALSE;
        is_new &= !g_str_equal(found->hints->pdata[i], hint);
    }
    if (is_new)
        g_ptr_array_add(found->hints, g_steal_pointer(&hint));
    g_ptr_array_add(found->errors, (void *)next);
    found->hides_rest |= diagnostic_is_about_syntax(next);
    return TRUE;
}

gboolean unit_fail(const job *task, const unit *failed, const char *source, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) all = unit_own_diagnostics(task, failed, source);
    g_autoptr(GPtrArray) errors = g_ptr_array_new();
    g_autoptr(GPtrArray) hints = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    mistakes found = {errors, hints, names, paste_is_python(source)};
    gboolean has_errors = diagnostics_first_error(all) != NULL, is_shown = FALSE;
    for (guint i = 0; i < all->len; i++) {
        const diagnostic *next = all->pdata[i];
        g_autofree char *line = unit_written_line(task, failed, source, next);
        if (next->severity != SEVERITY_NOTE)
            is_shown = next->severity == SEVERITY_ERROR &&
                       take_error(&found, task, failed, next, line ? line : "");
        if (errors->len > MOST_SHOWN) {
            g_string_append(text, "(more errors follow)\n");
            break;
        }
        if (has_errors ? is_shown : !is_needless(failed, next))
            diagnostic_format(next, line, text);
    }
    if (paste_is_python(source)) {
        g_ptr_array_set_size(hints, 0);
        g_ptr_array_add(hints, g_strdup(PYTHON_HINT));
    }
    error_set(error, ERROR_COMPILE, "%s",
              text->len ? g_strchomp(text->str) : "the compiler failed, and printed nothing");
    for (guint i = hints->len; i--;)
        g_prefix_error(error, "hint: %s\n", (const char *)hints->pdata[i]);
    return FALSE;
}
