/* The views of a profile's tables. */
#include "render/view.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "render/units.h"

/* For each kind of table: the columns shown, as "Name" or "Name=Title", and a caption. Those that
 * start with * are sentences. */
static const struct {
    const char *name, *columns, *caption;
} kinds[] = {
    {"kernels", "Kernel,Launches,Total,Avg,Grid,Block,Registers=Regs,SharedMem=Shared,Occupancy",
     NULL},
    {"verdict", "Kernel,Time,Bound,OfPeak=Of peak,*Why", NULL},
    {"sol", "Kernel,Time,Compute,Memory,DRAM,Achieved,Theoretical,LimitedBy=Capped by",
     "Compute, Memory and DRAM are shares of peak. The rest is the occupancy, and what caps it"},
    {"memory", "Kernel,From,To,Bytes=Size,Bandwidth=GB/s,OfPeak=Of peak", "For one launch"},
    {"roofline", "Kernel,Precision,Intensity=FLOP/B,Rate=TFLOP/s,OfRoof=Of roof,Bound=Roof", NULL},
    {"copies", "Direction,Memory=Kind,Count,Bytes=Size,Total,Bandwidth=GB/s", NULL},
    {"api", "Call,Calls,Total,Avg,Max", "Host time in CUDA's API"},
    {"ranges",
     "Range,Count,HostInclusive=Host inclusive,HostExclusive=Host exclusive,GpuProjected=GPU "
     "projected,GpuBusy=GPU busy",
     "An inner range's time is also in its outer range's, except under Host exclusive"},
    {"metrics", "Set,Metric,Unit,*Description", NULL},
    {"resources",
     "Kernel,Registers,SharedMem=Static shared,Stack,SpillStores=Spill stores,SpillLoads=Spill "
     "loads,Barriers",
     NULL},
};

/* A signature that would be cut cannot do that, so such kernels are numbered as they come. */
static GString *tell_apart(GPtrArray *numbered, const char *name, const char *signature)
{
    g_autofree char *whole = units_kernel_name(signature);
    if (g_str_equal(whole, name))
        return g_string_new(signature);
    guint number = 0;
    list_add_once(numbered, intern(signature));
    g_ptr_array_find(numbered, intern(signature), &number);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s #%u", name, number + 1);
    return text;
}

GPtrArray *view_kernel_names(const table *source)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    gboolean has_shapes = word_in(source->name, "verdict sol findings roofline counters memory");
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) namesakes = g_ptr_array_new();
    g_autofree guint8 *overloaded = g_new0(guint8, source->rows->len + 1);
    g_autofree guint8 *reshaped = g_new0(guint8, source->rows->len + 1);
    for (guint row = 0; row < source->rows->len; row++) {
        const char *signature = table_text(source, row, "Kernel");
        g_ptr_array_add(names, units_short_kernel_name(signature));
        if (!g_hash_table_contains(firsts, names->pdata[row]))
            g_hash_table_insert(firsts, g_strdup(names->pdata[row]), GUINT_TO_POINTER(row));
        guint first = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, names->pdata[row]));
        overloaded[first] |= strcmp(table_text(source, first, "Kernel"), signature) != 0;
        reshaped[first] |=
            has_shapes && !strcmp(table_text(source, first, "Kernel"), signature) &&
            (strcmp(table_text(source, first, "Grid"), table_text(source, row, "Grid")) != 0 ||
             strcmp(table_text(source, first, "Block"), table_text(source, row, "Block")) != 0 ||
             table_get(source, first, "SharedMem").integer !=
                 table_get(source, row, "SharedMem").integer);
    }
    for (guint row = 0; row < source->rows->len; row++) {
        g_autofree char *name = names->pdata[row];
        guint first = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, name));
        const char *signature = table_text(source, row, "Kernel");
        GString *text =
            overloaded[first] ? tell_apart(namesakes, name, signature) : g_string_new(name);
        double shared = table_number(source, row, "SharedMem");
        if (reshaped[first]) {
            g_string_append_printf(text, "<<<%s, %s", table_text(source, row, "Grid"),
                                   table_text(source, row, "Block"));
            if (shared > 0)
                g_string_append_printf(text, ", %.0f", shared);
            g_string_append(text, ">>>");
        }
        names->pdata[row] = g_string_free(text, FALSE);
    }
    return names;
}

static void view_columns(view *self, const table *source, const char *columns)
{
    g_auto(GStrv) wanted = g_strsplit(columns, ",", 0);
    g_autoptr(GPtrArray) names = view_kernel_names(source);
    for (guint row = 0; row < source->rows->len; row++) {
        if (!strcmp(source->name, "memory") && table_number(source, row, "Bytes") == 0)
            continue;
        view_add_row(self, MARK_NONE);
        for (char **next = wanted; *next; next++) {
            g_auto(GStrv) sides = g_strsplit(*next + (**next == '*'), "=", 2);
            int index = table_find_column(source, sides[0]);
            if (index < 0)
                continue;
            if (!row && **next == '*')
                self->prose_columns |= (guint64)1 << self->shown->columns->len;
            view_show(self, sides[sides[1] != NULL], table_column(source, (guint)index)->unit,
                      strcmp(sides[0], "Kernel") ? table_at(source, row, index)
                                                 : value_text(names->pdata[row]));
        }
    }
}

static void show_count(view *self, const char *title, const table *source, guint row)
{
    const char *unit = table_text(source, row, "Unit");
    g_autofree char *text =
        units_format(table_get(source, row, "Value"), word_in(unit, "ns B % B/s") ? unit : NULL);
    view_show(self, title, NULL,
              isnan(table_number(source, row, "Value")) ? value_real(NAN) : value_text(text));
}

/* A few kernels stand side by side, to be compared. The table has each kernel's rows together. */
static void view_counters(view *self, const table *source)
{
    enum { ROOM = 80, NARROWEST = 10 };
    g_autoptr(GPtrArray) names = view_kernel_names(source);
    guint rows = source->rows->len, each = 1;
    while (each < rows && !strcmp(names->pdata[each], names->pdata[0]))
        each++;
    size_t width = 0;
    for (guint row = 0; row < MIN(each, rows); row++)
        width = MAX(width, strlen(table_text(source, row, "Metric")));
    for (guint row = 0; row < rows; row += each)
        width += MAX(utf8_width(names->pdata[row]), NARROWEST) + 2;
    /* Names of metrics differ in their middles, and must not be cut. */
    gboolean abreast = rows == each || (rows % each == 0 && width <= ROOM + NARROWEST);
    for (guint row = 0; row < (abreast ? MIN(each, rows) : rows); row++) {
        const char *unit = table_text(source, row, "Unit");
        view_add_row(self, MARK_NONE);
        if (!abreast)
            view_show(self, "Kernel", NULL, value_text(names->pdata[row]));
        view_show(self, "Metric", NULL, table_get(source, row, "Metric"));
        for (guint same = row; same < (abreast ? rows : row + 1); same += each) {
            g_autofree char *title = g_strconcat(abreast ? names->pdata[same] : "Value", " ", NULL);
            show_count(self, title, source, same);
        }
        view_show(self, "Unit", NULL, value_text(word_in(unit, "ns B % B/s") ? "" : unit));
    }
    self->caption = g_strdup("For one launch");
}

char *view_place(const table *source, guint row)
{
    const char *file = table_text(source, row, "Cell");
    return *file ? g_strdup_printf("%s:%.0f", file, table_number(source, row, "Line"))
                 : g_strdup("");
}

/* Without the indentation that all of a table's lines share, which would only take room. */
static char *code_of(const table *source, guint row, size_t indent)
{
    const char *text = table_text(source, row, "Source");
    return g_strchomp(g_strdup(text + MIN(indent, strspn(text, " \t"))));
}

static gboolean has_any(const table *source, const char *column)
{
    for (guint row = 0; row < source->rows->len; row++)
        if (table_number(source, row, column) > 0)
            return TRUE;
    return FALSE;
}

static void show_excess(view *self, const char *title, const table *source, guint row,
                        const char *column)
{
    view_show(self, title, NULL,
              table_number(source, row, column) > 0 ? table_get(source, row, column)
                                                    : value_text(""));
}

static void view_lines(view *self, const table *source)
{
    enum { HOT_PERCENT = 20 };
    gboolean has_sectors = has_any(source, "ExcessSectors"),
             has_wavefronts = has_any(source, "ExcessWavefronts");
    g_autoptr(GPtrArray) names = view_kernel_names(source);
    gboolean several = names->len && strcmp(names->pdata[0], names->pdata[names->len - 1]) != 0;
    size_t indent = G_MAXSIZE;
    for (guint row = 0; row < source->rows->len; row++) {
        const char *text = table_text(source, row, "Source");
        indent = text[strspn(text, " \t")] ? MIN(indent, strspn(text, " \t")) : indent;
    }
    for (guint row = 0; row < source->rows->len; row++) {
        double share = table_number(source, row, "Percent");
        g_autofree char *place = view_place(source, row);
        g_autofree char *code =
            *place ? code_of(source, row, indent) : g_strdup("(code with no line table)");
        view_add_row(self, share >= HOT_PERCENT ? MARK_BAD : MARK_NONE);
        if (several)
            view_show(self, "Kernel", NULL,
                      value_text(row && !strcmp(names->pdata[row], names->pdata[row - 1])
                                     ? ""
                                     : names->pdata[row]));
        view_show(self, "Line", NULL, value_text(place));
        view_show(self, "Samples", "%", share > 0 ? value_real(share) : value_text(""));
        if (has_sectors)
            show_excess(self, "Wasted", source, row, "ExcessSectors");
        if (has_wavefronts)
            show_excess(self, "Conflicts", source, row, "ExcessWavefronts");
        view_show(self, "Source", NULL, value_text(code));
        view_show(self, "Mostly", NULL,
                  value_text(share >= 1 ? table_text(source, row, "Stall") : ""));
    }
    self->code_columns = 1 << (2 + several + has_sectors + has_wavefronts);
    self->caption = g_strdup_printf(
        "Where the warps of %s were. A wait shows at the line that needs the result%s%s",
        several || !names->len ? "each kernel" : (char *)names->pdata[0],
        has_sectors ? " · Wasted: sectors of global memory, in one launch" : "",
        has_wavefronts ? " · Conflicts: extra passes through shared memory, in one launch" : "");
}

static void view_sass(view *self, const table *source)
{
    g_autoptr(GPtrArray) names = view_kernel_names(source);
    gboolean several = names->len && strcmp(names->pdata[0], names->pdata[names->len - 1]) != 0;
    for (guint row = 0; row < source->rows->len; row++) {
        if (table_number(source, row, "Percent") < 1)
            continue;
        g_autofree char *place = view_place(source, row);
        g_autofree char *code =
            g_strdup_printf("%04x  %s", (guint)table_get(source, row, "Offset").integer,
                            table_text(source, row, "Instruction"));
        view_add_row(self, MARK_NONE);
        if (several)
            view_show(self, "Kernel", NULL, value_text(names->pdata[row]));
        view_show(self, "Line", NULL, value_text(place));
        view_show(self, "Samples", "%", table_get(source, row, "Percent"));
        view_show(self, "Instruction", NULL, value_text(code));
        view_show(self, "Mostly", NULL, table_get(source, row, "Stall"));
    }
    self->code_columns = several ? 1 << 3 : 1 << 2;
    self->caption = g_strdup("The instructions with at least 1% of their kernel's samples. %sass "
                             "lists a whole kernel");
}

static void view_sanitizer(view *self, const table *source)
{
    g_autoptr(GPtrArray) names = view_kernel_names(source);
    for (guint row = 0; row < source->rows->len; row++) {
        g_autofree char *place = view_place(source, row);
        g_autofree char *code = code_of(source, row, G_MAXSIZE);
        g_autofree char *count = g_strdup_printf("%.0f×", table_number(source, row, "Count"));
        view_add_row(self, MARK_NONE);
        view_show(self, "Line", NULL, value_text(place));
        view_show(self, "Kernel", NULL, value_text(names->pdata[row]));
        view_show(self, "Problem", NULL, table_get(source, row, "Problem"));
        view_show(self, "Seen", NULL, value_text(count));
        view_show(self, "Source", NULL, value_text(code));
        view_show(self, "The first", NULL, table_get(source, row, "Detail"));
    }
    self->code_columns = 1 << 4;
    self->prose_columns = 1 << 5;
}

gboolean view_profile(view *self, const table *source)
{
    static const struct {
        const char *name;
        void (*show)(view *self, const table *source);
    } special[] = {{"findings", view_findings},
                   {"counters", view_counters},
                   {"lines", view_lines},
                   {"sass", view_sass},
                   {"sanitizer", view_sanitizer}};
    self->has_paragraphs = !strcmp(source->name, "verdict");
    self->open_rows = self->has_paragraphs ? 4 : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (!strcmp(source->name, kinds[i].name)) {
            view_columns(self, source, kinds[i].columns);
            self->caption =
                g_strdup(!i && source->rows->len ? table_text(source, 0, "GPU") : kinds[i].caption);
            return TRUE;
        }
    for (size_t i = 0; i < G_N_ELEMENTS(special); i++)
        if (!strcmp(source->name, special[i].name)) {
            special[i].show(self, source);
            return TRUE;
        }
    return FALSE;
}

const char *view_profile_title(const table *source)
{
    static const char *const titles[][2] = {{"verdict", "What limits each kernel"},
                                            {"findings", "What to try"},
                                            {"lines", "Hot lines"},
                                            {"sass", "Hot instructions"},
                                            {"sol", "Speed of light"},
                                            {"counters", "Counters"},
                                            {"memory", "Memory traffic"},
                                            {"roofline", "Roofline"},
                                            {"kernels", "GPU kernels"},
                                            {"copies", "Copies"},
                                            {"api", "API calls"},
                                            {"ranges", "Ranges"}};
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        if (!strcmp(source->name, titles[i][0]))
            return titles[i][1];
    return NULL;
}
