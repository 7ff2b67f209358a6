/* Faults in how a launch fills the GPU. */
#include "profile/rules.h"

#include <math.h>

#include "analyze/launches.h"

static double waves_of(const counted *kernel)
{
    return counted_value(kernel, "launch__waves_per_multiprocessor");
}

static double blocks_of(const counted *kernel) { return shape_blocks(&kernel->launch.shape); }

static gboolean is_near_peak(const counted *kernel)
{
    return loads_most(loads_of(kernel)) >= NEAR_PEAK;
}

/* The mean time that an SM had warps, as a share of the longest. */
static double evenness_of(const counted *kernel)
{
    return counted_value(kernel, SM_CYCLES) / kernel->device->sm_count /
           counted_value(kernel, MOST_SM_CYCLES);
}

/* The share of the warps that fit on an SM that were there, while it had any. */
static double fullness_of(const counted *kernel)
{
    return counted_value(kernel, ACHIEVED_OCCUPANCY) / counted_value(kernel, THEORETICAL_OCCUPANCY);
}

/* Idle SMs go on to work as fast as the busy ones do, unless L2 or DRAM holds them back. */
static double gain_from_spreading(const counted *kernel, double time_left)
{
    loads now = loads_of(kernel);
    double on_sms = fmax(now.l1, now.compute),
           reach = fmin(fmax(on_sms / evenness_of(kernel), USUAL_PEAK), 1);
    return gain_from_less_time(kernel, fmax(time_left, on_sms / reach),
                               (loads){.dram = now.dram, .l2 = now.l2});
}

/* Such blocks can end faster than the GPU starts them, and then not even those that fit are there.
 */
static gboolean has_tiny_blocks(const counted *kernel)
{
    return residency_of(kernel->device, &kernel->launch.shape, kernel->launch.registers).tightest ==
               BY_BLOCKS &&
           counted_value(kernel, THEORETICAL_OCCUPANCY) <= 50;
}

finding find_small_grid(const counted *kernel)
{
    double blocks = blocks_of(kernel), waves = waves_of(kernel);
    gboolean is_thin = waves <= 0.25 && counted_value(kernel, ACHIEVED_OCCUPANCY) < 25;
    if (!(blocks < kernel->device->sm_count || is_thin) || is_near_peak(kernel) ||
        is_mostly_launch(kernel))
        return (finding){0};
    return (finding){
        g_strdup_printf("The grid has %.0f block%s, and this GPU's %d SMs have room for %.0f at "
                        "once.",
                        blocks, blocks > 1 ? "s" : "", kernel->device->sm_count, blocks / waves),
        "Launch more blocks, with less work in each, or run several such kernels at once in "
        "streams.",
        .gain = gain_from_less_time(kernel, waves, loads_of(kernel))};
}

finding find_low_occupancy(const counted *kernel)
{
    static const char *const advice[LIMITERS] = {
        [BY_WARPS] = "Choose a block size that divides the SM's threads, such as 256.",
        [BY_REGISTERS] = "Keep less in each thread, or cap registers with __launch_bounds__.",
        [BY_SHARED] = "Use less shared memory for each thread: smaller tiles, or larger blocks.",
        [BY_BLOCKS] = "Use larger blocks, of 128 to 512 threads."};
    const launch_shape *shape = &kernel->launch.shape;
    residency room = residency_of(kernel->device, shape, kernel->launch.registers);
    double theoretical = counted_value(kernel, THEORETICAL_OCCUPANCY),
           achieved = counted_value(kernel, ACHIEVED_OCCUPANCY);
    if (!(theoretical <= 50 && achieved < 40 && waves_of(kernel) > 1) || is_near_peak(kernel))
        return (finding){0};
    g_autofree char *cause =
        room.tightest == BY_REGISTERS
            ? g_strdup_printf("at %u registers a thread", kernel->launch.registers)
        : room.tightest == BY_SHARED
            ? g_strdup_printf("at %.3g KiB of shared memory a block", shape->shared_bytes / 1024.0)
            : g_strdup_printf("at %.0f threads a block", shape_threads(shape));
    /* With 256 threads in each, there are that many fewer blocks to start. */
    double present = has_tiny_blocks(kernel) ? fmax(achieved / 100, shape_threads(shape) / 256)
                                             : theoretical / 100;
    /* A kernel that gives up more than half of its registers spills. */
    double time_left =
        fmax(fmax(present, 1 / waves_of(kernel)), room.tightest == BY_REGISTERS ? 0.5 : 0);
    return (finding){g_strdup_printf("Occupancy is %.0f%%, too low to hide latency: %s, an SM "
                                     "holds %.0f warps of %d.",
                                     achieved, cause, room.blocks * room.warps,
                                     kernel->device->threads_per_sm / 32),
                     advice[room.tightest],
                     .gain = gain_from_less_time(kernel, time_left, loads_of(kernel))};
}

/* What is left of the time if `rounds` need not be whole. */
static double unrounded(double rounds) { return rounds > 1 ? rounds / ceil(rounds) : 1; }

/* The grid's size says how much a last wave can cost, and the counters how much it did. */
finding find_tail(const counted *kernel)
{
    double waves = waves_of(kernel), each = blocks_of(kernel) / kernel->device->sm_count,
           evenness = evenness_of(kernel), by_sms = fmax(unrounded(each), evenness),
           by_waves = fmax(unrounded(waves), evenness * fullness_of(kernel));
    if (isnan(evenness) || fmin(by_sms, by_waves) > 0.9)
        return (finding){0};
    double room = by_waves <= by_sms ? blocks_of(kernel) / waves : kernel->device->sm_count;
    return (finding){
        g_strdup_printf("The GPU takes the grid's %.0f blocks %.0f at a time, so the last wave "
                        "has only %.0f.",
                        blocks_of(kernel), room, fmod(blocks_of(kernel), round(room))),
        "Make the grid a whole number of waves, as with a grid-stride loop, or use smaller blocks "
        "or tiles, so that there are many waves.",
        .gain = gain_from_spreading(kernel, fmin(by_sms, by_waves))};
}

finding find_partial_warps(const counted *kernel)
{
    double threads = shape_threads(&kernel->launch.shape), lanes = 32 * ceil(threads / 32);
    if (threads > 0.9 * lanes || is_mostly_launch(kernel))
        return (finding){0};
    return (finding){
        g_strdup_printf("A block of %.0f thread%s takes %.0f lanes, as a warp has 32, so %.0f%% of "
                        "them do nothing.",
                        threads, threads > 1 ? "s" : "", lanes, 100 * (1 - threads / lanes)),
        "Make the block's size a multiple of 32, such as 128 or 256.",
        .gain = gain_from_fuller_warps(kernel, threads / lanes)};
}

finding find_imbalance(const counted *kernel)
{
    double each = blocks_of(kernel) / kernel->device->sm_count,
           /* Less what the last wave explains. */
        evenness = evenness_of(kernel) / fmin(unrounded(each), unrounded(waves_of(kernel)));
    if (each >= 1 && evenness < 0.75)
        return (finding){
            g_strdup_printf("Some blocks take much longer than others: the busiest SM works %.1f "
                            "times as long as the average one.",
                            1 / evenness_of(kernel)),
            "Give the blocks equal work, start the longest first, or have them take small pieces "
            "of work from a queue.",
            .gain = gain_from_spreading(kernel, evenness)};
    if (!(waves_of(kernel) >= 4 && fullness_of(kernel) < 0.35) || is_near_peak(kernel) ||
        has_tiny_blocks(kernel))
        return (finding){0};
    return (finding){
        g_strdup_printf("Occupancy is %.0f%% where %.0f%% would fit: a block's warps end at very "
                        "different times, or blocks end faster than the GPU can start them.",
                        counted_value(kernel, ACHIEVED_OCCUPANCY),
                        counted_value(kernel, THEORETICAL_OCCUPANCY)),
        "Give a block's warps equal work, and each block enough of it.",
        .gain = gain_from_less_time(kernel, fullness_of(kernel), loads_of(kernel))};
}
