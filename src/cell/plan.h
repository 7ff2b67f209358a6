/* Each cell is one translation unit: the remembered definitions that it reaches by name, in
 * dependency order, and then the cell. A plan is that selection and order. */
#ifndef NSPY_CELL_PLAN_H
#define NSPY_CELL_PLAN_H

#include "cell/lexer.h"
#include "cell/notebook.h"

typedef enum plan_mode {
    PLAN_CELL,
    PLAN_RESTORE, /* an earlier cell's statements, with today's definitions */
    PLAN_PROGRAM, /* a program that did not build alone */
    PLAN_SWEEP,
} plan_mode;

/* What %time and %timeit ask for. Zeroed, the statements are not timed. */
typedef struct stopwatch {
    enum { TIMED_NEVER, TIMED_ONCE, TIMED_IN_LOOPS } kind;
    guint64 loops; /* in each run; 0 to have the runner choose */
    guint runs;
} stopwatch;

typedef struct plan_request {
    plan_mode mode;
    const notebook *notebook; /* with the cell added */
    const cell *cell;
    gboolean all_includes;
    GHashTable *overrides;              /* -D axes: interned name -> value; may be NULL */
    const GPtrArray *axes;              /* the names of a sweep's run-time axes */
    const GPtrArray *axis_declarations; /* a statement for each */
    gboolean copies_statics; /* the unit did not build with them shared, so it has its own */
    stopwatch timing;
} plan_request;

typedef struct plan_node {
    const item *item;
    const entry *entry; /* NULL for an item that is not remembered */
    /* NULL if the cell leads to it by name. Else the node that brought it, which may be itself: one
     * that nothing named, and that came as an operator or a using-directive does. */
    const struct plan_node *unasked;
    gboolean global;      /* a variable that definitions see */
    gboolean local;       /* a variable of an earlier cell that the statements see */
    gboolean has_statics; /* which are shared with other cells; for an #include, its headers' */
    GPtrArray *names;     /* plan_expand() of the item's uses, which come first in it */
    GPtrArray *needs;     /* the nodes that must come before it */
    GPtrArray *follows;   /* and those that should, as an overload follows earlier callers */
    /* The overloads that were added after its first version, and before this one. */
    GPtrArray *new_overloads;
    /* For an operator, a member function or a specialisation that has been edited: the definitions
     * that it now uses, and whose names did not exist when it was first defined. */
    GPtrArray *new_helpers;
    guint visit, low, place;
    gboolean on_stack;
} plan_node;

/* Code that may call an overload or an operator, and which of the two was written first. */
typedef struct plan_side {
    const plan_node *overload, *user;
    gboolean user_is_first;
    gboolean is_expected; /* the overload was there when the user's cell last ran */
} plan_side;

typedef struct plan {
    plan_request request;
    GHashTable *index;
    GHashTable *nodes;        /* item -> plan_node */
    GHashTable *named;        /* every name that the unit uses */
    GPtrArray *reached;       /* of plan_node, in the order to emit them */
    GPtrArray *steps;         /* of item: what runs, in order */
    GHashTable *known;        /* as notebook_known() */
    GPtrArray *included;      /* of cell: the user's headers that the unit includes */
    GHashTable *static_edits; /* a text -> its statics_find() */
    GPtrArray *static_names;  /* of the static variables that are shared */
    gboolean lacks_headers;   /* the notebook has headers of the user's, and the unit needs none */
    GArray *crossed;          /* of plan_side: the pairs whose order could not be kept */
} plan;

plan *plan_new(const plan_request *request);
void plan_free(plan *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(plan, plan_free)

plan_node *plan_node_of(const plan *self, const item *wanted);

/* The #define, #undef or #if group that decides what `name` means inside `user`; or NULL. */
const item *plan_macro(const plan *self, const item *user, const char *name);

/* The same #define, or else one of a header or a flag; or NULL. */
const item *plan_any_macro(const plan *self, const item *user, const char *name);

/* `names` as used by `user`, and the names in the macros among them. For the caller to unref. */
GPtrArray *plan_expand(const plan *self, const item *user, const GPtrArray *names);

/* How often the text of `user` has a name or a symbol. Each of its macros that has it adds one. */
guint plan_count_token(const plan *self, const item *user, const char *wanted);

/* Whether a variable is written out as an ordinary global, not kept by the runner. */
gboolean plan_is_plain_global(const plan *self, const plan_node *node);

/* Whether it is an earlier cell's variable with a lambda, whose text is then built again among the
 * statements, after all definitions. */
gboolean plan_rebuilds(const plan_node *node);

/* Whether an overload or an operator came after the definition that `user` is, which then does not
 * see it, as in one file. */
gboolean plan_is_later(const plan_node *overload, const plan_node *user);

/* Whether a second run of its module would not make the cell's variables as the first did. */
gboolean plan_runs_once(const plan *self);

/* plan_headers.c. Whether an item is the #include of a user's header, or a using-directive for one
 * of their namespaces; and whether what has been reached may need those. */
gboolean plan_goes_with_headers(const plan *self, const item *next);
gboolean plan_needs_headers(const plan *self);

/* plan_statics.c. The first sets each node's has_statics, and the plan's `included`. */
void plan_find_statics(plan *self);
/* The text of an item that has statics, or a variable's value, with them shared. `written` lists
 * the headers that the unit has had written out so far. */
char *plan_share_statics(const plan *self, const item *holder, GPtrArray *written);
/* A number that changes when a static variable declared in `code` can no longer be the same one. */
guint64 plan_version(const plan *self, const char *code);

/* The last name in the parenthesis after the `decltype` at `keyword`, less a template's arguments.
 */
guint decltype_operand(const tokens *all, guint keyword);

/* opaque.c. Keeps an item whose contents are unknown at its place in its cell. */
void plan_keep_opaque_in_place(const plan *self, const cell *written);
/* Puts each definition that did not build after the other cells' such items that may have what it
 * lacks.
 */
void plan_supply_failed_items(const plan *self);
/* Puts each definition after such items that are older than it. */
void plan_follow_older_items(const plan *self);
/* Has older definitions that may use such an item follow it. */
void plan_serve_older_items(const plan *self);
/* Whether `user` may fail because it was sorted before such an item, or before a newer definition
 * of a name that it uses. */
gboolean plan_hides_later_items(const plan *self, const plan_node *user);

/* crossed.c. Whether the text of `user` has what it takes to call the overload or operator. */
gboolean plan_may_call(const plan *self, const item *user, const item *overload);
/* Before the sort, these add pairs to `crossed`: one pair, or each overload with its older callers.
 */
void plan_watch(const plan *self, plan_side side);
void plan_watch_earlier_callers(const plan *self);
/* After it, this leaves only the pairs that were sorted against the order they were written in. */
void plan_keep_only_crossed(const plan *self);

/* order.c. Puts `node` after `wanted` and returns TRUE, unless `wanted` must come after `node`. */
gboolean plan_try_to_follow(plan_node *node, plan_node *wanted);

/* Sorts `reached`, and fills `crossed`. */
void plan_order(plan *self);

/* The translation unit, for the caller to free. */
char *plan_emit(const plan *self);
/* The same as a program that needs no runner. Axes are declared before the statements of `last`. */
char *plan_emit_standalone(const plan *self, const cell *last);
/* Only its definitions, and the variables that they use. */
char *plan_emit_header(const plan *self);

typedef enum plain_reader { READER_NVCC, READER_CLANGD } plain_reader;
/* The same with its declarations as they were typed. It is to be read, and cannot be linked. */
char *plan_emit_plain(const plan *self, plain_reader reader);

#endif
