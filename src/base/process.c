#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/interrupt.h"

typedef struct child_setup {
    const process_options *options;
    pid_t parent;
} child_setup;

static void set_up_child(void *data)
{
    const child_setup *setup = data;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    if (setup->options->merge_output)
        dup2(STDOUT_FILENO, STDERR_FILENO);
    if (setup->options->outlives) {
        setsid();
        return;
    }
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != setup->parent)
        _exit(1);
}

gboolean process_start(process *self, const process_options *options, GError **error)
{
    child_setup setup = {options, getpid()};
    const int third = 3;
    *self = (process){0, -1, -1, -1};
    if (!g_spawn_async_with_pipes_and_fds(
            options->directory, options->argv, (const char *const *)options->environment,
            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH | G_SPAWN_CLOEXEC_PIPES |
                (options->drops_stderr ? G_SPAWN_STDERR_TO_DEV_NULL : 0),
            set_up_child, &setup, -1, -1, -1, &options->third_fd, &third, options->third_fd != 0,
            &self->pid, options->pipe_stdin ? &self->in : NULL, &self->out,
            options->merge_output || options->drops_stderr ? NULL : &self->err, error))
        return FALSE;
    fcntl(self->out, F_SETFL, O_NONBLOCK);
    if (self->err >= 0)
        fcntl(self->err, F_SETFL, O_NONBLOCK);
    return TRUE;
}

gboolean process_has_ended(const process *self)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)self->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

static void close_pipe(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

size_t process_read(int *fd, char *buffer, size_t size)
{
    ssize_t got = *fd < 0 ? 0 : read(*fd, buffer, size);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        close_pipe(fd);
    return got > 0 ? (size_t)got : 0;
}

static int reap(process *self)
{
    int status = 0;
    while (waitpid(self->pid, &status, 0) < 0 && errno == EINTR) {
    }
    close_pipe(&self->out);
    close_pipe(&self->err);
    self->pid = 0;
    return status;
}

int process_finish(process *self, double patience)
{
    if (!self->pid)
        return 0;
    close_pipe(&self->in);
    for (double end = seconds_now() + patience; seconds_now() < end && !process_has_ended(self);)
        g_usleep(500);
    kill(-self->pid, SIGKILL);
    return reap(self);
}

static gboolean forward(int *fd, gboolean is_stderr, process_reader *reader, void *context)
{
    char buffer[1 << 16];
    size_t size = process_read(fd, buffer, sizeof buffer);
    reader(context, is_stderr, buffer, size);
    return size > 0;
}

static gboolean follow(process *child, process_reader *reader, void *context, int *wait_status,
                       GError **error)
{
    /* Not until end of file: a program left in the background may hold the pipes open. */
    for (gboolean ended = FALSE; !ended;) {
        struct pollfd waits[] = {
            {child->out, POLLIN, 0}, {child->err, POLLIN, 0}, {interrupt_fd(), POLLIN, 0}};
        poll(waits, G_N_ELEMENTS(waits), child->out < 0 && child->err < 0 ? 1 : 25);
        if (!interrupt_check(error)) {
            process_finish(child, 0);
            return FALSE;
        }
        ended = process_has_ended(child);
        forward(&child->out, FALSE, reader, context);
        forward(&child->err, TRUE, reader, context);
    }
    *wait_status = process_finish(child, 0);
    return TRUE;
}

gboolean process_run(const process_options *options, process_reader *reader, void *context,
                     int *wait_status, GError **error)
{
    process child;
    return process_start(&child, options, error) &&
           follow(&child, reader, context, wait_status, error);
}

static void collect(void *text, gboolean is_stderr, const char *data, size_t size)
{
    (void)is_stderr;
    g_string_append_len(text, data, (gssize)size);
}

char *process_collect(process *self)
{
    GString *text = g_string_new(NULL);
    int status = 0;
    gboolean ran = self->pid && follow(self, collect, text, &status, NULL);
    return g_string_free(text, !ran || status);
}

char *process_output(const char *const *argv)
{
    process child;
    process_start(&child, &(process_options){.argv = argv, .merge_output = TRUE}, NULL);
    return process_collect(&child);
}

const char *signal_name(int number)
{
#define NAME(name) [SIG##name] = #name
    /* sigabbrev_np() needs glibc 2.32. */
    static const char *const names[NSIG] = {
        NAME(HUP),    NAME(INT),  NAME(QUIT), NAME(ILL),    NAME(TRAP), NAME(ABRT),
        NAME(BUS),    NAME(FPE),  NAME(KILL), NAME(USR1),   NAME(SEGV), NAME(USR2),
        NAME(PIPE),   NAME(ALRM), NAME(TERM), NAME(STKFLT), NAME(XCPU), NAME(XFSZ),
        NAME(VTALRM), NAME(PROF), NAME(POLL), NAME(PWR),    NAME(SYS)};
    return number > 0 && number < NSIG && names[number] ? names[number] : "NAL";
}

char *process_describe_status(int wait_status)
{
    if (WIFEXITED(wait_status))
        return g_strdup_printf("exited with status %d", WEXITSTATUS(wait_status));
    return g_strdup_printf("was killed by SIG%s", signal_name(WTERMSIG(wait_status)));
}
