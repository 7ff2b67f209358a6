/* A GPU kernel's machine code, with the lines that it came from. */
#ifndef NSPY_BASE_INSTRUCTIONS_H
#define NSPY_BASE_INSTRUCTIONS_H

#include <glib.h>
#include <math.h>
#include <string.h>

typedef struct source_line {
    const char *file; /* interned, as the line table has it; NULL if that has none */
    int line;
} source_line;

typedef struct instruction {
    guint offset;
    char *text;         /* as "@P0 BRA `(.L_x_5)" */
    source_line origin; /* where it was written */
    source_line users;  /* the same, unless that is in the toolkit: then the line that called it */
    guint loops;        /* how many loops it is inside */
} instruction;

/* Its text without the predicate. */
static inline const char *instruction_body(const instruction *self)
{
    const char *rest = self->text + (*self->text == '@' ? strcspn(self->text, " ") : 0);
    return rest + strspn(rest, " ");
}

/* A guess at how often it runs, from the loops around it. */
static inline double instruction_runs(const instruction *self) { return pow(16, self->loops); }

/* Adds to `code` the kernel with this demangled name, as an array of instruction, and may add
 * others. `architecture` is the GPU's, as 90. A kernel that is not the user's is left out, and NULL
 * returned; after any other failure, the result says why. */
typedef const char *code_reader(void *context, const char *kernel, int architecture,
                                GHashTable *code);

#endif
