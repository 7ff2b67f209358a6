/* Faults in how a kernel uses memory. */
#include "profile/rules.h"

#include <math.h>

#include "analyze/launches.h"
#include "render/units.h"

enum { SECTOR_BYTES = 32 };

static double dram_bytes(const counted *kernel) { return counted_value(kernel, DRAM_BYTES); }

static double l2_bytes(const counted *kernel)
{
    return counted_value(kernel, L2_READ_BYTES) + counted_value(kernel, L2_WRITE_BYTES);
}

/* The SM's figure includes its queue for loads and stores, and is then about L1's. This is the
 * figure without that, once `issued` of the instructions are left. */
static double compute_apart_from_memory(const counted *kernel, double issued)
{
    loads now = loads_of(kernel);
    return fmax((now.compute > 1.1 * now.l1 ? now.compute : issue_load(kernel)) * issued,
                pipe_load(kernel));
}

/* The loads once L1 is asked for `excess` fewer bytes. `needed` still go all the way to DRAM. */
static loads without_traffic(const counted *kernel, double needed, double excess, double asked)
{
    loads after = loads_of(kernel);
    double shared = shared_load(kernel);
    after.l1 = shared + (after.l1 - shared) * (1 - excess / asked);
    /* Bulk copies reach L2 without asking L1, and L1 may have absorbed the excess. */
    after.l2 *=
        fmin(fmax(1 - excess / fmax(asked, l2_bytes(kernel)), needed / l2_bytes(kernel)), 1);
    /* DRAM is read two sectors at a time. */
    after.dram *= fmin(fmax(needed, dram_bytes(kernel) - 2 * excess) / dram_bytes(kernel), 1);
    return after;
}

finding find_uncoalesced(const counted *kernel)
{
    static const char *const metrics[][5] = {
        {"load", SECTORS("ld"), REQUESTS("ld"), USED_BYTES("ld"), "^(LDG|LD\\b)"},
        {"store", SECTORS("st"), REQUESTS("st"), USED_BYTES("st"), "^(STG|ST\\b)"}};
    GString *text = g_string_new(NULL);
    double asked = SECTOR_BYTES * SUM(kernel, SECTORS), excess = 0, most = 0;
    const char *opcodes = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
        /* The sectors of cp.async are among the loads', but its bytes are counted apart. */
        double copied = i ? 0 : fmax(counted_value(kernel, USED_BYTES("ldgsts")), 0),
               sectors = counted_value(kernel, metrics[i][1]),
               each = sectors / counted_value(kernel, metrics[i][2]),
               used = (counted_value(kernel, metrics[i][3]) + copied) / sectors,
               wasted = sectors * (SECTOR_BYTES - used);
        if (!(each > 5 && used < 20 && wasted > 0.1 * asked))
            continue;
        g_string_append_printf(
            text, "%sA warp's global %s touches %.1f sectors of 32 bytes, and uses %.0f%% of them.",
            text->len ? " " : "", metrics[i][0], each, 100 * used / SECTOR_BYTES);
        opcodes = wasted > most ? metrics[i][4] : opcodes;
        most = fmax(most, wasted);
        excess += wasted;
    }
    loads after = without_traffic(kernel, asked - excess, excess, asked);
    after.compute = compute_apart_from_memory(kernel, 1);
    return (finding){g_string_free(text, !text->len),
                     "Have neighbouring threads (threadIdx.x) touch neighbouring addresses, or "
                     "pass the data through a tile in shared memory.",
                     gain_from_less_work(kernel, after), opcodes, .is_excess = TRUE};
}

finding find_bank_conflicts(const counted *kernel)
{
    double conflicts = SUM(kernel, CONFLICTS), wavefronts = SUM(kernel, WAVEFRONTS);
    if (!(conflicts > 0.25 * wavefronts))
        return (finding){0};
    double needed = fmax(wavefronts - conflicts, wavefronts / 32);
    loads after = loads_of(kernel);
    after.l1 -= fmin(load_from(kernel, wavefronts - needed), shared_load(kernel));
    return (finding){
        g_strdup_printf("%.0f%% of shared memory's cycles repeat an access because of bank "
                        "conflicts: accesses take %.1f times as long as they would without.",
                        100 * conflicts / wavefronts, wavefronts / needed),
        "Pad each row by one element, as in tile[32][33], or index so that a warp's threads fall "
        "in different banks.",
        gain_from_less_work(kernel, after),
        counted_value(kernel, CONFLICTS("ld")) > conflicts / 2 ? "^LDS" : "^STS",
        .is_excess = TRUE};
}

finding find_spills(const counted *kernel, kernel_code *code)
{
    double accesses = SUM(kernel, LOCAL_ACCESSES),
           share = accesses / counted_value(kernel, INSTRUCTIONS),
           needed = SECTOR_BYTES * SUM(kernel, SECTORS),
           local = SECTOR_BYTES * fmax(SUM(kernel, LOCAL_SECTORS), 4 * accesses);
    if (!(share > 0.02) || (code && kernel_code_only_prints(code, kernel)))
        return (finding){0};
    loads after = without_traffic(kernel, needed, local, needed + local);
    after.compute = compute_apart_from_memory(kernel, 1 - share);
    return (finding){
        g_strdup_printf("%.0f%% of its instructions read or write local memory, of which a thread "
                        "has %u bytes.",
                        100 * share, kernel->launch.local_bytes),
        "Index small arrays only by constants, by unrolling their loops, and loosen any "
        "__launch_bounds__ or -maxrregcount. %resources shows the spills.",
        gain_from_less_work(kernel, after), .opcodes = "^LDL"};
}

/* Each of L2's slices takes one atomic at a time, and an address belongs to one slice. */
static finding global_atomics(const counted *kernel)
{
    double busiest = counted_value(kernel, ATOMIC_PCT("max")),
           mean = counted_value(kernel, ATOMIC_PCT("avg"));
    if (!(busiest > 20))
        return (finding){0};
    loads after = loads_of(kernel);
    after.l2 = after.dram;
    after.l1 = fmin(after.l1, fmax(shared_load(kernel), after.dram));
    /* A slice that takes atomics on one address in a third of its cycles has no time to spare. */
    double time_left = 1 - busiest / (busiest > 4 * mean ? 100.0 / 3 : 100 * USUAL_PEAK);
    return (finding){
        busiest > 4 * mean
            ? g_strdup_printf("Global atomics queue for a few addresses: the busiest slice of L2 "
                              "gets %.0f times its share of them.",
                              busiest / mean)
            : g_strdup_printf("Global atomics keep L2's atomic units %.0f%% busy.", mean),
        "Combine values within the warp or the block first, with shuffles or shared memory, and "
        "make one atomic for each block.",
        gain_from_less_time(kernel, time_left, after), .opcodes = "^(RED\\b|REDG|ATOMG|ATOM\\b)"};
}

static finding shared_atomics(const counted *kernel)
{
    double conflicts = counted_value(kernel, CONFLICTS("atom")),
           wavefronts = counted_value(kernel, WAVEFRONTS("atom"));
    if (!(conflicts > 0.5 * wavefronts))
        return (finding){0};
    loads after = loads_of(kernel);
    after.l1 -= fmin(load_from(kernel, conflicts), shared_load(kernel));
    return (finding){
        g_strdup_printf("Atomics in shared memory collide: %.0f%% of their cycles are repeats.",
                        100 * conflicts / wavefronts),
        "Combine values within the warp first, or keep several copies of the counters and add "
        "them up at the end.",
        gain_from_less_work(kernel, after), .opcodes = "^ATOMS"};
}

finding find_atomics(const counted *kernel)
{
    return larger_gain(global_atomics(kernel), shared_atomics(kernel));
}

finding find_rereads(const counted *kernel)
{
    loads after = loads_of(kernel);
    gboolean is_l2 = after.l2 > after.l1 - shared_load(kernel);
    double *load = is_l2 ? &after.l2 : &after.l1;
    /* Only bytes that are used count here. The rest are the finding `uncoalesced`. */
    double used = counted_value(kernel, USED_BYTES("ld")),
           asked = SECTOR_BYTES * counted_value(kernel, SECTORS("ld")),
           read = is_l2 ? counted_value(kernel, L2_READ_BYTES) : used;
    /* Data that was in L2 already never comes from DRAM. */
    double data = dram_bytes(kernel) + kernel->device->l2_bytes;
    read = is_l2 && used < asked ? read - fmin(asked - used, read) : read;
    if (!(*load - (is_l2 ? 0 : shared_load(kernel)) >= NEAR_PEAK && read > 4 * data))
        return (finding){0};
    g_autofree char *from_cache = units_format(value_real(read), "B");
    g_autofree char *from_dram = units_format(value_real(dram_bytes(kernel)), "B");
    *load /= 2;
    after.compute = compute_apart_from_memory(kernel, 1);
    return (finding){
        g_strdup_printf("It reads the same data many times: %s from %s, against %s to and from "
                        "DRAM.",
                        from_cache, is_l2 ? "L2" : "L1", from_dram),
        is_l2 ? "Use larger tiles, so that a block does more with each value that it fetches. The "
                "gain is for half the reads."
              : "Have each thread compute several results from values in registers, and share "
                "tiles through shared memory. The gain is for half the reads.",
        gain_from_less_work(kernel, after), .opcodes = "^(LDG|LD\\b|UTMALDG|UBLKCP)"};
}

finding find_hot_spot(const counted *kernel)
{
    double busiest = counted_value(kernel, BUSIEST_SLICE_PCT), mean = counted_value(kernel, L2_PCT);
    /* One address can be served in a quarter of a slice's cycles. Atomics are their own finding. */
    if (!(busiest > 20 && busiest > 4 * mean) || counted_value(kernel, ATOMIC_PCT("max")) > 20)
        return (finding){0};
    return (finding){
        g_strdup_printf("Accesses crowd onto a few addresses: the busiest slice of L2 is at %.0f%% "
                        "of its peak, and the average one at %.0f%%.",
                        busiest, mean),
        "Read a value that all threads need once for each block, or let L1 keep it: volatile and "
        "__ldcg go to L2 every time. Give each block its own place to write.",
        gain_from_less_time(kernel, fmax(mean / busiest, 1 - busiest / 25), loads_of(kernel)),
        .opcodes = "^(LDG|LD\\b|STG|ST\\b)"};
}

finding find_remote_memory(const counted *kernel)
{
#define REMOTE_BYTES(memory)                                            \
    (SECTOR_BYTES * fmax(counted_value(kernel, REMOTE_SECTORS(memory)), \
                         counted_value(kernel, "sys" REMOTE_SECTORS(memory))))
    double host = REMOTE_BYTES("sysmem"), peer = REMOTE_BYTES("peer"), remote = host + peer;
#undef REMOTE_BYTES
    /* Under 2 bytes in a nanosecond is a small part of what the slowest link carries. */
    if (!(remote > 2 * counted_value(kernel, GPU_TIME) && remote > 0.1 * l2_bytes(kernel)) ||
        loads_most(loads_of(kernel)) >= NEAR_PEAK)
        return (finding){0};
    g_autofree char *amount = units_format(value_real(remote), "B");
    loads after = loads_of(kernel);
    double rate = remote / counted_value(kernel, GPU_TIME);
    /* DRAM would take those bytes. */
    after.dram += fmax(0, rate / peak_gigabytes_per_second(kernel->device));
    return (finding){g_strdup_printf("It moves %s to or from %s memory, at %.3g GB/s.", amount,
                                     host > peer ? "the host's" : "another GPU's", rate),
                     "Keep the data in this GPU's memory. The gain leaves out the copy that puts "
                     "it there, so it is real only if the data is used again.",
                     gain_from_less_time(kernel, 0, after), .opcodes = "^(LDG|LD\\b|STG|ST\\b)"};
}

/* The loads once `saved` bytes no longer pass through L2 and DRAM. */
static loads without_bytes(const counted *kernel, double saved)
{
    loads after = loads_of(kernel);
    after.dram *= 1 - fmin(saved / dram_bytes(kernel), 1);
    after.l2 *= 1 - fmin(saved / fmax(l2_bytes(kernel), dram_bytes(kernel)), 1);
    return after;
}

finding find_compression(const counted *kernel)
{
    gboolean is_ilc = !isnan(counted_value(kernel, ILC_SECTORS));
    double sent = SECTOR_BYTES * counted_value(kernel, is_ilc ? ILC_SECTORS : GCOMP_SECTORS),
           tried = is_ilc ? SECTOR_BYTES * counted_value(kernel, ILC_COMPRESSIBLE) : sent,
           compressed = sent * counted_value(kernel, is_ilc ? ILC_SUCCESS : GCOMP_SUCCESS) / 100,
           written = counted_value(kernel, L2_WRITE_BYTES);
    if (!(tried > 0.1 * dram_bytes(kernel)))
        return (finding){0};
    g_autofree char *amount = units_format(value_real(tried), "B");
    if (written > 0 && tried > 3 * written)
        return (finding){
            g_strdup_printf("Its writes to compressible memory are scattered, so L2 compresses %s, "
                            "which is %.1f times what it writes.",
                            amount, tried / written),
            "Have each warp write whole lines of 128 bytes, or keep this array in ordinary memory.",
            gain_from_less_work(kernel, without_bytes(kernel, (tried - written) / 2)),
            .opcodes = "^(STG|ST\\b)"};
    /* Data that stays in L2 gains nothing by shrinking. */
    if (!(compressed < 0.2 * tried && loads_of(kernel).dram >= NEAR_PEAK))
        return (finding){0};
    return (finding){
        g_strdup_printf("It writes %s to compressible memory, and %.0f%% of that compresses.",
                        amount, 100 * compressed / tried),
        "Zeros and repeated values compress, so round negligible values to zero and keep them "
        "together. The gain is for data that shrinks to half.",
        gain_from_less_work(kernel, without_bytes(kernel, (tried - compressed) / 2)),
        .opcodes = "^(STG|ST\\b)"};
}
