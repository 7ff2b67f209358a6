/* The inside of a session. Only the files of this folder see it. */
#ifndef NSPY_SESSION_STATE_H
#define NSPY_SESSION_STATE_H

#include "compile/disassembly.h"
#include "session/code.h"
#include "session/history.h"

struct session {
    session *parent; /* of a fork, which borrows the next three and the last from it */
    machine *machine;
    settings *settings;
    result_store *results;
    notebook *notebook;
    GPtrArray *cells; /* those that the notebook points into */
    GPtrArray *journal;
    history history;
    guint executions;      /* counts the cells that have begun */
    GPtrArray *edited_out; /* the names that an edit has taken out of the cell under way */
    runner *runner;        /* holds the variables; NULL until needed */
    gboolean runs_python;  /* so the runner is, or will be, a Python interpreter */
    json_t *used_modules;  /* in a profile of Python: the commands that built what it has called */
    GArray *loaded;        /* of guint: the builds that it has been given */
    runner *spare;         /* started ahead for the next program cell; NULL if there is none */
    double spare_until;
    gboolean spare_profiles;    /* the setting that it was started with */
    GHashTable *shown_warnings; /* so that a remembered definition warns only once */
    /* What has happened in a fork. */
    GHashTable *replayed; /* the set of its parent's past_runs that it has repeated */
    GHashTable *labels;   /* the label in a module's line tables -> its cell's */
    GHashTable *pointers; /* an address -> the name of the variable that held it */
};

struct runnable {
    const job *task;
    const char *source;
    code_kind kind;
    stopwatch timing;
    guint runs;
    unit own;          /* a cell, or a program with the notebook's definitions */
    unit alone;        /* a program as it is */
    const unit *built; /* the one of those that runs; NULL if there is nothing to run */
    disassembly machine_code;
    /* For a program. */
    notebook *draft;
    runner *worker;
    gboolean is_program, used_gpu;
    double seconds;
};

/* code.c: makes `draft` the notebook, taking it and `added`. Tells the user and the runner which
 * variables that costs. */
void commit_cell(const job *task, notebook *draft, cell *added, const notebook_changes *changes);
/* Call before a unit first runs. Says which of the things that it uses were lost, or are stale. In
 * a fork, it runs the earlier cells that the unit needs. */
gboolean before_first_run(const job *task, const unit *built, GError **error);
/* The strings of a request to run a cell or a program: no baseline, then argv. They are lent. */
GPtrArray *argument_strings(const job *task);
/* Runs an earlier cell's statements again, to make the variables that it lost. */
gboolean restore_cell(const job *task, const cell *earlier, GError **error);

/* notices.c: tells the runner and the user of changes to the notebook. `cause` made them. */
void announce_changes(const job *task, const char *cause, const notebook_changes *changes);
/* Says where the unit does not mean what one file would. */
void unit_show_limits(const job *task, const unit *built);
/* Says if a function that the cell has added to the notebook may have been meant to replace one. */
void note_overloads(const job *task, const cell *added);
/* Adds to the error of a cell that stopped early, and left its runner alive, what that has cost. */
void explain_kept_variables(const job *task, const unit *built, const outcome *run, GError **error);

/* replay.c: leaves a new fork the variables that running earlier cells again would give it. */
void replay_take_variables(session *fork, const char *why);
/* In a fork, runs the earlier cells that the unit needs. */
gboolean replay_before(const job *task, const unit *built, GError **error);

/* library.c: builds a module as Python's command did. */
gboolean python_build_again(const job *task, const json_t *command, unit *built);

/* program.c. Takes `program`, the cell with main(); with NULL, the source is built as it is. */
gboolean program_build(runnable *self, cell *program, GError **error);
gboolean program_run(runnable *self, const run_order *order, outcome **run, GError **error);
void program_finish(runnable *self);

/* runs.c. `*worker` is the notebook's runner or a program's own. If the outcome says that the
 * runner has ended, `*worker` is NULL. `strings` follow the module's path in the request. */
outcome *run_module(const job *task, runner **worker, const unit *built, run_order order,
                    const char *const *strings);
/* The same, but not entered in the history. */
outcome *run_in_runner(const job *task, runner **worker, const unit *built, run_order order,
                       const char *const *strings);

/* faults.c: FALSE, with the error that explains it, if the run failed. Sets `*range`, unless that
 * is NULL, to the range at fault. Failed calls that spoil nothing are shown as warnings. */
gboolean explain_outcome(const job *task, const unit *built, const outcome *run, run_kind kind,
                         guint32 *range, GError **error);
/* After a run that ends the notebook's runner: session_lose_runner(), with the reason. */
char *lose_runner_to(const job *task, const outcome *run);

/* sweep_text.c: warns of axes that do not reach the code, and of empty ranges. */
void sweep_text_warn(const job *task, const plan *whole, const GPtrArray *axes);
/* Fills in the names of the arrays that the run's checks and notes speak of. */
void sweep_text_name_arrays(const cell *body, outcome *run);

#endif
