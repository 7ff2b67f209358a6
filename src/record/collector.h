/* The contract between the runner and the collector that it loads. */
#ifndef NSPY_RECORD_COLLECTOR_H
#define NSPY_RECORD_COLLECTOR_H

#include <stdbool.h>
#include <stddef.h>

#include "record/channel.h"
#include "record/record.h"

/* The kernels that `mark` launches. */
#define MARK_START_KERNEL "nspy_mark_start"
#define MARK_END_KERNEL "nspy_mark_end"

/* What the runner lends. Any thread may call these. */
typedef struct collector_host {
    void (*send)(uint32_t type, const void *head, size_t head_size, const void *tail,
                 size_t tail_size);
    /* The range that owns work launched by the calling thread now. */
    uint32_t (*current_range)(void);
    /* Reports the failure of the call under way, if a cell made it. */
    void (*call_failed)(failure_record *failure, const char *function, const char *kernel);
    /* The range `depth` levels down that holds `range`; RANGE_UNMEASURED if there is none. */
    uint32_t (*range_at)(uint32_t range, uint32_t depth);
    /* Stops or starts the calling thread's clock, around work that is the profiler's own. */
    void (*pause)(bool paused);
    /* Waits for the current context. False if it has faulted. */
    bool (*synchronise)(void);
    /* Fills in the current device, and what the kernel with this driver handle needs. */
    void (*describe)(void *function, count_record *launch);
    /* NULL, or a C++ name for the caller to free. */
    char *(*demangle)(const char *symbol);
    /* The rest is for sweeps. First, see activity_record.part. */
    uint32_t (*current_part)(void);
    /* The cell is about to launch a kernel with these parameters; a graph, if they are NULL. */
    void (*launching)(void *function, void **parameters);
    /* The cell is about to copy to, or set, this memory. */
    void (*writing)(const void *address);
    /* Puts a kernel that does nothing in the stream. False if that failed. */
    bool (*mark)(void *stream, bool is_end);
    /* Runs `count` MARK_START_KERNELs back to back. Returns the ns that CUDA's events give them. */
    double (*time_marks)(int count);
    /* These two are for replays. This one leaves L2 with nothing of the cell's in it. */
    bool (*empty_l2)(void);
    /* NULL if the driver has no function of that name. */
    void *(*driver_function)(const char *name);
} collector_host;

typedef void record_sender(uint32_t type, const void *record, size_t size);

typedef struct collector {
    /* Answers REQUEST_CATALOGUE. It alone works with no driver. */
    void (*catalogue)(const char *device);
    /* Returns NULL, or CUPTI's reason for refusing. Runs need it to have succeeded. A guest
     * shares its process with other tools, and makes do if one of them has CUPTI's callbacks. */
    const char *(*start)(bool is_guest);
    void (*select)(const frame *request);
    /* Returns NULL, or CUPTI's reason for refusing the run's timer. */
    const char *(*begin)(const run_request *request);
    void (*range_closed)(uint32_t range);
    /* Sends all records of the run, and fills in what `done` says of them. */
    void (*end)(done_record *done);
    /* Gives the hardware counters back, for other processes to use. */
    void (*release)(void);
    /* A stream is being captured into a graph, which a synchronisation would spoil. */
    bool (*capturing)(void);
    /* Sends a RECORD_SUSPECT for each kernel that may be running. Safe in a signal handler. */
    void (*name_suspects)(record_sender *send);
    /* Leaves CUPTI to others, until the next start(). */
    void (*stop)(void);
    void (*forget_names)(void);
    /* The host's current_range() or current_part() has changed, for the calling thread. */
    void (*owner_changed)(void);
} collector;

/* The collector's one export. */
typedef const collector *collector_open_function(const collector_host *host);
#define COLLECTOR_OPEN "nspy_collector_open"

#endif
