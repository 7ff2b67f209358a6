/* A cell, and the top-level items that it is made of. All names are interned strings. */
#ifndef NSPY_CELL_ITEM_H
#define NSPY_CELL_ITEM_H

#include <glib.h>

/* The start of the name of the macro that is defined if a branch of an #if is taken. */
#define BRANCH_PREFIX "NSPY_BRANCH_"

typedef enum item_kind {
    ITEM_INCLUDE,
    ITEM_MACRO,
    ITEM_UNDEF,
    ITEM_GROUP, /* the directives of an #if group; the code inside is items with a guard */
    ITEM_FUNCTION,
    ITEM_PROTOTYPE,
    ITEM_TYPE,
    ITEM_FORWARD,  /* `struct S;`, `typedef struct S S;`, `extern int n;`, a namespace's opening */
    ITEM_CONSTANT, /* and other objects that each cell may define afresh */
    ITEM_DEVICE_VARIABLE,
    ITEM_OTHER, /* using-directives, pragmas and what was not understood: always emitted */
    ITEM_CHECK, /* static_assert, #error: only for its own cell */
    ITEM_VARIABLE,
    ITEM_STATEMENT,
    ITEM_EXPRESSION, /* the last statement, with no semicolon */
} item_kind;

/* How a variable's type and storage are arrived at. */
typedef enum variable_form {
    FORM_SPELLED,   /* float *x */
    FORM_DEDUCED,   /* auto x = f() */
    FORM_UNSIZED,   /* int a[] = {1, 2} */
    FORM_RUN_SIZED, /* float a[n] */
    FORM_REFERENCE, /* int &r = x */
    FORM_BINDING,   /* one name of auto [a, b] = p; the first holds the declaration as `value` */
} variable_form;

typedef enum initialiser_kind {
    INITIALISER_NONE,
    INITIALISER_COPY,      /* = value */
    INITIALISER_COPY_LIST, /* = {values} */
    INITIALISER_DIRECT,    /* (values) or {values} */
} initialiser_kind;

/* `specifiers before NAME after value`, as in `float` `(*` f `)[3]` `{0}`. */
typedef struct declared_variable {
    variable_form form;
    initialiser_kind initialiser;
    char *specifiers, *before, *after, *value;
    int value_line;
    /* The whole declaration as it was typed; "" for all but its first variable. It is NULL where
     * the declaration also defines a class. */
    char *written;
    int written_line;
    char *alignment; /* its alignas(…) and the like, or NULL */
    gboolean has_lambda;
    gboolean
        has_temporaries; /* it may refer to one that its value made, as an initializer_list does */
    gboolean is_builtin; /* its specifiers name a type of the language's own */
    gboolean is_static;  /* it was declared so, and so no lambda copies it */
    gboolean is_alias;   /* its declared type is a reference */
    gboolean is_hoisted; /* a goto jumps past it, so it is declared before the statements */
    gboolean reads_old;  /* its value names the variable that it replaces */
    GPtrArray *type_uses;
} declared_variable;

typedef struct item {
    item_kind kind;
    const struct cell *cell;
    guint index; /* its place in the cell */
    int line;
    char *text;
    guint64 hash;
    const char *key;    /* a later item with the same key replaces this one */
    const char *detail; /* a function's return type; an include's file; a label; "Class::member" */
    const char *symbol; /* the operator_key() of an operator that is not a member */
    const char *opened; /* the first name after `using namespace`; NULL for any other item */
    /* For a macro's use, or an #if that cuts a definition: the key of the first that it makes. */
    const char *made_key;
    GPtrArray *made_names; /* for a macro's use: all that it declares */
    GPtrArray *names;      /* what it declares */
    GPtrArray *uses;       /* the names in its text */
    GPtrArray *locals;     /* its parameters, members and local variables, as far as can be told */
    GPtrArray *parameters; /* of a function: locals for certain */
    GPtrArray *attached;   /* names that bring it along, as a type brings its operators */
    GPtrArray *fields;     /* a plain struct's data members */
    GPtrArray *undefined;  /* the macros that an #if group may #undef */
    const char *scope;     /* "namespace a { extern \"C\" { ", or "" */
    const char *path;      /* "a::", or "" */
    const char *guard;     /* a macro defined if its #if branch is taken, or NULL */
    int pack;              /* the #pragma pack in force, or 0 */
    guint is_template : 1, is_constexpr : 1, is_device_only : 1, is_managed : 1, is_local_file : 1,
        has_defaults : 1, is_operator : 1, is_const : 1;
    guint is_using : 1;      /* a using-directive or a using-declaration, but not an alias */
    guint brings_object : 1; /* a using-declaration of a variable or a constant */
    guint only_tests : 1;    /* an #if group with no directives but its conditions */
    guint is_uncertain : 1;  /* a macro that an #if or a header may give another meaning */
    guint is_inner : 1;      /* a #define or an #undef inside another item */
    guint hides_names : 1;   /* an enum that declares more than `names` */
    guint is_cell_local : 1; /* a statement that declares a variable which later cells do not see */
    declared_variable variable;
} item;

typedef struct cell {
    const char *label; /* "In[3]", or a file's name; interned */
    char *source;
    gboolean is_program;
    const char *id; /* the front end's cellId, interned; or NULL */
    /* The names inside its lambdas that capture nothing, and inside those that capture by value. */
    GPtrArray *in_plain_lambdas, *in_copying_lambdas;
    GPtrArray
        *must_be_captured;   /* the names in lambdas' capture lists, and inside device lambdas */
    GPtrArray *notes;        /* sentences for the user, on where it differs from one file */
    GArray *packs;           /* of int: the #pragma pack stack at its end; the last is in force */
    struct headers *headers; /* those that it was split with, until it is added to a notebook */
    GPtrArray *flags;        /* its own, from %%flags; may be NULL */
    guint execution;         /* the same for all the parts of one run of a cell */
    gboolean has_failed;     /* when it ran */
    int interrupted_at;      /* the line of the statement then under way, or 0 */
    gboolean ends_runner;    /* when it ran, the runner died */
    GPtrArray *items;
    GHashTable *macros; /* name -> GPtrArray of its #define and #undef items, in order */
    /* name -> a cell with one item: what the macro meant before the first of those. */
    GHashTable *inherited;
    /* As `macros`, for those under an #if or inside an item. They are not among `items`, as another
     * has their text; each has the index of the item that follows it. */
    GHashTable *conditional;
} cell;

cell *cell_new(const char *label, const char *source);
void cell_free(cell *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cell, cell_free)

/* Appends an empty item, which the cell owns. */
item *cell_add_item(cell *self, item_kind kind, int line);

/* Moves the last item, a #define or an #undef, to `conditional`. */
void cell_make_conditional(cell *self);

/* Notes that `displaced` was in force until the cell's own directives for that macro. */
void cell_inherit_macro(const cell *self, const item *displaced);
/* That macro, or NULL. */
const item *cell_inherited_macro(const cell *self, const char *name);

/* Whether `old`, which may be NULL, is from an earlier run of the cell that the user edited. */
gboolean item_is_earlier_version(const item *old, const cell *edited);

/* Whether its own cell goes on to #define or #undef the macro, outside any #if. */
gboolean item_outlasts_macro(const item *self, const char *name);

/* Its first declared name, or "". */
const char *item_name(const item *self);
/* The same with its namespaces, interned. */
const char *item_full_name(const item *self);

gboolean item_is_macro(const item *self);
gboolean item_is_function(const item *self);
/* On the host or on the device. */
gboolean item_is_variable(const item *self);
/* Its names stand for something with a value, and so not for a type or a macro. */
gboolean item_is_value(const item *self);
/* A cheap test, which also passes many a definition that has no static variable. */
gboolean item_may_have_statics(const item *self);
/* Whether it may have built with a name that meant nothing yet: in a template, or under an #if. */
gboolean item_may_be_unbuilt(const item *self);
/* Enters its names in a table of name -> item for the splitter. */
void item_make_known(const item *self, GHashTable *known);
/* Enters one name. A variable or plain function that had it is kept under run_time_key(). */
void known_insert(GHashTable *known, const char *name, const item *meaning);
const char *run_time_key(const char *name);
/* Where an operator is kept: by its last token and its type, or by a literal's suffix and "". */
const char *operator_key(const char *symbol, const char *type);
/* A variable, statement or expression: something that runs. */
gboolean item_runs(const item *self);

#endif
