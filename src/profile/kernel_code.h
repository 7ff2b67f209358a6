/* Ties findings and samples to the user's lines, through the kernels' machine code. That is read
 * only once something needs it. */
#ifndef NSPY_PROFILE_KERNEL_CODE_H
#define NSPY_PROFILE_KERNEL_CODE_H

#include "analyze/counters.h"
#include "profile/profile.h"

typedef struct kernel_code kernel_code;

/* Both are lent. `sampled` is the run for --lines, or NULL. */
kernel_code *kernel_code_new(const profile_body *body, const outcome *sampled);
void kernel_code_free(kernel_code *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(kernel_code, kernel_code_free)

/* Why some of the user's code could not be read; NULL if it all could. */
const char *kernel_code_problem(const kernel_code *self);

/* The kernel's array of instruction; NULL if it is not the user's, or could not be read. */
const GArray *kernel_code_of(kernel_code *self, const counted *kernel);

/* The instruction that was sampled; NULL if it is not known. */
const instruction *kernel_code_sampled(kernel_code *self, const samples_outcome *sample);

/* Whether the kernel uses local memory only to hand printf its arguments. */
gboolean kernel_code_only_prints(kernel_code *self, const counted *kernel);

/* Sets the last row's Cell, Line and Source to the likeliest line with an instruction that matches
 * `opcodes`, and OtherLines to the rest. With none, or for NULL, it is the kernel's first line.
 * With `is_excess`, the likeliest is the one that wastes most, if that was counted. */
void kernel_code_place(kernel_code *self, const counted *kernel, const char *opcodes,
                       gboolean is_excess, table *out);

/* Sets the last row's Cell, Line and Source, unless the line is unknown. */
void kernel_code_set_line(const kernel_code *self, source_line place, table *out);

#endif
