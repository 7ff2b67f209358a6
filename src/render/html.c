/* Only inline styles, which survive JupyterLab's sanitiser, and no text colours, so that both of
 * its themes work. */
#include "render/view.h"

#include <string.h>

#include "base/text.h"

enum { OPEN_ROWS = 30, MOST_ROWS = 1000, LONGEST_TEXT = 64, LONGEST_CODE = 84 };

typedef enum cell_style { CELL_PLAIN, CELL_ALARM, CELL_PROSE, CELL_CODE } cell_style;

/* Jupyter typesets what lies between dollar signs, unless told not to. */
#define PLAIN "class=\"tex2jax_ignore mathjax_ignore\""

static void append_cell(GString *out, const char *tag, const char *text, gboolean numeric,
                        cell_style style)
{
    static const char *const styles[] = {[CELL_PLAIN] = "white-space:nowrap",
                                         [CELL_ALARM] = "white-space:nowrap;font-weight:bold",
                                         [CELL_PROSE] = "white-space:normal;max-width:420px",
                                         [CELL_CODE] =
                                             "white-space:pre-wrap;font-family:monospace"};
    g_autofree char *shortened = utf8_shorten(text, style == CELL_PROSE  ? G_MAXINT
                                                    : style == CELL_CODE ? LONGEST_CODE
                                                                         : LONGEST_TEXT);
    g_autofree char *whole = g_markup_escape_text(text, -1);
    g_autofree char *escaped = g_markup_escape_text(shortened, -1);
    g_string_append_printf(out, "<%s style=\"text-align:%s;padding:3px 10px;%s\"", tag,
                           numeric ? "right" : "left", styles[style]);
    if (strcmp(shortened, text) != 0)
        g_string_append_printf(out, " title=\"%s\"", whole);
    g_string_append_printf(out, ">%s</%s>", escaped, tag);
}

static gboolean is_paragraph(const view *self, guint index)
{
    return self->has_paragraphs && view_has(self->prose_columns | self->code_columns, index);
}

static void append_paragraphs(const view *self, GString *out, guint row)
{
    g_string_append_printf(
        out,
        "<tr style=\"background:none\"><td colspan=\"%u\" style=\"text-align:left;"
        "padding:2px 10px 8px 26px;white-space:normal;max-width:720px\">",
        self->shown->columns->len);
    for (guint i = 0; i < self->shown->columns->len; i++) {
        g_autofree char *text = view_text(self, row, i);
        gboolean is_code = view_has(self->code_columns, i);
        g_autofree char *shortened = utf8_shorten(text, is_code ? LONGEST_CODE : G_MAXINT);
        g_autofree char *escaped = g_markup_escape_text(shortened, -1);
        if (is_paragraph(self, i) && *text)
            g_string_append_printf(out, "<div style=\"line-height:1.35%s\">%s</div>",
                                   is_code ? ";font-family:monospace;opacity:0.75" : "", escaped);
    }
    g_string_append(out, "</td></tr>\n");
}

static void append_table(const view *self, GString *out, guint from, guint to)
{
    static const char *const tints[] = {
        [MARK_NONE] = "",
        [MARK_GOOD] = " style=\"background-color:rgba(0,158,115,0.14)\"",
        [MARK_BAD] = " style=\"background-color:rgba(213,94,0,0.22)\""};
    guint columns = self->shown->columns->len;
    g_autofree gboolean *numeric = g_new0(gboolean, columns + 1);
    g_string_append(
        out,
        "<table style=\"border-collapse:collapse;margin:4px 0;table-layout:auto\"><thead><tr>");
    for (guint i = 0; i < columns; i++) {
        numeric[i] = view_is_numeric(self, i);
        if (!is_paragraph(self, i))
            append_cell(out, "th", table_column(self->shown, i)->name, numeric[i], CELL_PLAIN);
    }
    g_string_append(out, "</tr></thead><tbody>\n");
    for (guint row = from; row < to; row++) {
        g_string_append_printf(out, "<tr%s>",
                               self->has_paragraphs ? " style=\"background:rgba(128,128,128,0.16)\""
                                                    : tints[self->marks->data[row]]);
        for (guint i = 0; i < columns; i++) {
            if (is_paragraph(self, i))
                continue;
            g_autofree char *text = view_text(self, row, i);
            append_cell(out, "td", text, numeric[i],
                        view_has(self->prose_columns, i)  ? CELL_PROSE
                        : view_has(self->code_columns, i) ? CELL_CODE
                        : g_str_has_prefix(text, "WRONG") ? CELL_ALARM
                                                          : CELL_PLAIN);
        }
        g_string_append(out, "</tr>\n");
        if (self->has_paragraphs)
            append_paragraphs(self, out, row);
    }
    g_string_append(out, "</tbody></table>");
}

char *render_html(const view *self)
{
    guint rows = self->shown->rows->len, usual = self->open_rows ? self->open_rows : OPEN_ROWS,
          open = rows > usual + usual / 3 ? usual : rows;
    GString *out = g_string_new("<div " PLAIN ">");
    if (self->title)
        g_string_append_printf(out,
                               self->is_folded
                                   ? "<details><summary style=\"cursor:pointer\">%s</summary>"
                                   : "<div style=\"font-weight:bold\">%s</div>",
                               self->title);
    append_table(self, out, 0, open);
    if (open < rows) {
        g_string_append_printf(out, "<details><summary>%u more rows</summary>", rows - open);
        append_table(self, out, open, MIN(rows, MOST_ROWS));
        if (rows > MOST_ROWS)
            g_string_append_printf(out,
                                   "The last %u are not shown. --csv and %%save write them all.",
                                   rows - MOST_ROWS);
        g_string_append(out, "</details>");
    }
    g_autofree char *caption = g_markup_escape_text(self->caption ? self->caption : "", -1);
    if (*caption)
        g_string_append_printf(out, "<div style=\"font-size:85%%;opacity:0.7\">%s</div>", caption);
    return g_string_free(g_string_append(out, self->is_folded ? "</details></div>" : "</div>"),
                         FALSE);
}
