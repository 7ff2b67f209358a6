/* The traffic on each link of the memory hierarchy. */
#ifndef NSPY_PROFILE_HIERARCHY_H
#define NSPY_PROFILE_HIERARCHY_H

#include "analyze/counters.h"

void add_hierarchy_metrics(const catalogue *known, GPtrArray *names);
/* `memory`: a row for each kernel and each link between its threads, the caches and DRAM. The
 * kernel with the longest total is first. */
table *hierarchy_table(const GArray *kernels);
/* NULL if every kernel moves so much that what L2 held beforehand does not matter. */
const char *dram_caveat(const outcome *run, const GArray *kernels);

#endif
