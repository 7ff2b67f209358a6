/* Faults in the instructions that a kernel runs, and in what they wait for. */
#include "profile/rules.h"

#include <math.h>

#include "analyze/launches.h"
#include "profile/fusible.h"
#include "profile/stalls.h"

finding find_divergence(const counted *kernel)
{
    double threads = shape_threads(&kernel->launch.shape), launched = threads / ceil(threads / 32),
           active =
               counted_value(kernel, THREAD_INSTRUCTIONS) / counted_value(kernel, INSTRUCTIONS);
    if (!(active < 0.75 * launched))
        return (finding){0};
    return (finding){
        g_strdup_printf("On average %.1f of a warp's %.0f threads are active in each instruction.",
                        active, launched),
        "Have a warp's threads take the same branches and loop equally long: branch on the warp's "
        "index, or sort the work by kind.",
        gain_from_fuller_warps(kernel, active / launched), .opcodes = "^@!?U?P\\d +BRA|^BRX"};
}

/* Once the pipe that bounds the SM is out of the way, it still issues all but `gone` instructions.
 */
static double gain_without_pipe(const counted *kernel, double gone)
{
    loads after = loads_of(kernel);
    after.compute = issue_load(kernel) * (1 - gone / counted_value(kernel, INSTRUCTIONS));
    return gain_from_less_work(kernel, after);
}

static gboolean bounds_sm(const counted *kernel, double busy_percent)
{
    return busy_percent > 40 &&
           busy_percent / 100 * active_share(kernel) > 0.8 * loads_of(kernel).compute;
}

/* Conversions to and from double go through the pipe for special functions, which is the narrower
 * one on a GPU for data centres. An operation on floats in double precision takes two or three. */
static gboolean converts_doubles(const counted *kernel)
{
    return bounds_sm(kernel, counted_value(kernel, SPECIAL_PCT)) &&
           3 * counted_value(kernel, PIPE_INSTRUCTIONS("fp64")) >=
               counted_value(kernel, PIPE_INSTRUCTIONS("xu"));
}

finding find_double_precision(const counted *kernel)
{
    static const char advice[] =
        "If float is precise enough, use it throughout: 0.5f for 0.5, and expf for exp.";
    double busy = fmax(counted_value(kernel, FP64_PCT), counted_value(kernel, PIPE_PCT("fp64")));
    if (converts_doubles(kernel))
        return (finding){g_strdup_printf("It computes in double precision, and the pipe that "
                                         "converts to and from double is %.0f%% busy.",
                                         counted_value(kernel, SPECIAL_PCT)),
                         advice,
                         gain_without_pipe(kernel, counted_value(kernel, PIPE_INSTRUCTIONS("xu"))),
                         .opcodes = "^(D(FMA|ADD|MUL)|F2F\\.\\S*F64)"};
    if (!bounds_sm(kernel, busy))
        return (finding){0};
    return (finding){g_strdup_printf("The double-precision pipe is %.0f%% busy.", busy), advice,
                     gain_without_pipe(kernel, 0), .opcodes = "^D(FMA|ADD|MUL)"};
}

finding find_special_functions(const counted *kernel)
{
    double busy = counted_value(kernel, SPECIAL_PCT);
    if (!bounds_sm(kernel, busy) || converts_doubles(kernel))
        return (finding){0};
    loads after = loads_of(kernel);
    after.compute = fmax(issue_load(kernel), after.compute / 2);
    return (finding){
        g_strdup_printf("The pipe for special functions, divisions and conversions between "
                        "integers and floats is %.0f%% busy.",
                        busy),
        "Move them out of loops, multiply by a reciprocal, and divide integers by constants. The "
        "gain is for half as many.",
        gain_from_less_work(kernel, after), .opcodes = "^(MUFU|I2F\\b|F2I\\b|F2F\\b|FRND)"};
}

typedef struct precision {
    const char *type, *multiply, *add, *opcodes;    /* its name and its instructions */
    const char *multiplies, *adds, *pipe, *in_pipe; /* its counters */
} precision;

/* The gain from turning `pairs` of threads' multiplies and adds into one instruction each. */
static double gain_from_fusing(const counted *kernel, const precision *kind, double pairs)
{
    double of_all = pairs / counted_value(kernel, THREAD_INSTRUCTIONS),
           of_pipe =
               of_all * counted_value(kernel, INSTRUCTIONS) / counted_value(kernel, kind->in_pipe),
           before = issue_load(kernel), left = before * (1 - of_all);
    for (const arithmetic_pipe *next = arithmetic_pipes; next->metric; next++) {
        double load = counted_value(kernel, next->metric) / 100 * active_share(kernel);
        before = fmax(before, load);
        left = fmax(left, strstr(next->metric, kind->pipe) ? load * (1 - of_pipe) : load);
    }
    loads after = loads_of(kernel);
    /* The SM's figure may be that of a part that fusing does not relieve. */
    if (!(before > 0.9 * after.compute && of_pipe > 0))
        return 1;
    after.compute *= left / before;
    return gain_from_less_work(kernel, after);
}

static finding unfused_in(const counted *kernel, kernel_code *code, const precision *kind)
{
    double multiplies = counted_value(kernel, kind->multiplies),
           most = fmin(multiplies, counted_value(kernel, kind->adds));
    /* Reading the code takes time, so first see whether there could be enough to gain. */
    const GArray *instructions = code && gain_from_fusing(kernel, kind, most) >= LEAST_GAIN
                                     ? kernel_code_of(code, kernel)
                                     : NULL;
    if (!instructions)
        return (finding){0};
    double pairs = fmin(most, multiplies * fusible_share(instructions, kind->multiply, kind->add));
    return (finding){
        g_strdup_printf("About %.0f%% of its instructions are %s multiplies whose product goes "
                        "straight to a separate add.",
                        100 * pairs / counted_value(kernel, THREAD_INSTRUCTIONS), kind->type),
        "A fused multiply-add does both at once, and rounds only once. Call fma(), or remove what "
        "keeps nvcc from fusing: -fmad=false, and functions such as __fmul_rn and __fadd_rn.",
        gain_from_fusing(kernel, kind, pairs), .opcodes = kind->opcodes};
}

finding find_unfused(const counted *kernel, kernel_code *code)
{
    static const precision kinds[] = {{"float", "FMUL", "FADD", "^FMUL", OPERATIONS("fmul"),
                                       OPERATIONS("fadd"), "pipe_fma", PIPE_INSTRUCTIONS("fma")},
                                      {"double", "DMUL", "DADD", "^DMUL", OPERATIONS("dmul"),
                                       OPERATIONS("dadd"), "pipe_fp64", PIPE_INSTRUCTIONS("fp64")}};
    return larger_gain(unfused_in(kernel, code, kinds), unfused_in(kernel, code, kinds + 1));
}

finding find_stalls(const counted *kernel)
{
    stall_share most = main_stall(kernel, 0);
    loads now = loads_of(kernel);
    if (!most.reason || loads_most(now) >= 0.5 || is_mostly_launch(kernel))
        return (finding){0};
    return (finding){
        g_strdup_printf("Warps spend %.0f%% of their time %s. The gain is for half of that.",
                        100 * most.share, most.reason->doing),
        most.reason->advice, gain_from_less_time(kernel, 1 - most.share / 2, now),
        .opcodes = most.reason->opcodes};
}
