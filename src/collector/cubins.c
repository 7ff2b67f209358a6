/* The machine code of loaded modules, for finding an instruction's line. */
#include "collector/collector.h"

#include <cupti_pcsampling.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CUBINS = 64 };

typedef struct cubin {
    void *data;
    size_t size;
    uint64_t crc; /* 0 until it is needed */
} cubin;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cubin cubins[MOST_CUBINS];
static size_t cubins_seen;

/* CUPTI shows a module's code only as it is loaded. The latest with line tables are kept. */
void cubins_keep(const CUpti_ModuleResourceData *module)
{
    static const char mark[] = ".debug_line";
    if (!module || !module->pCubin || !memmem(module->pCubin, module->cubinSize, mark, sizeof mark))
        return;
    pthread_mutex_lock(&lock);
    cubin *slot = &cubins[cubins_seen++ % MOST_CUBINS];
    free(slot->data);
    *slot = (cubin){or_abort(malloc(module->cubinSize)), .size = module->cubinSize};
    memcpy(slot->data, module->pCubin, slot->size);
    pthread_mutex_unlock(&lock);
}

static const cubin *find_cubin(uint32_t crc)
{
    for (cubin *next = cubins; next < cubins + MOST_CUBINS && next->data; next++) {
        CUpti_GetCubinCrcParams sum = {CUpti_GetCubinCrcParamsSize, next->size, next->data, 0};
        if (!next->crc && !cuptiGetCubinCrc(&sum))
            next->crc = sum.cubinCrc;
        if ((uint32_t)next->crc == crc)
            return next;
    }
    return NULL;
}

char *cubins_line(uint32_t crc, const char *function, uint64_t offset, uint32_t *line)
{
    pthread_mutex_lock(&lock);
    const cubin *code = find_cubin(crc);
    CUpti_GetSassToSourceCorrelationParams source = {CUpti_GetSassToSourceCorrelationParamsSize,
                                                     code ? code->data : NULL, function,
                                                     code ? code->size : 0, .pcOffset = offset};
    bool is_known =
        code && function && !cuptiGetSassToSourceCorrelation(&source) && source.fileName;
    pthread_mutex_unlock(&lock);
    bool has_folder = is_known && *source.fileName != '/' && source.dirName && *source.dirName;
    char *file = NULL;
    if (asprintf(&file, "%s%s%s", has_folder ? source.dirName : "", has_folder ? "/" : "",
                 is_known ? source.fileName : "") < 0)
        abort();
    *line = is_known ? source.lineNumber : 0;
    free(source.fileName);
    free(source.dirName);
    return file;
}
