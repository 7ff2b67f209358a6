#include "collector/collector.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct kernel_name {
    char *text;
    uint32_t id;
} kernel_name;

/* The latest launch of a kernel since the device was last known to be idle. */
typedef struct pending_launch {
    suspect_record suspect;
    uint32_t correlation;
    bool finished;
} pending_launch;

enum { MAX_PENDING = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *names;
static uint32_t name_count;
/* Correlation ids count up, so owners[id - first_id] belongs to that call. */
static owner *owners;
static uint32_t first_id;
static size_t owner_count, owner_capacity;
static pending_launch pending[MAX_PENDING];
static size_t pending_count;
static uint64_t launched, finished;

void ledger_call(uint32_t correlation, owner caller)
{
    /* Room for calls that other threads have begun and not yet noted. */
    enum { LATE_CALLS = 4096 };
    pthread_mutex_lock(&lock);
    if (!owner_count)
        first_id = correlation > LATE_CALLS ? correlation - LATE_CALLS : 0;
    if (correlation >= first_id) {
        size_t index = correlation - first_id;
        if (index >= owner_capacity) {
            owner_capacity = 2 * (index + 1);
            owners = or_abort(realloc(owners, owner_capacity * sizeof *owners));
        }
        if (index >= owner_count) {
            memset(owners + owner_count, 0, (index + 1 - owner_count) * sizeof *owners);
            owner_count = index + 1;
        }
        /* The runtime's call and the driver's calls inside it share an id. */
        caller.bracket = caller.bracket ? caller.bracket : owners[index].bracket;
        owners[index] = caller;
    }
    pthread_mutex_unlock(&lock);
}

owner ledger_owner(uint32_t correlation)
{
    pthread_mutex_lock(&lock);
    uint32_t index = correlation - first_id;
    owner found = index < owner_count ? owners[index] : (owner){0};
    pthread_mutex_unlock(&lock);
    return found;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const kernel_name *)a)->text, ((const kernel_name *)b)->text);
}

uint32_t ledger_name(const char *kernel)
{
    kernel_name wanted = {(char *)(kernel ? kernel : "(unnamed)"), 0};
    pthread_mutex_lock(&lock);
    kernel_name **found = tfind(&wanted, &names, compare_names);
    if (!found) {
        kernel_name *added = or_abort(malloc(sizeof *added));
        *added = (kernel_name){or_abort(strdup(wanted.text)), name_count++};
        found = or_abort(tsearch(added, &names, compare_names));
        host.send(RECORD_NAME, wanted.text, strlen(wanted.text) + 1, NULL, 0);
    }
    uint32_t id = (*found)->id;
    pthread_mutex_unlock(&lock);
    return id;
}

static void free_name(void *name)
{
    free(((kernel_name *)name)->text);
    free(name);
}

void ledger_forget_names(void)
{
    pthread_mutex_lock(&lock);
    tdestroy(names, free_name);
    names = NULL;
    name_count = 0;
    pthread_mutex_unlock(&lock);
}

static void add_pending(uint32_t correlation, const char *kernel, uint32_t range, bool has_record)
{
    uint32_t name = ledger_name(kernel);
    pthread_mutex_lock(&lock);
    launched += has_record;
    size_t slot = 0;
    while (slot < pending_count && pending[slot].suspect.name != name)
        slot++;
    if (slot == pending_count && pending_count < MAX_PENDING)
        pending_count++;
    if (slot < pending_count)
        pending[slot] = (pending_launch){{name, range}, correlation, false};
    pthread_mutex_unlock(&lock);
}

void ledger_launched(uint32_t correlation, const char *kernel, uint32_t range)
{
    add_pending(correlation, kernel, range, true);
}

void ledger_replaying(const char *kernel, uint32_t range) { add_pending(0, kernel, range, false); }

void ledger_finished(uint32_t correlation)
{
    pthread_mutex_lock(&lock);
    finished++;
    for (size_t i = 0; i < pending_count; i++)
        pending[i].finished |= pending[i].correlation == correlation;
    pthread_mutex_unlock(&lock);
}

void ledger_synchronised(void)
{
    pthread_mutex_lock(&lock);
    pending_count = 0;
    pthread_mutex_unlock(&lock);
}

/* It takes no lock, as the interrupted thread may hold it. */
void ledger_name_suspects(record_sender *send)
{
    for (size_t i = 0; i < pending_count; i++)
        if (!pending[i].finished)
            send(RECORD_SUSPECT, &pending[i].suspect, sizeof pending[i].suspect);
}

static void send_record(uint32_t type, const void *record, size_t size)
{
    host.send(type, record, size, NULL, 0);
}

uint64_t ledger_close(bool faulted)
{
    pthread_mutex_lock(&lock);
    if (faulted)
        ledger_name_suspects(send_record);
    uint64_t missing = launched > finished ? launched - finished : 0;
    launched = finished = 0;
    pending_count = owner_count = 0;
    pthread_mutex_unlock(&lock);
    return missing;
}
