/* Child processes. Each leads its own process group, and dies with nspy. */
#ifndef NSPY_BASE_PROCESS_H
#define NSPY_BASE_PROCESS_H

#include <glib.h>

typedef struct process_options {
    const char *const *argv;
    char **environment;    /* NULL for nspy's own */
    int third_fd;          /* if not 0, becomes the child's descriptor 3 */
    gboolean pipe_stdin;   /* else stdin is /dev/null */
    gboolean merge_output; /* stderr goes down the stdout pipe */
    gboolean outlives;     /* it has a session of its own, and must end by itself */
    const char *directory; /* NULL for nspy's own */
    gboolean drops_stderr;
} process_options;

/* The pipes do not block. A descriptor that is absent or closed is -1. */
typedef struct process {
    GPid pid;
    int in, out, err;
} process;

/* Call from the main thread: the kernel kills a child when the thread that made it ends. */
gboolean process_start(process *self, const process_options *options, GError **error);

gboolean process_has_ended(const process *self);

/* Reads what `*fd` holds now, up to `size` bytes. At end of file, closes it and sets it to -1. */
size_t process_read(int *fd, char *buffer, size_t size);

/* Closes stdin, and waits up to `patience` seconds for the child to end. Then kills what is left of
 * its group, closes the pipes, and returns its wait status. */
int process_finish(process *self, double patience);

typedef void process_reader(void *context, gboolean is_stderr, const char *data, size_t size);

/* Runs a command to its end, and hands its output to `reader` as it comes; a `size` of 0 marks a
 * pause. FALSE if it could not start, or was killed by an interrupt. */
gboolean process_run(const process_options *options, process_reader *reader, void *context,
                     int *wait_status, GError **error);

/* What a command printed, stdout and stderr together; NULL unless it succeeded. */
char *process_output(const char *const *argv);
/* The same for one that was started earlier, or that failed to start. */
char *process_collect(process *self);

/* What follows "SIG" in the name of a signal that ends a process: "SEGV". "NAL" if it has none. */
const char *signal_name(int number);

/* A wait status in words: "exited with status 3", "was killed by SIGKILL". */
char *process_describe_status(int wait_status);

#endif
