#include "profile/kernel_code.h"

struct kernel_code {
    const profile_body *body;
    const outcome *sampled;
    GHashTable *kernels; /* an interned name to its instructions */
    GHashTable *asked;   /* the set of those names that were looked for */
    const char *problem;
};

kernel_code *kernel_code_new(const profile_body *body, const outcome *sampled)
{
    kernel_code made = {body, sampled,
                        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                        .asked = g_hash_table_new(NULL, NULL)};
    return g_memdup2(&made, sizeof made);
}

void kernel_code_free(kernel_code *self)
{
    g_hash_table_unref(self->kernels);
    g_hash_table_unref(self->asked);
    g_free(self);
}

const char *kernel_code_problem(const kernel_code *self) { return self->problem; }

static const GArray *instructions_of(kernel_code *self, const char *kernel,
                                     const device_record *device)
{
    kernel = intern(kernel);
    if (device && self->body->read_code && !self->problem &&
        !g_hash_table_contains(self->kernels, kernel) &&
        g_hash_table_add(self->asked, (void *)kernel))
        self->problem = self->body->read_code(self->body->context, kernel,
                                              10 * device->major + device->minor, self->kernels);
    return g_hash_table_lookup(self->kernels, kernel);
}

const GArray *kernel_code_of(kernel_code *self, const counted *kernel)
{
    return instructions_of(self, kernel->kernel, kernel->device);
}

static const char *base_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static int by_offset(const void *key, const void *element)
{
    gint64 wanted = *(const gint64 *)key, own = ((const instruction *)element)->offset;
    return (wanted > own) - (wanted < own);
}

const instruction *kernel_code_sampled(kernel_code *self, const samples_outcome *sample)
{
    const GPtrArray *work = self->sampled->tallies;
    guint device = work->len ? ((const tally *)work->pdata[0])->first.device : 0;
    const GArray *code =
        sample->offset < 0 || !*sample->file
            ? NULL
            : instructions_of(self, sample->kernel, hardware_device(self->body->gpus, device));
    const instruction *found = code && code->len ? bsearch(&sample->offset, code->data, code->len,
                                                           sizeof *found, by_offset)
                                                 : NULL;
    /* The offset may be into a function that the kernel calls, or into another GPU's code. */
    return found && found->origin.file && found->origin.line == (int)sample->line &&
                   !strcmp(base_name(found->origin.file), base_name(sample->file))
               ? found
               : NULL;
}

/* A pattern may start at the instruction's predicate or at its opcode. */
static gboolean matches(const GRegex *opcodes, const instruction *next)
{
    return g_regex_match(opcodes, next->text, 0, NULL) ||
           (*next->text == '@' && g_regex_match(opcodes, instruction_body(next), 0, NULL));
}

/* The kernel stores those arguments, and it is the driver that loads them. */
gboolean kernel_code_only_prints(kernel_code *self, const counted *kernel)
{
    if (!self->body->prints || !self->body->prints(self->body->context))
        return FALSE;
    const GArray *code = kernel_code_of(self, kernel);
    g_autoptr(GRegex) pattern = g_regex_new("^LDL", G_REGEX_RAW, 0, NULL);
    for (guint i = 0; code && i < code->len; i++)
        if (matches(pattern, &g_array_index(code, instruction, i)))
            return FALSE;
    return code != NULL;
}

void kernel_code_set_line(const kernel_code *self, source_line place, table *out)
{
    if (!place.file || !*place.file)
        return;
    g_autofree char *source = self->body->read_source(self->body->context, &place.file, place.line);
    table_set(out, "Cell", value_text(place.file));
    table_set(out, "Line", value_integer(place.line));
    table_set(out, "Source", value_text(source));
}

typedef struct suspect_line {
    source_line place;
    double excess, samples, runs; /* `runs` is a guess from the loops around its instructions */
} suspect_line;

static int likeliest_first(const void *a, const void *b)
{
    const suspect_line *left = a, *right = b;
    double order = right->excess != left->excess     ? right->excess - left->excess
                   : right->samples != left->samples ? right->samples - left->samples
                                                     : right->runs - left->runs;
    return (order > 0) - (order < 0);
}

/* The samples or the excess at each instruction, and a last one that is 0. */
static double *amounts_of(kernel_code *self, const char *kernel, const GArray *code,
                          gboolean is_excess)
{
    double *samples = g_new0(double, code->len + 1);
    for (guint i = 0; self->sampled && i < self->sampled->profile.samples->len; i++) {
        const samples_outcome *next =
            &g_array_index(self->sampled->profile.samples, samples_outcome, i);
        const instruction *at =
            strcmp(next->kernel, kernel) ? NULL : kernel_code_sampled(self, next);
        if (at)
            samples[at - (const instruction *)code->data] +=
                is_excess ? (double)(next->excess_sectors + next->excess_wavefronts)
                          : next->samples;
    }
    return samples;
}

static GArray *suspects_of(kernel_code *self, const char *kernel, const GArray *code,
                           const char *opcodes, gboolean is_excess)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(suspect_line));
    g_autoptr(GRegex) pattern = opcodes ? g_regex_new(opcodes, G_REGEX_RAW, 0, NULL) : NULL;
    g_autofree double *samples = amounts_of(self, kernel, code, FALSE);
    g_autofree double *excess = amounts_of(self, kernel, code, TRUE);
    for (guint i = 0; pattern && i < code->len; i++) {
        const instruction *next = &g_array_index(code, instruction, i);
        if (!next->users.file || !matches(pattern, next))
            continue;
        guint k = 0;
        while (k < lines->len &&
               (g_array_index(lines, suspect_line, k).place.file != next->users.file ||
                g_array_index(lines, suspect_line, k).place.line != next->users.line))
            k++;
        if (k == lines->len)
            g_array_append_vals(lines, &(suspect_line){.place = next->users}, 1);
        /* A warp that an instruction holds up is sampled at the next. */
        g_array_index(lines, suspect_line, k).samples += samples[i] + samples[i + 1];
        g_array_index(lines, suspect_line, k).runs += instruction_runs(next);
        g_array_index(lines, suspect_line, k).excess += is_excess ? excess[i] : 0;
    }
    g_array_sort(lines, likeliest_first);
    /* Once the excess has been counted, a line that has none is no suspect. */
    while (lines->len && g_array_index(lines, suspect_line, 0).excess &&
           !g_array_index(lines, suspect_line, lines->len - 1).excess)
        g_array_set_size(lines, lines->len - 1);
    return lines;
}

void kernel_code_place(kernel_code *self, const counted *kernel, const char *opcodes,
                       gboolean is_excess, table *out)
{
    const GArray *code = kernel_code_of(self, kernel);
    if (!code || !code->len)
        return;
    g_autoptr(GArray) lines = suspects_of(self, kernel->kernel, code, opcodes, is_excess);
    g_autoptr(GString) others = g_string_new(NULL);
    source_line first = lines->len ? g_array_index(lines, suspect_line, 0).place
                                   : g_array_index(code, instruction, 0).users;
    kernel_code_set_line(self, first, out);
    for (guint i = 1; i < lines->len; i++) {
        source_line next = g_array_index(lines, suspect_line, i).place;
        gboolean is_elsewhere = next.file != first.file;
        g_free(self->body->read_source(self->body->context, &next.file, next.line));
        g_string_append_printf(others, "%s%s%s%d", i > 1 ? ", " : "", is_elsewhere ? next.file : "",
                               is_elsewhere ? ":" : "", next.line);
    }
    table_set(out, "OtherLines", value_text(others->len ? others->str : NULL));
}
