/* The rules behind the findings; docs/profile.md lists their thresholds. A metric that is unknown
 * fails every comparison, so a rule that lacks one says nothing. */
#ifndef NSPY_PROFILE_RULES_H
#define NSPY_PROFILE_RULES_H

#include "profile/loads.h"

typedef struct finding {
    char *evidence; /* NULL if the kernel does not have the fault */
    const char *advice;
    double gain;
    /* A pattern for the instructions at fault. NULL if the launch or the whole kernel is. */
    const char *opcodes;
    gboolean is_excess; /* those instructions take more sectors or wavefronts than they need */
} finding;

typedef finding rule(const counted *kernel);

/* memory_rules.c */
rule find_uncoalesced, find_bank_conflicts, find_spills, find_atomics, find_rereads;
rule find_hot_spot, find_remote_memory;
/* launch_rules.c */
rule find_small_grid, find_low_occupancy, find_tail, find_partial_warps, find_imbalance;
/* instruction_rules.c */
rule find_divergence, find_double_precision, find_special_functions, find_stalls;

#endif
