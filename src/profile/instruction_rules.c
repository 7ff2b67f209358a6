/* Faults in the instructions that a kernel runs, and in what they wait for. */
#include "profile/rules.h"

#include <math.h>

#include "analyze/launches.h"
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
