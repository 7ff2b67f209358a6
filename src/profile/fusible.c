#include "profile/fusible.h"

/* An instruction's words: "@P0 FADD.FTZ R5, -R4.reuse, 1" has FADD, R5, R4 and 1. An address
 * keeps its bracket, so that the first operand of a store is not taken for its result. */
static GStrv words_of(const instruction *next, const GRegex *between)
{
    return g_regex_split(between, instruction_body(next), 0);
}

static gboolean reads(GStrv words, const char *name)
{
    for (guint i = 2; i < g_strv_length(words); i++)
        if (g_str_equal(words[i], name))
            return TRUE;
    return FALSE;
}

/* The one instruction that reads the result of the one at `from`; 0 if none does, or several. */
static guint only_reader(const GArray *code, const GPtrArray *words, guint from)
{
    const char *result = ((GStrv)words->pdata[from])[1];
    guint reader = 0;
    for (guint i = from + 1; result && i < code->len; i++) {
        GStrv next = words->pdata[i];
        if (reads(next, result)) {
            if (reader)
                return 0;
            reader = i;
        }
        if (next[0] && !g_strcmp0(next[1], result) &&
            (reader || *g_array_index(code, instruction, i).text != '@'))
            break;
    }
    return reader;
}

static gboolean has_opcode(const GPtrArray *words, guint index, const char *opcode)
{
    return !g_strcmp0(*(GStrv)words->pdata[index], opcode);
}

double fusible_share(const GArray *code, const char *multiply, const char *add)
{
    g_autoptr(GRegex) between = g_regex_new("(?:\\.\\w+|[ ,|-])+", G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    /* An add can be fused with only one of its operands. */
    g_autofree gboolean *is_taken = g_new0(gboolean, code->len + 1);
    double all = 0, fusible = 0;
    for (guint i = 0; i < code->len; i++)
        g_ptr_array_add(words, words_of(&g_array_index(code, instruction, i), between));
    for (guint i = 0; i < code->len; i++) {
        if (!has_opcode(words, i, multiply))
            continue;
        guint reader = only_reader(code, words, i);
        double runs = instruction_runs(&g_array_index(code, instruction, i));
        all += runs;
        if (reader && has_opcode(words, reader, add) && !is_taken[reader]) {
            is_taken[reader] = TRUE;
            fusible += runs;
        }
    }
    return all ? fusible / all : 0;
}
