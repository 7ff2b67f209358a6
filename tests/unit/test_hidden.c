/* Which range owns the kernels of a conditional graph node. A counter stands in for the GPU. */
#include "unit.h"

#include "collector/collector.h"

enum { LAUNCH_NS = 10, GRAPH_NS = 300 };

static uint64_t now, busy_until;

static void pause_clock(bool paused) { (void)paused; }

static bool synchronise(void)
{
    now = MAX(now, busy_until);
    return true;
}

collector_host host = {.pause = pause_clock, .synchronise = synchronise};
run_request run = {.kind = RUN_SWEEP};

void *or_abort(void *allocation)
{
    assert_non_null(allocation);
    return allocation;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    *timestamp = now;
    return CUPTI_SUCCESS;
}

/* Returns when the graph starts, which is later than the host's next call. */
static uint64_t launch_graph(uint32_t range)
{
    hidden_graph_launching((owner){.range = range});
    now += LAUNCH_NS;
    uint64_t start = MAX(now + LAUNCH_NS, busy_until);
    busy_until = start + GRAPH_NS;
    return start;
}

TEST(ordinary_graphs_are_not_waited_for)
{
    launch_graph(1);
    launch_graph(2);
    assert_int_equal(now, 2 * LAUNCH_NS);
    synchronise();
    hidden_flush(0);
}

TEST(each_range_owns_its_graph_before_any_record_has_come)
{
    static const char cubin[] = "ELF cudaGraphSetConditional";
    hidden_module_loaded(&(CUpti_ModuleResourceData){1, sizeof cubin, cubin});
    uint64_t first = launch_graph(1), second = launch_graph(2);
    assert_int_equal(hidden_owner(first).range, 1);
    assert_int_equal(hidden_owner(first + GRAPH_NS - 1).range, 1);
    assert_int_equal(hidden_owner(second).range, 2);
}

RUN_TESTS("hidden", CASE(ordinary_graphs_are_not_waited_for),
          CASE(each_range_owns_its_graph_before_any_record_has_come))
