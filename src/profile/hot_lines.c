#include "profile/hot_lines.h"

#include <math.h>
#include <string.h>

#include "profile/stalls.h"

/* Cells come before headers, and code with no lines last. */
static int rank_of(const char *file) { return is_cell_label(place_name(file)) ? 0 : *file ? 1 : 2; }

static int by_place(const void *a, const void *b)
{
    const samples_outcome *left = a, *right = b;
    int order = strcmp(left->kernel, right->kernel);
    order = order ? order : (left->offset > right->offset) - (left->offset < right->offset);
    order = order ? order : rank_of(left->file) - rank_of(right->file);
    order = order ? order : strverscmp(left->file, right->file);
    order = order ? order : (left->line > right->line) - (left->line < right->line);
    return order ? order : strcmp(left->stall, right->stall);
}

typedef struct writer {
    table *out;
    kernel_code *code;
    /* Of the kernel being written: its samples, and the launches whose excess was counted. */
    double total, launches;
} writer;

typedef struct amounts {
    guint64 samples, sectors, wavefronts;
} amounts;

static void add_row(const writer *self, const char *kernel, source_line place, amounts sum)
{
    table_add_row(self->out);
    table_set(self->out, "Kernel", value_text(kernel));
    kernel_code_set_line(self->code, place, self->out);
    table_set(self->out, "Samples", value_integer((gint64)sum.samples));
    table_set(self->out, "Percent", value_real(100 * (double)sum.samples / MAX(self->total, 1)));
    if (!self->launches)
        return;
    table_set(self->out, "ExcessSectors",
              value_integer(llround((double)sum.sectors / self->launches)));
    table_set(self->out, "ExcessWavefronts",
              value_integer(llround((double)sum.wavefronts / self->launches)));
}

/* Adds the row of `first` and those with its place, and returns the entry after them. */
static const samples_outcome *add_place(const writer *self, const samples_outcome *first,
                                        const samples_outcome *end, source_line shown)
{
    const samples_outcome *at = first;
    const char *main_stall = "";
    amounts sum = {0};
    guint64 most = 0, same = 0;
    for (; at < end && at->file == first->file && at->line == first->line &&
           at->offset == first->offset;
         at++) {
        same = (at > first && at->stall == at[-1].stall ? same : 0) + at->samples;
        main_stall = same > most ? at->stall : main_stall;
        most = MAX(most, same);
        sum.samples += at->samples;
        sum.sectors += at->excess_sectors;
        sum.wavefronts += at->excess_wavefronts;
    }
    const stall *reason = stall_named(main_stall);
    add_row(self, first->kernel, shown, sum);
    if (!sum.samples)
        return at;
    table_set(self->out, "Stall", value_text(reason ? reason->brief : main_stall));
    table_set(self->out, "StallReason", value_text(main_stall));
    table_set(self->out, "StallPercent", value_real(100 * (double)most / (double)sum.samples));
    return at;
}

static void add_lines(const writer *self, const samples_outcome *at, const samples_outcome *end)
{
    enum { LONGEST_GAP = 6 };
    while (at < end) {
        const samples_outcome *next =
            add_place(self, at, end, (source_line){at->file, (int)at->line});
        gboolean is_close =
            next < end && next->file == at->file && next->line - at->line <= LONGEST_GAP;
        for (guint32 line = at->line + 1; is_close && line < next->line; line++)
            add_row(self, at->kernel, (source_line){at->file, (int)line}, (amounts){0});
        at = next;
    }
}

static void add_instructions(const writer *self, const samples_outcome *at,
                             const samples_outcome *end)
{
    while (at < end) {
        const instruction *found = kernel_code_sampled(self->code, at);
        if (!found) {
            at++;
            continue;
        }
        at = add_place(self, at, end, found->users);
        table_set(self->out, "Offset", value_integer(found->offset));
        table_set(self->out, "Instruction", value_text(found->text));
    }
}

/* Sorts the samples, and gives each kernel's to `add`. */
static table *table_of(const char *name, const outcome *run, GArray *samples, kernel_code *code,
                       void (*add)(const writer *, const samples_outcome *,
                                   const samples_outcome *))
{
    static const column columns[] = {{"Cell", NULL},
                                     {"Line", NULL},
                                     {"Source", NULL},
                                     {"Samples", NULL},
                                     {"Percent", "%"},
                                     {"Stall", NULL},
                                     {"StallReason", NULL},
                                     {"StallPercent", "%"},
                                     {"Kernel", NULL},
                                     {"ExcessSectors", NULL},
                                     {"ExcessWavefronts", NULL},
                                     {0}};
    writer self = {table_with(name, columns), .code = code};
    g_array_sort(samples, by_place);
    for (guint first = 0, count = 0; first < samples->len; first += count) {
        const samples_outcome *at = &g_array_index(samples, samples_outcome, first);
        for (self.total = count = 0;
             first + count < samples->len && at[count].kernel == at->kernel;)
            self.total += at[count++].samples;
        self.launches = 0;
        for (guint i = 0; i < run->profile.excess_launches->len; i++)
            self.launches += run->profile.excess_launches->pdata[i] == at->kernel;
        add(&self, at, at + count);
    }
    return self.out;
}

table *lines_table(const outcome *run, kernel_code *code)
{
    g_autoptr(GArray) samples = g_array_copy(run->profile.samples);
    for (guint i = 0; i < samples->len; i++) {
        samples_outcome *next = &g_array_index(samples, samples_outcome, i);
        const instruction *found = kernel_code_sampled(code, next);
        /* CUPTI and nvdisasm may give one file different paths. */
        const char *file = found ? found->users.file : next->file;
        next->file = intern(is_cell_label(place_name(file)) ? place_name(file) : file);
        next->line = found ? (guint32)found->users.line : next->line;
        next->offset = -1;
    }
    return table_of("lines", run, samples, code, add_lines);
}

table *sass_table(const outcome *run, kernel_code *code)
{
    g_autoptr(GArray) samples = g_array_copy(run->profile.samples);
    return table_of("sass", run, samples, code, add_instructions);
}
