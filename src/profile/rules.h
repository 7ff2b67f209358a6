/* The rules behind the findings; docs/profile.md lists their thresholds. A metric that is unknown
 * fails every comparison, so a rule that lacks one says nothing. */
#ifndef NSPY_PROFILE_RULES_H
#define NSPY_PROFILE_RULES_H

#include "profile/kernel_code.h"
#include "profile/loads.h"

/* A fault that would gain less is not reported. */
#define LEAST_GAIN 1.05

typedef struct finding {
    char *evidence; /* NULL if the kernel does not have the fault */
    const char *advice;
    double gain;
    /* A pattern for the instructions at fault. NULL if the launch or the whole kernel is. */
    const char *opcodes;
    gboolean is_excess; /* those instructions take more sectors or wavefronts than they need */
} finding;

/* Frees the other one. */
static inline finding larger_gain(finding first, finding second)
{
    g_free(first.gain >= second.gain ? second.evidence : first.evidence);
    return first.gain >= second.gain ? first : second;
}

typedef finding rule(const counted *kernel);
/* One that also reads the kernel's machine code. `code` may be NULL. */
typedef finding code_rule(const counted *kernel, kernel_code *code);

/* memory_rules.c */
rule find_uncoalesced, find_bank_conflicts, find_atomics, find_rereads;
rule find_hot_spot, find_remote_memory, find_compression;
code_rule find_spills;
/* launch_rules.c */
rule find_small_grid, find_low_occupancy, find_tail, find_partial_warps, find_imbalance;
/* instruction_rules.c */
rule find_divergence, find_double_precision, find_special_functions, find_stalls;
code_rule find_unfused;

#endif
