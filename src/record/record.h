/* What nspy asks of a runner and what the runner reports. Both ends are built together, so a
 * record is a plain struct, followed by NUL-terminated strings where its comment says so. */
#ifndef NSPY_RECORD_RECORD_H
#define NSPY_RECORD_RECORD_H

#include <stdint.h>

enum { RUNNER_CHANNEL_FD = 3 };
/* A socket in the directory open as that descriptor, whose own path may be too long for one. */
#define CHANNEL_SOCKET "/proc/self/fd/%d/channel"

typedef enum record_type {
    /* To the runner. */
    REQUEST_PROBE = 1, /* answered by RECORD_DEVICE for each GPU, then RECORD_PROBED */
    REQUEST_RUN,       /* run_request; answered by reports, then RECORD_DONE */
    REQUEST_SENSORS,   /* a device's UUID; answered by RECORD_SENSORS */
    REQUEST_RELEASE,   /* a sweep has ended: free what it held */
    REQUEST_FORGET,    /* a variable's name */
    REQUEST_CHDIR,     /* a directory */
    REQUEST_SETENV,    /* a name and a value */
    REQUEST_INPUT,     /* a line for stdin; no bytes at all for end of file */
    REQUEST_WARM,      /* warm_request */
    REQUEST_CATALOGUE, /* a GPU's index, or "" for none; answered by RECORD_CATALOGUE */
    REQUEST_SELECT,    /* for the runs that follow: a pattern for kernels, then metrics' names */
    /* From the runner. */
    RECORD_DEVICE,     /* device_record */
    RECORD_PROBED,     /* why there is no GPU, then why there is no collector; each may be "" */
    RECORD_NAME,       /* the mangled name of the next kernel or call id, counting from 0 */
    RECORD_ACTIVITIES, /* any number of activity_record */
    RECORD_RANGE,      /* range_record, name; ids count from 0 in each run */
    RECORD_RANGE_END,  /* range_end_record */
    RECORD_BOUND,      /* bound_record, mangled type */
    RECORD_FAILURE,    /* failure_record, API function, mangled kernel, error name, error text */
    RECORD_LIMITS,     /* limits_record */
    RECORD_SUSPECT,    /* suspect_record */
    RECORD_STOP,       /* stop_record, message, detail */
    RECORD_DISPLAY,    /* MIME type, then the bytes */
    RECORD_PLOT,       /* any number of x and y, as doubles */
    RECORD_IMAGE,      /* image_record, then a byte or a float for each channel of each pixel */
    RECORD_RESULT,     /* the text of the cell's last expression */
    RECORD_INPUT,      /* the cell waits for REQUEST_INPUT */
    RECORD_INFO,       /* info_record, column name, text */
    RECORD_CHECK,      /* check_record */
    RECORD_SENSORS,    /* sensors_record */
    RECORD_DONE,       /* done_record, then the name and the text of its CUDA error */
    RECORD_CATALOGUE,  /* why there is none (or ""), the chip, and the metrics: see metrics.h */
    RECORD_CALLS,      /* any number of call_record */
    RECORD_METRICS,    /* the names of the values in the counts that follow */
    RECORD_COUNT,      /* count_record, then a double for each metric */
    RECORD_SAMPLES,    /* samples_record, file, stall reason, the instruction's offset as text */
    RECORD_REFUSAL,    /* refusal_record, CUPTI's name for the error, the call that gave it */
    RECORD_EXITED,     /* a program's status, as an int: none of its code is left to run */
    RECORD_CURRENT,    /* the index of the GPU that the next run starts on, as a uint32_t */
    RECORD_NOTE,       /* note_record */
    RECORD_POINTER,   /* under RUN_NAME_POINTERS: an address, as a uint64_t, and its variable's name
                       */
    REQUEST_DISTRUST, /* the name of a variable that may be damaged, and so must not be destroyed */
    /* Either way, with a runner that is Python: JSON text, whose last part is a RECORD_MESSAGE. */
    RECORD_MESSAGE_PART,
    RECORD_MESSAGE,
    RECORD_EXCESS, /* from the runner: excess_record, file */
} record_type;

typedef enum run_kind { RUN_CELL, RUN_PROGRAM, RUN_SWEEP } run_kind;

enum run_flags {
    RUN_HAS_GPU = 1 << 0,
    RUN_MAY_JUMP = 1 << 1,       /* the code starts no threads, so an interrupt may leave it */
    RUN_SERIAL_TIMER = 1 << 2,   /* CUPTI's serialising timer, in place of the concurrent one */
    RUN_COLD = 1 << 3,           /* flush L2 before each outermost range */
    RUN_WHOLE_BODY = 1 << 4,     /* the body has shown no range, and is measured as one */
    RUN_NEW_POINT = 1 << 5,      /* NSPY_SETUP runs */
    RUN_FIRST = 1 << 6,          /* a point's first run, in which its random inputs are watched */
    RUN_KEEP_REFERENCE = 1 << 7, /* this point is the baseline of `reference_key` */
    RUN_USE_REFERENCE = 1 << 8,  /* compare outputs with those kept under `reference_key` */
    RUN_TRACE = 1 << 9,          /* report ranges, API calls and page migration, with their times */
    RUN_COUNT_KERNELS = 1 << 10, /* replay launches for the selected metrics */
    RUN_COUNT_RANGES = 1 << 11,  /* one pass of those metrics over the ranges at `depth` */
    RUN_COUNT_MORE = 1 << 12,    /* the next run counts too, so the counters stay reserved */
    RUN_SAMPLE = 1 << 13,        /* sample the launches' program counters */
    RUN_CALIBRATE = 1 << 14,     /* afterwards, send NOTE_LAUNCH_EXCESS */
    RUN_NAME_POINTERS = 1 << 15, /* report where the notebook's pointers point as the run ends */
    RUN_UNTRACED = 1 << 16,      /* CUPTI is off for this run */
};

/* Followed by the module's path, the baseline range (or ""), and argv or the axes' values. With no
 * path, the body is Python's, and the axes' values are one JSON object. */
typedef struct run_request {
    uint32_t module, kind, flags;
    int32_t device;
    uint32_t launches; /* how many of one kernel and shape are counted or sampled; 0 for all */
    uint32_t depth;    /* 1 for the outermost ranges; 0 for the whole body */
    uint64_t seed;
    int64_t run_index, reference_key;
    int64_t oldest_key; /* outputs kept under a lower key are no longer needed */
    double tol;         /* 0 for the types' default */
    double rtol, atol;  /* NaN if not given */
    double timeout_s;   /* 0 for none */
} run_request;

typedef struct warm_request {
    uint32_t makes_context;
    uint32_t patience_ms; /* the runner exits if no request follows in this time; 0 for no limit */
} warm_request;

typedef struct device_record {
    char name[256], uuid[48];
    uint64_t memory_bytes;
    int32_t driver_version, major, minor, sm_count, l2_bytes;
    int32_t clock_khz, memory_clock_khz, memory_bus_bits;
    int32_t threads_per_block, block_limit[3], grid_limit[3];
    int32_t shared_per_block, shared_opt_in, shared_reserved, registers_per_block;
    int32_t threads_per_sm, blocks_per_sm, shared_per_sm, registers_per_sm;
    int32_t compute_mode; /* not 0 if only one process may use it */
} device_record;

/* Range 0 is the whole run. Work under RANGE_UNMEASURED is nspy's own, and is never reported. */
#define RANGE_UNMEASURED UINT32_MAX

typedef struct launch_shape {
    uint32_t grid[3], block[3], shared_bytes;
} launch_shape;

typedef enum activity_kind {
    ACTIVITY_KERNEL,
    ACTIVITY_COPY,
    ACTIVITY_MEMSET,
    ACTIVITY_MIGRATION, /* of managed pages */
    /* In sweeps, these two are the time between marks that the collector puts in the stream. */
    ACTIVITY_PREFETCH,
    ACTIVITY_DEVICE_LAUNCH
} activity_kind;

typedef enum direction {
    TO_DEVICE,
    TO_HOST,
    WITHIN_DEVICE,
    WITHIN_HOST,
    BETWEEN_DEVICES,
    DIRECTION_MASK = 7,
    FROM_PAGEABLE = 8 /* added to one of those: the host's memory is not pinned */
} direction;

/* All times are on CLOCK_MONOTONIC. `name` is a kernel's id, or a transfer's direction. */
typedef struct activity_record {
    uint64_t start_ns, end_ns, bytes;
    uint64_t launched_ns; /* under RUN_TRACE: when its call began */
    uint32_t kind, name, range, device, stream, registers;
    launch_shape shape;
    uint32_t part; /* in a sweep, how often nspy's own work has interrupted a range so far */
} activity_record;

typedef struct call_record {
    uint64_t start_ns, end_ns;
    uint32_t name, thread;
} call_record;

typedef struct range_record {
    uint32_t parent;
} range_record;

typedef struct range_end_record {
    uint32_t range, thread;
    uint64_t start_ns, end_ns;
    uint64_t host_ns;    /* between those, less nspy's own work */
    double bytes, flops; /* NaN when not declared */
} range_end_record;

/* A launch, or under RUN_COUNT_RANGES a stretch of a range. One passed over has no values. */
typedef struct count_record {
    uint32_t name, range, device, registers, static_shared, local_bytes;
    launch_shape shape; /* its shared memory is static and dynamic together */
} count_record;

/* A launch's samples at one instruction for one reason. With no file, the line is unknown. */
typedef struct samples_record {
    uint32_t name, line, samples;
} samples_record;

/* What an instruction took in one launch, beyond the least that its addresses need. Each launch's
 * records follow one that only has `name` and `begins_launch`. */
typedef struct excess_record {
    uint32_t name, begins_launch, line, offset;
    uint64_t sectors, wavefronts;
} excess_record;

typedef enum facility {
    FACILITY_COUNTERS,
    FACILITY_SAMPLING,
    FACILITY_MIGRATION,
    FACILITY_EXCESS,
    FACILITY_COUNT
} facility;

typedef struct refusal_record {
    uint32_t facility;
} refusal_record;

/* The stack frames that lie in cells, innermost first. */
typedef struct trace {
    uint32_t count;
    struct {
        uint32_t module, offset;
    } frames[24];
} trace;

typedef struct bound_record {
    uint32_t index;
    uint64_t size;
} bound_record;

/* A CUDA call that failed. Repeats from one place are sent once. */
typedef struct failure_record {
    int32_t error;
    uint32_t is_launch, has_shape, range, device;
    uint64_t function, bytes; /* the kernel's handle; the size of a refused allocation */
    launch_shape shape;
    trace where;
} failure_record;

/* What a kernel whose launch failed needs and allows. */
typedef struct limits_record {
    uint64_t function;
    int32_t registers, static_shared, max_threads, max_dynamic_shared;
} limits_record;

/* A launch that may not have finished when the device faulted, or the run was interrupted. */
typedef struct suspect_record {
    uint32_t name, range;
} suspect_record;

typedef enum stop_cause {
    STOP_NONE,
    STOP_SIGNAL,    /* code is the signal; the runner is gone */
    STOP_EXIT,      /* code is the status */
    STOP_EXCEPTION, /* message is what(), detail the type */
    STOP_INTERRUPT,
    STOP_NO_GPU, /* message is the call that needed one */
    STOP_FAIL,   /* nspy_fail */
    STOP_SKIP,   /* nspy_skip */
    STOP_USAGE,
    STOP_CUDA,
    STOP_LOAD,
} stop_cause;

/* Why the cell's code did not succeed. The first one of a run counts. */
typedef struct stop_record {
    uint32_t cause, range;
    int32_t code, line; /* line is the cell's statement under way, or 0 */
    uint32_t stack_overflow;
    uint64_t address;
    trace where;
} stop_record;

typedef struct image_record {
    uint32_t width, height, channels, is_bytes;
} image_record;

typedef struct info_record {
    uint32_t range, is_text, in_setup;
    double number;
} info_record;

/* Which of nspy.h's arrays is meant. */
typedef struct array_tag {
    uint64_t count;
    uint32_t statement, line; /* the lines of the running cell that made it; 0 if another did */
    uint32_t ordinal;         /* among the arrays that the line made one after another */
    char name[60];            /* of a notebook variable that points to it, or "" */
} array_tag;

typedef enum check_verdict {
    CHECK_OK,
    CHECK_ALONE, /* every value was written, but there was nothing to compare them with */
    CHECK_DIFFERS,
    CHECK_UNWRITTEN,
    CHECK_LENGTH,  /* got and expected are the two lengths */
    CHECK_OVERRUN, /* of `array`; got is the nearest index that was written outside it */
} check_verdict;

enum check_flags {
    CHECK_EXPECTED = 1 << 0,     /* the reference was given to nspy_expect */
    CHECK_NEAR = 1 << 1,         /* it failed by little enough for rounding to be the cause */
    CHECK_READ_POISON = 1 << 2,  /* the first bad value may have been computed from the poison */
    CHECK_CONSTANT = 1 << 3,     /* the reference has one value throughout: `constant` */
    CHECK_ZERO_PASSES = 1 << 4,  /* under --rtol or --atol, zero would pass for most elements */
    CHECK_RAN_FIRST = 1 << 5,    /* no later than its reference, whose inputs it could change */
    CHECK_UNREPEATABLE = 1 << 6, /* the baseline point's output changes from run to run */
    CHECK_MANY_ZEROED = 1 << 7,  /* it has zero for over a quarter of the values that are not */
};

typedef struct check_record {
    uint32_t range, verdict, flags;
    uint64_t first_bad, bad_count, count; /* the counts are of scalars, also in a vector type */
    double got, expected, tolerance;      /* at first_bad */
    double max_error, constant;
    double needed_tol, needed_rtol; /* with either of these, it would have passed */
    double checksum;                /* of the reference, to tell whether that has changed */
    array_tag array;
} check_record;

/* What a run of a sweep was seen to do. */
typedef enum note_kind {
    NOTE_SETUP,            /* it reached NSPY_SETUP */
    NOTE_INPUT_CHANGED,    /* `range` changed the random `array`, which `later_range` then got */
    NOTE_DEPENDENT_LAUNCH, /* a kernel was allowed to start before the one ahead of it ends */
    NOTE_LATE_THREAD,      /* another thread launched work after `range` had ended */
    NOTE_UNCOUNTED,        /* `range` has a prefetch or a device launch that could not be timed */
    NOTE_LAUNCH_EXCESS,    /* `amount`: the ns that the serial timer adds to each launch of many */
    NOTE_TIMEOUT,          /* it ran out of time in `range`, and is being ended */
    NOTE_NO_CALLBACKS,     /* another tool has CUPTI's callbacks, so the calls were not watched */
    NOTE_OWN_TIMER,        /* `range` timed GPU work with events, as an autotuner does */
    NOTE_CUPTI_REPLAY,     /* CUPTI replayed a kernel itself, with no flush of L2 between passes */
    NOTE_NOT_RESTORED,     /* a replay's changes to memory could not be undone */
    NOTE_SET_ASIDE,        /* a cold run had much of L2, `amount` bytes, set aside to persist */
} note_kind;

typedef struct note_record {
    uint32_t kind, range, later_range;
    double amount;
    array_tag array;
} note_record;

enum throttle_reasons { THROTTLE_POWER = 1, THROTTLE_THERMAL = 2, THROTTLE_HARDWARE = 4 };

/* Unknown readings are negative. */
typedef struct sensors_record {
    int32_t temperature_c, slowdown_c, sm_mhz, memory_mhz, throttle;
} sensors_record;

typedef struct done_record {
    int32_t cuda_error; /* from the closing synchronisation: the context is lost */
    uint32_t is_last;   /* the runner is about to exit */
    uint32_t launched_graph, used_device;
    uint32_t needs_pass;   /* under RUN_COUNT_RANGES: the same run must be made again */
    uint32_t passed_over;  /* launches that were selected, but past the limits on those sampled */
    uint32_t lost_samples; /* the sampler's buffer overflowed */
    uint32_t profiled;     /* the collector was running */
    uint64_t lost_records; /* launches seen that gave no complete record */
    int64_t leaked_bytes;  /* device memory allocated and not freed, outside NSPY_SETUP */
} done_record;

#endif
