/* Reads the machine code of a built module's kernels, with nvdisasm. */
#ifndef NSPY_COMPILE_DISASSEMBLY_H
#define NSPY_COMPILE_DISASSEMBLY_H

#include "base/instructions.h"
#include "base/process.h"
#include "compile/build.h"

/* A run of nvdisasm that may be under way. It starts as zeros. */
typedef struct disassembly {
    process reader;
    GBytes *cubin;
    char *path;
} disassembly;

/* Starts on the kernels of `made` ahead of need, so that nvdisasm works while they run. */
void disassembly_begin(disassembly *self, const compiler *owner, const build *made,
                       int architecture);
void disassembly_clear(disassembly *self);

/* As a code_reader does, for the kernels of `made`. With `is_alone`, it adds no other kernel. It
 * leaves `self` clear if it reads any. */
const char *disassemble(disassembly *self, const compiler *owner, const build *made,
                        const char *kernel, int architecture, gboolean is_alone, GHashTable *code);

#endif
