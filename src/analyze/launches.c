#include "analyze/launches.h"

#include <math.h>
#include <string.h>

enum { WARP = 32, REGISTER_UNIT = 256, SM_PARTITIONS = 4 };

static guint64 round_up(guint64 amount, guint64 unit) { return (amount + unit - 1) / unit * unit; }

double shape_threads(const launch_shape *shape)
{
    return (double)shape->block[0] * shape->block[1] * shape->block[2];
}

double shape_blocks(const launch_shape *shape)
{
    return (double)shape->grid[0] * shape->grid[1] * shape->grid[2];
}

char *shape_text(const guint32 *sizes)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < (sizes[2] > 1 ? 3 : sizes[1] > 1 ? 2 : 1); i++)
        g_string_append_printf(text, "%s%u", i ? "x" : "", sizes[i]);
    return g_string_free(text, FALSE);
}

residency residency_of(const device_record *device, const launch_shape *shape, guint registers)
{
    residency out = {
        .warps = ceil(shape_threads(shape) / WARP),
        .registers = (double)round_up(registers, REGISTER_UNIT / WARP),
        .shared_bytes =
            (double)round_up((guint64)shape->shared_bytes + (guint64)device->shared_reserved,
                             device->major >= 8 ? 128 : 256),
    };
    /* Each of an SM's partitions has its own registers, and a warp lives in one. */
    double per_partition =
        floor((double)device->registers_per_sm / SM_PARTITIONS / (out.registers * WARP));
    out.allowed[BY_WARPS] = floor((double)device->threads_per_sm / WARP / out.warps);
    out.allowed[BY_REGISTERS] = floor(per_partition * SM_PARTITIONS / out.warps);
    out.allowed[BY_SHARED] = floor(device->shared_per_sm / out.shared_bytes);
    out.allowed[BY_BLOCKS] = device->blocks_per_sm;
    for (limiter next = BY_WARPS; next < LIMITERS; next++)
        out.tightest = out.allowed[next] < out.allowed[out.tightest] ? next : out.tightest;
    out.blocks = out.allowed[out.tightest];
    return out;
}

double theoretical_occupancy(const device_record *device, const launch_shape *shape,
                             guint registers)
{
    residency room = residency_of(device, shape, registers);
    return room.warps && device->threads_per_sm
               ? 100 * room.blocks * room.warps * WARP / device->threads_per_sm
               : NAN;
}

static char *explain_dimensions(const char *what, const guint32 *sizes, const gint32 *limits)
{
    for (int i = 0; i < 3; i++) {
        if (!sizes[i])
            return g_strdup_printf("The %s is %u x %u x %u, and no dimension may be 0.", what,
                                   sizes[0], sizes[1], sizes[2]);
        if (sizes[i] > (guint32)limits[i])
            return g_strdup_printf("The %s's %c dimension is %u, and the limit is %d.", what,
                                   'x' + i, sizes[i], limits[i]);
    }
    return NULL;
}

static char *explain_shared(const device_record *device, const failed_call *launch)
{
    const limits_record *kernel = &launch->limits;
    guint32 dynamic = launch->record.shape.shared_bytes;
    gint64 total = (gint64)kernel->static_shared + dynamic;
    gint64 allowed = kernel->max_threads ? kernel->static_shared + kernel->max_dynamic_shared
                                         : device->shared_per_block;
    if (total <= allowed)
        return NULL;
    g_autofree char *remedy =
        total > device->shared_opt_in
            ? g_strdup_printf("This GPU allows %d at most.", device->shared_opt_in)
            : g_strdup_printf("Raise it with cudaFuncSetAttribute(kernel, "
                              "cudaFuncAttributeMaxDynamicSharedMemorySize, %u).",
                              dynamic);
    return g_strdup_printf("A block needs %d static + %u dynamic = %" G_GINT64_FORMAT
                           " bytes of shared memory, and the limit is %" G_GINT64_FORMAT ". %s",
                           kernel->static_shared, dynamic, total, allowed, remedy);
}

char *explain_refusal(const device_record *device, const failed_call *launch)
{
    const launch_shape *shape = &launch->record.shape;
    const limits_record *kernel = &launch->limits;
    double threads = shape_threads(shape);
    if (!launch->record.has_shape)
        return NULL;
    if (threads > device->threads_per_block)
        return g_strdup_printf("The block has %u x %u x %u = %.0f threads, and the limit is %d.",
                               shape->block[0], shape->block[1], shape->block[2], threads,
                               device->threads_per_block);
    char *text = explain_dimensions("block", shape->block, device->block_limit);
    text = text ? text : explain_dimensions("grid", shape->grid, device->grid_limit);
    if (text || !kernel->max_threads || threads <= kernel->max_threads)
        return text ? text : explain_shared(device, launch);
    guint64 granted = round_up((guint64)kernel->registers, REGISTER_UNIT / WARP),
            counted = round_up((guint64)threads, (guint64)WARP * SM_PARTITIONS);
    if (granted * counted <= (guint64)device->registers_per_block)
        return g_strdup_printf(
            "The block has %.0f threads, and the kernel's __launch_bounds__ allow %d.", threads,
            kernel->max_threads);
    return g_strdup_printf(
        "The kernel uses %d registers a thread, so a block of %.0f takes %" G_GUINT64_FORMAT
        " x %" G_GUINT64_FORMAT " = %" G_GUINT64_FORMAT
        " registers, and the limit is %d. Launch at most %d threads, or add "
        "__launch_bounds__(%.0f).",
        kernel->registers, threads, counted, granted, granted * counted,
        device->registers_per_block, kernel->max_threads, threads);
}

double peak_gigabytes_per_second(const device_record *device)
{
    double peak = 2e3 * device->memory_clock_khz * device->memory_bus_bits / 8 / 1e9;
    return peak > 0 ? peak : NAN;
}

static void set_dimensions(table *out, const char *name, const guint32 *sizes, gboolean varies)
{
    g_autofree char *text = shape_text(sizes);
    table_set(out, name, value_text(varies ? "varies" : text));
}

typedef struct kernel_total {
    tally work;
    guint64 untimed, replayed;
} kernel_total;

static void add_kernel(table *out, const kernel_total *total, const GArray *devices)
{
    const tally *kernel = &total->work;
    const activity_record *first = &kernel->first;
    const device_record *device =
        first->device < devices->len ? &g_array_index(devices, device_record, first->device) : NULL;
    guint64 timed = kernel->count - total->untimed;
    table_add_row(out);
    table_set(out, "Kernel", value_text(kernel->name));
    table_set(out, "Launches", value_integer((gint64)kernel->count));
    if (!total->untimed)
        table_set(out, "Total", value_integer((gint64)kernel->total_ns));
    if (timed) {
        table_set(out, "Avg", value_real((double)kernel->total_ns / (double)timed));
        table_set(out, "Min", value_integer((gint64)kernel->min_ns));
        table_set(out, "Max", value_integer((gint64)kernel->max_ns));
    }
    set_dimensions(out, "Grid", first->shape.grid, kernel->grid_varies);
    set_dimensions(out, "Block", first->shape.block, kernel->block_varies);
    table_set(out, "Registers", value_integer(first->registers));
    if (!kernel->shared_varies)
        table_set(out, "SharedMem", value_integer(first->shape.shared_bytes));
    if (device && !kernel->shared_varies && !kernel->block_varies)
        table_set(out, "Occupancy",
                  value_real(theoretical_occupancy(device, &first->shape, first->registers)));
    table_set(out, "GPU", value_text(device ? device->name : NULL));
}

static double likely_total(const kernel_total *self)
{
    return (double)self->work.total_ns * (double)self->work.count /
           (double)MAX(self->work.count - self->untimed, 1);
}

static int longest_first(const void *a, const void *b)
{
    return (likely_total(a) < likely_total(b)) - (likely_total(a) > likely_total(b));
}

static kernel_total *merge_kernel(GArray *kernels, const tally *next, gboolean is_timed)
{
    guint k = 0;
    while (k < kernels->len &&
           (g_array_index(kernels, kernel_total, k).work.name != next->name ||
            g_array_index(kernels, kernel_total, k).work.first.device != next->first.device))
        k++;
    kernel_total *total =
        &g_array_index(g_array_set_size(kernels, MAX(kernels->len, k + 1)), kernel_total, k);
    tally_merge(&total->work, next);
    total->untimed += !is_timed;
    return total;
}

/* The first metric that is counted is always the duration. */
static void merge_count(GArray *kernels, const count_outcome *launch)
{
    const count_record *about = &launch->record;
    gboolean is_timed = launch->values && launch->values[0] >= 0 && launch->values[0] < 1e18;
    guint64 ns = is_timed ? (guint64)round(launch->values[0]) : 0;
    tally single = {{.device = about->device, .registers = about->registers, .shape = about->shape},
                    launch->kernel,
                    1,
                    ns,
                    is_timed ? ns : G_MAXUINT64,
                    .max_ns = ns};
    merge_kernel(kernels, &single, is_timed)->replayed += is_timed;
}

table *kernels_table(const outcome *run, const GArray *devices, const char *timer)
{
    static const column columns[] = {{"Kernel", NULL},   {"Launches", NULL}, {"Total", "ns"},
                                     {"Avg", "ns"},      {"Min", "ns"},      {"Max", "ns"},
                                     {"Grid", NULL},     {"Block", NULL},    {"Registers", NULL},
                                     {"SharedMem", "B"}, {"Occupancy", "%"}, {NULL, NULL}};
    g_autoptr(GArray) kernels = g_array_new(FALSE, TRUE, sizeof(kernel_total));
    gboolean is_replay = !strcmp(timer, "replay");
    /* In a replay, only a graph's kernels have tallies. */
    for (guint i = 0; i < run->tallies->len; i++)
        if (((const tally *)run->tallies->pdata[i])->name)
            merge_kernel(kernels, run->tallies->pdata[i], TRUE);
    for (guint i = 0; is_replay && i < run->profile.counts->len; i++)
        merge_count(kernels, &g_array_index(run->profile.counts, count_outcome, i));
    g_array_sort(kernels, longest_first);
    table *out = table_with("kernels", columns);
    for (guint i = 0; i < kernels->len; i++) {
        const kernel_total *total = &g_array_index(kernels, kernel_total, i);
        add_kernel(out, total, devices);
        table_set(out, "Timer", value_text(timer));
        if (is_replay)
            table_set(out, "Replayed", value_integer((gint64)total->replayed));
    }
    return out;
}
