/* Shared by the files of the splitter: split.c walks the cell, directives.c takes the
 * preprocessor's lines, declarations.c types and functions, declarators.c variables, statements.c
 * the rest. */
#ifndef NSPY_CELL_SPLITTER_H
#define NSPY_CELL_SPLITTER_H

#include "base/text.h"
#include "cell/lexer.h"
#include "cell/split.h"

#define BUILTIN_TYPES                                                                            \
    "void bool char wchar_t char16_t char32_t short int long float double signed unsigned auto " \
    "__int128 _Float16 _Complex"
#define CLASS_KEYS "struct class union enum"

typedef struct open_scope {
    guint end;
    const char *text, *path;
} open_scope;

/* A #define or an #undef, at any depth. */
typedef struct setting {
    guint at;
    const char *name;
} setting;

typedef struct splitter {
    const tokens *tokens;
    cell *cell;
    const split_options *options;
    GError **error;
    GHashTable *declared; /* name -> item, in this cell so far */
    GArray *scopes;       /* of open_scope */
    /* The outermost #if group under way: its item, first token, and one guard for each level. */
    item *group;
    guint group_start;
    GString *group_text;
    GPtrArray *guards;
    GPtrArray *labels; /* of item: the labels among the cell's own statements */
    /* The source up to a byte, with the macros that expand.c chose expanded; empty if none is. */
    GString *expanded;
    guint expanded_to;
    gboolean has_macro_scope; /* one of those opens a namespace */
    const GArray *settings;   /* of setting; empty for a header */
} splitter;

/* The leading words of a declaration, up to its first declarator. */
typedef struct specifiers {
    guint start, end;
    guint type_start, type_end; /* a type given by name */
    /* The parts of `struct S {`, and the index after its body; 0 for one that is absent. */
    guint class_key, class_name, class_body, class_end;
    gboolean has_type, has_class, is_builtin, is_auto, is_const, is_constexpr, is_typedef,
        is_extern, is_template, is_unkept, on_device, on_host, is_managed, is_static, has_qualifier;
} specifiers;

/* One name of a declaration. Token indices: start <= name < suffix_end <= value <= end. */
typedef struct declarator {
    guint start, name, suffix_end, value, end;
    initialiser_kind initialiser;
    gboolean is_pointer, is_const_pointer, is_reference, is_member, is_binding;
} declarator;

/* split.c */
item *splitter_add(splitter *self, item_kind kind, guint from, guint to);
void splitter_declare(splitter *self, item *target, const char *name);
void splitter_set_key(item *target, const char *format, ...) G_GNUC_PRINTF(2, 3);
const item *splitter_lookup(const splitter *self, const char *name);
/* Whether the name is known to be a variable, constant, function or axis, and so not a type. */
gboolean splitter_is_value(const splitter *self, guint index);
gboolean splitter_is_type(const splitter *self, guint index);
/* Tells the user of something that does not last. A sweep's body and a program get no such note. */
void splitter_note(splitter *self, int line, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Makes a variable or constant an ordinary local of the cell's statements, with a note on `why`. */
void keep_in_cell(splitter *self, item *variable, const char *why);

/* macros.c: a name's macro, or NULL. Of those under an #if, it is the first. */
const item *macro_named(const splitter *self, const char *name);
/* The macro that is used at `at`, or NULL; and the index after that use. */
const item *macro_used_at(const splitter *self, const tokens *all, guint at);
guint macro_use_end(const tokens *all, guint at, const item *macro);
gboolean macro_takes_arguments(const item *macro);
/* The names in the range and in the macros that they lead to. For the caller to unref. */
GPtrArray *macros_reached(const splitter *self, const tokens *all, guint from, guint to);
/* One use with its arguments put in, and a range with no macro left. Each is for the caller to
 * free, and NULL if it cannot be worked out. */
char *macro_substitute(const splitter *self, guint at, const item *macro);
char *macros_expand(const splitter *self, guint from, guint to);
/* Adds the variables whose names the range makes with ##. */
void add_pasted_variables(const splitter *self, guint from, guint to, GPtrArray *uses);
/* As skip_attributes(), but also past macros that stand for attributes or for nothing. */
guint skip_attribute_macros(const splitter *self, guint at);

/* expand.c: adds to `expanded` if macros hide the shape of the item at `at`. */
void note_expansion(splitter *self, guint at);
/* Adds to it if a declaration has a function among several names, to give each name its own. */
void note_mixed_declaration(splitter *self, const specifiers *leading, const GArray *declarators);

/* jumps.c */
void mark_jumps(splitter *self);

/* constants.c: whether the range reads a variable, or calls a function, outside sizeof. */
gboolean is_run_time(const splitter *self, guint from, guint to);
/* Whether the range uses an operator of the notebook's that may give another result each time. */
gboolean uses_changing_operator(const splitter *self, guint from, guint to);
/* Whether any of the names is sure to stand for something that is not a constant. */
gboolean names_vary(const splitter *self, const GPtrArray *uses);
/* Whether making or converting an object of this type runs host code that is not constexpr. */
gboolean class_runs_code(const item *type);
/* Whether a class has a static member of this name that can be changed. */
gboolean has_static_variable(const item *type, const char *name);

/* declarators.c: appends the declarators after `leading` to `list`. FALSE if they are none. */
gboolean read_declarators(const splitter *self, const specifiers *leading, GArray *list);
variable_form choose_form(const splitter *self, const specifiers *leading, const declarator *one);
/* "Class::member", for the qualified name that starts at `at`; interned. */
const char *member_name(const tokens *all, guint at);

/* directives.c */
void take_directive(splitter *self, guint at);
/* Takes `_Pragma("pack(…)")`, or a macro for it. Returns the index after it, or 0. */
guint take_pack_operator(splitter *self, guint at);
GArray *find_settings(const tokens *all);
/* Notes the settings inside an item, which go on to the end of its cell. */
void take_inner_settings(splitter *self, guint from, guint to);
/* A pragma that applies to what follows it. */
gboolean is_leading_pragma(const tokens *all, guint at);

/* Each take_ function adds items and returns the index after them, or 0 if it sees none of its
 * kind. The item's text begins at `start`, and its code at `at`, after any leading pragmas. */
guint take_declaration(splitter *self, guint start, guint at);
guint take_declarators(splitter *self, guint start, const specifiers *leading);
guint take_statement(splitter *self, guint start, guint at);
/* A macro whose text is a whole statement needs no semicolon after it. */
gboolean is_whole_statement(const splitter *self, guint at);

/* specifiers.c */
specifiers read_specifiers(const splitter *self, guint at);
guint skip_qualified_name(const tokens *all, guint at);
guint skip_attributes(const tokens *all, guint at);
/* The index of the `*` if a pointer to a member, as `S::*`, starts at `at`; else `at`. */
guint skip_member_class(const tokens *all, guint at);
/* Whether `at` is the first parenthesis of `(*f)(int)`, `(&row)[3]` or `(S::*method)()`. */
gboolean opens_pointer(const tokens *all, guint at);
/* The index of the next top-level `;`, or the token count. */
guint find_semicolon(const tokens *all, guint at);
/* The index of the comma or closing token that ends the list element at `at`. */
guint find_element_end(const tokens *all, guint at, guint limit);
/* Whether the parenthesis at `open` holds parameters, not the arguments of a constructor. */
gboolean holds_parameters(const splitter *self, guint open);

/* signature.c: the parameter types in a form that is the same however they were written. Adds the
 * parameters' names to the item. */
char *read_signature(const splitter *self, guint open, const GPtrArray *template_names,
                     item *function);

#endif
