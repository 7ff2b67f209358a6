#include "collector/perfworks.h"

#include <cupti.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

void *perfworks_open(const char *name)
{
    Dl_info cupti;
    char path[PATH_MAX];
    const char *slash = dladdr(cuptiGetVersion, &cupti) ? strrchr(cupti.dli_fname, '/') : NULL;
    if (!slash)
        return NULL;
    snprintf(path, sizeof path, "%.*s/%s", (int)(slash - cupti.dli_fname), cupti.dli_fname, name);
    return dlopen(path, RTLD_LAZY);
}

/* If they are not there, CUPTI searches as it always does. */
static void load(void)
{
    perfworks_open("libnvperf_host.so");
    perfworks_open("libnvperf_target.so");
}

void perfworks_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
}
