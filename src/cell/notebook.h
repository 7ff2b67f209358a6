/* What the notebook remembers: the latest definition of each name, and its variables.
 * A notebook is cheap to copy, so a cell is added to a draft, which is kept only if it builds. */
#ifndef NSPY_CELL_NOTEBOOK_H
#define NSPY_CELL_NOTEBOOK_H

#include "cell/headers.h"

typedef enum entry_state {
    ENTRY_DEFINED, /* a definition, or a variable that lives in the runner */
    ENTRY_PENDING, /* a variable that the cell under way will make */
    ENTRY_DORMANT, /* a program cell's global: made when a later cell first uses it */
    ENTRY_LOST,    /* a variable that is gone */
} entry_state;

typedef struct entry {
    const item *item;
    entry_state state;
    guint order;          /* when its key was first defined; a replacement inherits it */
    guint defined_at;     /* when this definition was made, on the same count */
    guint named_at;       /* as `order`, but a variable that is made again inherits this too */
    gboolean has_statics; /* a cell has run that shared its static variables */
    gboolean shelved;     /* it no longer builds, so only its own name brings it into a cell */
    gboolean sees_later;  /* it may need what was defined or included after it */
    /* For variables; the strings are interned. */
    const char *type; /* as the compiler names it, inside nspy_tag<> */
    gsize size;
    guint64 fingerprint; /* of all that its type reaches */
    const char *loss;    /* why its value is gone, as "was lost when In[4] crashed" */
    const char *made_in; /* the cell that ran its declaration, which may be a %restore */
    const char *saved_code,
        *saved_in; /* the code that it holds, and from which cell: saved_code.h */
    const char *points_to, *pointed_in; /* the same for an address that it holds: addresses.h */
} entry;

typedef struct notebook {
    GArray *entries;
    guint next_order;
    headers *headers; /* those that its cells include; may be NULL */
    GArray *packs;    /* the #pragma pack stack that its cells left; may be NULL */
} notebook;

/* What adding a cell did besides defining its names: interned names, in arrays of the caller's. */
typedef struct notebook_changes {
    GPtrArray *forgotten; /* variables, and owners of statics, that the runner must let go of */
    GPtrArray *retyped;   /* those of them that went because their type changed */
    GPtrArray *refused;   /* a program's definitions that would have harmed a variable */
    /* What an earlier version of the cell defined, and this one does not. */
    GPtrArray *removed, *kept; /* `kept` is still needed, by the cell or by a variable */
} notebook_changes;

notebook_changes changes_new(void);
void changes_clear(notebook_changes *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(notebook_changes, changes_clear)

notebook *notebook_new(void);
notebook *notebook_copy(const notebook *self);
void notebook_free(notebook *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(notebook, notebook_free)

entry *notebook_entry(const notebook *self, guint index);
/* The latest entry that declares `name`, which need not be interned; or NULL. */
entry *notebook_find(const notebook *self, const char *name);
entry *notebook_entry_of(const notebook *self, const item *wanted);

/* name -> item, for the splitter. */
GHashTable *notebook_known(const notebook *self);

/* name -> GPtrArray of the entries that declare it, are attached to it or have it as their key.
 * Valid until the notebook changes. */
GHashTable *notebook_index(const notebook *self);

/* Reads the headers that the notebook and `code` include. For the caller to unref. */
headers *notebook_read_headers(const notebook *self, const char *code, const GPtrArray *flags,
                               const GPtrArray *cell_flags);

/* Takes in what has changed in its headers and in `flags`, and drops the variables that this gives
 * another type. */
void notebook_refresh(notebook *self, const GPtrArray *flags, notebook_changes *changes);

/* Adds all of a cell's items, in the place of those of any earlier cell with its id. The cell must
 * outlive the entries that point into it. */
void notebook_add(notebook *self, const cell *added, notebook_changes *changes);

/* Adds a program cell's definitions, except those that would change a live variable. */
void notebook_add_program(notebook *self, const cell *program, notebook_changes *changes);

/* Marks the variables that an earlier cell lost, to be made again. */
void notebook_add_variables(notebook *self, const cell *earlier);

/* Forgets all that has this name, which may have its namespaces. FALSE if there is nothing. */
gboolean notebook_delete(notebook *self, const char *name, notebook_changes *changes);

/* An earlier cell's function that has the name of `function`, and other parameters; or NULL. */
const item *notebook_overload(const notebook *self, const item *function);

void notebook_remove(notebook *self, const item *unwanted);
/* Removes the entries whose item has been set to NULL. */
void notebook_compact(notebook *self);

/* The runner has made this variable, in the cell `label`. It replaces any other of its name. */
void notebook_bind(notebook *self, const item *variable, const char *type, gsize size,
                   const char *label);

/* The cell has ended: forgets the variables that it never got to. */
void notebook_settle(notebook *self);

/* The runner is gone. Returns the names of the variables that went with it. */
GPtrArray *notebook_lose(notebook *self, const char *why);

/* The set of cells that anything remembered points into. */
GHashTable *notebook_cells(const notebook *self);

/* A host or device variable that has not been lost. */
gboolean entry_has_value(const entry *self);

/* Never 0. `index` is notebook_index(). */
guint64 entry_fingerprint(const notebook *book, GHashTable *index, const entry *variable);

/* Whether the compiler's name for a variable's type can be written in source. */
gboolean entry_is_spellable(const entry *self);

/* Whether a later cell can name its type, and so need not work it out from its value. */
gboolean entry_has_named_type(const entry *self);

/* Whether later cells declare it with the text of its own declaration, not by that name. */
gboolean entry_is_spelled(const entry *self);

/* The names that a later cell needs to declare this variable. */
void entry_type_uses(const entry *self, GPtrArray *names);

/* A live variable's type, for people. */
char *entry_type_text(const entry *self);

typedef enum reach_kind {
    REACH_TYPES, /* through types, macros and constants */
    REACH_CODE,  /* and through functions */
} reach_kind;

/* Adds to `names` those that they reach, in the notebook and its headers, and returns a hash of the
 * definitions on the way. */
guint64 notebook_hash(const notebook *self, GHashTable *index, GPtrArray *names,
                      reach_kind how_far);
/* The same for REACH_CODE, without the overloads that came after `next_order` was `time`, and that
 * none of that code can call. */
guint64 notebook_hash_as_of(const notebook *self, GHashTable *index, GPtrArray *names, guint time);
/* The same for REACH_TYPES, without the headers. */
guint64 notebook_close_over(GHashTable *index, GPtrArray *names);

#endif
