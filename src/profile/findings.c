#include "profile/findings.h"

#include <math.h>

#include "profile/rules.h"
#include "profile/stalls.h"

void add_summary_metrics(const catalogue *known, GPtrArray *names)
{
#define UNFUSED(type) OPERATIONS(type "mul") " " OPERATIONS(type "add")
    static const char *const groups[] = {
        GPU_TIME " " SM_CLOCK " " SM_CYCLES " " MOST_SM_CYCLES " " ACHIEVED_OCCUPANCY,
        COMPUTE_PCT " " MEMORY_PCT " " DRAM_PCT " " L2_PCT " " L1_PCT,
        INSTRUCTIONS " " THREAD_INSTRUCTIONS " " FP64_PCT " " SPECIAL_PCT,
        PIPE_INSTRUCTIONS("fp64") " " PIPE_INSTRUCTIONS("xu"),
        PIPE_PCT("fp64") " " PIPE_PCT("tensor") " " PIPE_PCT("fma") " " PIPE_PCT("alu"),
        BOTH(SECTORS) BOTH(REQUESTS) BOTH(USED_BYTES) USED_BYTES("ldgsts"),
        BOTH(CONFLICTS) BOTH(WAVEFRONTS) SHARED_WAVEFRONTS,
        BOTH(LOCAL_ACCESSES) BOTH(LOCAL_SECTORS),
        CONFLICTS("atom") " " WAVEFRONTS("atom") " " ATOMIC_PCT("max") " " ATOMIC_PCT("avg"),
        REMOTE_SECTORS("sysmem") " " REMOTE_SECTORS("peer") " " BUSIEST_SLICE_PCT,
        "sys" REMOTE_SECTORS("sysmem") " sys" REMOTE_SECTORS("peer"),
        UNFUSED("f") " " UNFUSED("d") " " PIPE_INSTRUCTIONS("fma"),
        GCOMP_SECTORS " " GCOMP_SUCCESS " " ILC_SECTORS " " ILC_COMPRESSIBLE " " ILC_SUCCESS,
        DRAM_BYTES " " L2_READ_BYTES " " L2_WRITE_BYTES};
#undef UNFUSED
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        catalogue_add_known(known, groups[i], names);
    add_stall_metrics(known, names);
}

/* Returns the finding's gain, or 1 if there is none to report. */
static double add_finding(table *out, const counted *kernel, const char *name, finding found,
                          kernel_code *code)
{
    g_autofree char *evidence = found.evidence;
    if (!evidence || !(found.gain >= LEAST_GAIN))
        return 1;
    counted_start_row(kernel, out);
    table_set(out, "Finding", value_text(name));
    table_set(out, "Gain", value_real(found.gain));
    table_set(out, "Evidence", value_text(evidence));
    table_set(out, "Advice", value_text(found.advice));
    if (code)
        kernel_code_place(code, kernel, found.opcodes, found.is_excess, out);
    return found.gain;
}

table *findings_table(const GArray *kernels, kernel_code *code)
{
    static const struct {
        const char *name;
        rule *find;
        code_rule *find_in_code;
    } rules[] = {{"small-grid", .find = find_small_grid},
                 {"uncoalesced", .find = find_uncoalesced},
                 {"bank-conflicts", .find = find_bank_conflicts},
                 {"spills", .find_in_code = find_spills},
                 {"atomics", .find = find_atomics},
                 {"rereads", .find = find_rereads},
                 {"hot-spot", .find = find_hot_spot},
                 {"remote-memory", .find = find_remote_memory},
                 {"compression", .find = find_compression},
                 {"divergence", .find = find_divergence},
                 {"partial-warps", .find = find_partial_warps},
                 {"low-occupancy", .find = find_low_occupancy},
                 {"tail", .find = find_tail},
                 {"imbalance", .find = find_imbalance},
                 {"double-precision", .find = find_double_precision},
                 {"special-functions", .find = find_special_functions},
                 {"unfused", .find_in_code = find_unfused}};
    static const column columns[] = {{"Kernel", NULL},     {"Finding", NULL},
                                     {"Evidence", NULL},   {"Advice", NULL},
                                     {"Cell", NULL},       {"Line", NULL},
                                     {"Gain", "x"},        {"Source", NULL},
                                     {"OtherLines", NULL}, {0}};
    table *out = table_with("findings", columns);
    for (guint k = 0; k < kernels->len; k++) {
        const counted *kernel = &g_array_index(kernels, counted, k);
        double most = 1;
        if (!kernel->replayed || !kernel->device)
            continue;
        for (size_t r = 0; r < G_N_ELEMENTS(rules); r++) {
            finding found =
                rules[r].find ? rules[r].find(kernel) : rules[r].find_in_code(kernel, code);
            most = fmax(most, add_finding(out, kernel, rules[r].name, found, code));
        }
        /* Every fault shows as some stall, so stalls are a finding only if no fault explains them.
         */
        if (most < 1.25)
            add_finding(out, kernel, "stalls", find_stalls(kernel), code);
    }
    table_sort_down(out, "Gain");
    return out;
}
