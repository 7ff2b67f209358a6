/* Which multiplies in a kernel's machine code could be fused with an add. Counters cannot tell:
 * a kernel that keeps a sum and a product has as many of each, and nothing to fuse. */
#ifndef NSPY_PROFILE_FUSIBLE_H
#define NSPY_PROFILE_FUSIBLE_H

#include "base/instructions.h"

/* The share of the multiplies run whose result is read by one add and by nothing else. `code` is an
 * array of instruction, and `multiply` and `add` are opcodes, as "FMUL" and "FADD". */
double fusible_share(const GArray *code, const char *multiply, const char *add);

#endif
