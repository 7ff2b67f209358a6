/* A plan as an ordinary program or header, for people to read and for nvcc alone to build.
 * Variables are main()'s, except those that a function uses. */
#include "cell/emitter.h"

#include "base/text.h"
#include "cell/lexer.h"

#define USUAL_HEADERS \
    "assert ctype errno float inttypes limits math stdarg stdint stdio stdlib string time"
#define PREVIOUS "previous_"

static gboolean is_global(const plan *whole, const item *step)
{
    return step->kind == ITEM_VARIABLE && (plan_node_of(whole, step)->global || *step->path);
}

/* When a global gets its value. Only one that depends on nothing can get it before main(). */
typedef enum making { MADE_EARLY, MADE_BY_ASSIGNMENT, MADE_IN_PLACE } making;

static gboolean has_users_type(const plan *whole, const declared_variable *declared)
{
    for (guint i = 0; i < whole->reached->len; i++) {
        const item *other = ((const plan_node *)whole->reached->pdata[i])->item;
        for (guint n = 0; other->kind == ITEM_TYPE && n < other->names->len; n++)
            if (list_has(declared->type_uses, other->names->pdata[n]))
                return TRUE;
    }
    return FALSE;
}

/* The first or the last step that declares the variable's name. Only the last can be a global. */
static const item *declaration_of(const plan *whole, const item *variable, gboolean is_last)
{
    for (guint i = 0; i < whole->steps->len; i++) {
        const item *step = whole->steps->pdata[is_last ? whole->steps->len - 1 - i : i];
        if (step->kind == ITEM_VARIABLE && step->key == variable->key)
            return step;
    }
    return variable;
}

static making making_of(const plan *whole, const item *variable)
{
    const declared_variable *declared = &variable->variable;
    if (declared->form != FORM_SPELLED && declared->form != FORM_DEDUCED &&
        declared->form != FORM_UNSIZED)
        return MADE_EARLY;
    gboolean is_pointer = strchr(declared->before, '*') != NULL;
    if (!is_pointer && has_users_type(whole, declared))
        return MADE_IN_PLACE;
    if (declared->form == FORM_SPELLED && declared->initialiser && !*variable->path &&
        *declared->after != '[' && !strstr(declared->before, "const") &&
        (is_pointer || !strstr(declared->specifiers, "const")))
        return MADE_BY_ASSIGNMENT;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    text_free_names(declared->initialiser ? declared->value : "", names);
    return names->len || declaration_of(whole, variable, FALSE) != variable ? MADE_IN_PLACE
                                                                            : MADE_EARLY;
}

/* The global that a step gives a value, or NULL. Functions saw an earlier variable of its name too,
 * so the global stands for that one if their types are spelled alike. */
static const item *global_made_by(const plan *whole, const item *step)
{
    if (step->kind != ITEM_VARIABLE || is_global(whole, step))
        return is_global(whole, step) ? step : NULL;
    const item *last = declaration_of(whole, step, TRUE);
    const declared_variable *own = &step->variable, *other = &last->variable;
    if (!is_global(whole, last) || own->form != FORM_SPELLED || other->form != FORM_SPELLED ||
        strcmp(own->specifiers, other->specifiers) != 0 ||
        strcmp(own->before, other->before) != 0 || strcmp(own->after, other->after) != 0)
        return NULL;
    /* An object cannot be made in the place of one that it is made from. */
    for (guint i = 0; making_of(whole, last) == MADE_IN_PLACE && i < whole->steps->len; i++) {
        const item *next = whole->steps->pdata[i];
        if (next->key == step->key && next->variable.reads_old)
            return NULL;
    }
    return last;
}

/* The variable becomes a reference to memory in which emit_in_room() makes it. */
static void emit_room(emitter *self, const item *variable)
{
    const char *name = item_name(variable);
    g_autofree char *type = g_strconcat("nspy_type_", name, NULL);
    if (variable->variable.form == FORM_SPELLED)
        emit_typedef(self, variable, type);
    else
        emit(self,
             "inline auto nspy_like_%s() { [[maybe_unused]] %s return (decltype(%s) *)0; }\n"
             "typedef std::remove_pointer_t<decltype(nspy_like_%s())> %s;",
             name, variable->text, name, name, type);
    emit(self,
         "\nalignas(%s) static char nspy_room_%s[sizeof(%s)];\n"
         "static auto &%s = *(%s *)nspy_room_%s;",
         type, name, type, name, type, name);
}

static void emit_in_room(emitter *self, const item *variable)
{
    g_autofree char *type = g_strconcat("nspy_type_", item_name(variable), NULL);
    g_autofree char *room = g_strconcat("nspy_room_", item_name(variable), NULL);
    emit_placement(self, variable, type, room);
}

static void emit_global(emitter *self, const item *variable)
{
    const declared_variable *declared = &variable->variable;
    const char *name = item_name(variable);
    gboolean is_renamed = list_has(self->renamed, name);
    making how = making_of(self->plan, variable);
    emit_open(self, variable, variable->uses, TRUE);
    if (is_renamed)
        emit(self, "#define %s nspy_global_%s\n", name, name);
    if (how == MADE_BY_ASSIGNMENT)
        emit(self, "%s%s %s%s;", declared->specifiers, declared->before, name, declared->after);
    else if (how == MADE_IN_PLACE)
        emit_room(self, variable);
    else
        emit(self, "%s", variable->text);
    /* The names in its value are looked up from its namespace. */
    if (how == MADE_IN_PLACE && *variable->path) {
        emit(self, "\nstatic void nspy_make_%s() { ", name);
        emit_in_room(self, variable);
        emit(self, "}");
    }
    if (is_renamed)
        emit(self, "\n#undef %s", name);
    emit_close(self, variable, TRUE);
}

static void emit_making(emitter *self, const item *variable, making how)
{
    const char *name = item_name(variable);
    if (*variable->path)
        emit(self, "%snspy_make_%s();", variable->path, name);
    else if (how == MADE_IN_PLACE)
        emit_in_room(self, variable);
    else if (!variable->variable.initialiser)
        emit(self, "%s = {};", name);
    else if (variable->variable.initialiser == INITIALISER_DIRECT)
        emit(self, "%s = decltype(%s)%s;", name, name, variable->variable.value);
    else
        emit(self, "%s = %s;", name, variable->variable.value);
}

static gboolean makes_any_in_place(const plan *whole)
{
    for (guint i = 0; i < whole->steps->len; i++)
        if (is_global(whole, whole->steps->pdata[i]) &&
            making_of(whole, whole->steps->pdata[i]) == MADE_IN_PLACE)
            return TRUE;
    return FALSE;
}

static gboolean names_any(const plan *whole, const char *pattern)
{
    GHashTableIter iterator;
    g_autoptr(GRegex) wanted = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_hash_table_iter_init(&iterator, whole->named);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
        if (g_regex_match(wanted, name, 0, NULL))
            return TRUE;
    return FALSE;
}

/* Its own text draws random arrays, or it names a definition and some definition does. */
static gboolean may_draw(const plan *whole, const item *step)
{
    gboolean calls = FALSE, is_drawn_elsewhere = FALSE;
    for (guint i = 0; i < whole->reached->len; i++) {
        const item *other = ((const plan_node *)whole->reached->pdata[i])->item;
        if (other->kind == ITEM_VARIABLE)
            continue;
        is_drawn_elsewhere |= strstr(other->text, "nspy_rand") != NULL;
        calls |= other->names->len && list_has(step->uses, item_name(other));
    }
    return strstr(step->text, "nspy_rand") || (calls && is_drawn_elsewhere);
}

/* `code` with the variable's name changed to that of the one it replaces, past `kept` uses of it.
 */
static char *reading_previous(const char *code, const char *name, guint kept)
{
    g_autoptr(tokens) all = tokens_new(code);
    GString *out = g_string_new(code);
    for (guint i = 0, seen = 0, added = 0; i < all->count; i++)
        if (all->at[i].text == name && !token_in(all, i - 1, ". -> :: sizeof") &&
            !(token_is(all, i - 2, "sizeof") && token_is(all, i - 1, "*")) && seen++ >= kept) {
            g_string_insert(out, all->at[i].start + added, PREVIOUS);
            added += strlen(PREVIOUS);
        }
    return g_string_free(out, FALSE);
}

/* Whether a step before that of the global calls a function that uses it. */
static gboolean is_used_too_early(const plan *whole, const item *global)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; whole->steps->pdata[i] != global; i++) {
        const GPtrArray *uses = ((const item *)whole->steps->pdata[i])->uses;
        for (guint u = 0; u < uses->len; u++)
            if (uses->pdata[u] != item_name(global))
                list_add_once(names, uses->pdata[u]);
    }
    notebook_hash(whole->request.notebook, whole->index, names, REACH_CODE);
    return list_has(names, item_name(global));
}

/* `hides` is whether it declares a name that main() has already. */
static void emit_step(emitter *self, const item *step, gboolean is_swept, gboolean hides)
{
    const item *global = global_made_by(self->plan, step);
    const char *name = item_name(step);
    if (step->variable.form == FORM_BINDING)
        return;
    item own = *step;
    gboolean reads_old = hides && step->variable.reads_old;
    g_autofree char *code = reads_old ? reading_previous(step->text, name, 1) : NULL;
    g_autofree char *value = reads_old ? reading_previous(step->variable.value, name, 0) : NULL;
    if (reads_old) {
        emit(self, "    auto &" PREVIOUS "%s = %s;\n", name, name);
        own.text = code;
        own.variable.value = value;
    }
    if (hides && global == step && is_used_too_early(self->plan, step))
        emit(self, "#error A function used the earlier %s too, and can see only this one here.\n",
             name);
    if (hides && global)
        emit(self, "    auto &%s = ::%s%s;\n", name,
             list_has(self->renamed, name) ? "nspy_global_" : "", name);
    if (global && making_of(self->plan, global) == MADE_EARLY)
        return;
    emit_open(self, step, step->uses, FALSE);
    if (may_draw(self->plan, step))
        emit(self, "    nspy_rt_at(0, %uu);\n", step_salt(step, is_swept));
    emit(self, "    ");
    if (global) {
        emit_making(self, reads_old ? &own : step, making_of(self->plan, global));
    } else {
        g_autofree char *text = statement_with_status(&own);
        g_autofree char *indented = strstr(text, "R\"") || strstr(text, "\\\n")
                                        ? g_strdup(text)
                                        : text_replace(text, "\n", "\n    ");
        emit(self, "%s%s", indented, step->kind == ITEM_EXPRESSION ? ";" : "");
    }
    emit_close(self, step, FALSE);
}

/* Keeps `locals` as the set of main()'s variables, and returns whether step `index` hides one. */
static gboolean declares_again(const plan *whole, guint index, GHashTable *locals)
{
    const item *step = whole->steps->pdata[index];
    if (step->kind != ITEM_VARIABLE || step->variable.form == FORM_BINDING || step->guard ||
        *step->path)
        return step->is_cell_local != 0;
    if (global_made_by(whole, step))
        return g_hash_table_remove(locals, item_name(step));
    gboolean repeats = FALSE;
    do {
        repeats |= !g_hash_table_add(locals, (void *)item_name(step));
        step = ++index < whole->steps->len ? whole->steps->pdata[index] : NULL;
    } while (step && step->variable.form == FORM_BINDING);
    return repeats;
}

static void emit_main(emitter *self, const cell *last)
{
    const plan *whole = self->plan;
    g_autoptr(GHashTable) in_scope = g_hash_table_new(NULL, NULL);
    gboolean has_axes = FALSE;
    guint blocks = 0;
    emit(self, "\nint main(%s)\n{\n", plan_uses_arguments(whole) ? "int argc, char **argv" : "");
    emit_renamed_constants(self);
    for (guint i = 0; i < self->renamed->len; i++) {
        const char *name = self->renamed->pdata[i];
        if (notebook_find(whole->request.notebook, name)->item->kind != ITEM_CONSTANT)
            emit(self, "    [[maybe_unused]] auto &%s = nspy_global_%s;\n", name, name);
    }
    for (guint i = 0; i < whole->steps->len; i++) {
        const item *step = whole->steps->pdata[i];
        gboolean starts_sweep = !has_axes && step->cell == last && whole->request.axes;
        gboolean hides = declares_again(whole, i, in_scope);
        if (hides || (starts_sweep && i)) {
            emit(self, "    {\n");
            blocks++;
        }
        for (guint a = 0; starts_sweep && a < whole->request.axes->len; a++) {
            emit_undefine(self, whole->request.axes->pdata[a]);
            emit(self, "    %s\n", (const char *)whole->request.axis_declarations->pdata[a]);
        }
        has_axes |= starts_sweep;
        emit_step(self, step, has_axes, hides && !step->is_cell_local);
    }
    if (strstr(self->out->str, "<<<") || names_any(whole, "^cu[A-Za-z]*[A-Z]"))
        emit(self, "    cudaError_t status_at_end = cudaGetLastError();\n"
                   "    status_at_end = status_at_end ? status_at_end : cudaDeviceSynchronize();\n"
                   "    if (status_at_end) fprintf(stderr, \"%%s\\n\", "
                   "cudaGetErrorString(status_at_end));\n"
                   "    return status_at_end != cudaSuccess;\n");
    while (blocks--)
        emit(self, "    }\n");
    emit(self, "}\n");
}

static void emit_includes(emitter *self)
{
    g_auto(GStrv) usual = g_strsplit(USUAL_HEADERS, " ", 0);
    emit_system_includes(self);
    for (char **header = usual; *header; header++)
        emit(self, "#include <%s.h>\n", *header);
}

char *plan_emit_standalone(const plan *self, const cell *last)
{
    g_autoptr(GHashTable) defined = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) suspended = g_ptr_array_new();
    g_autoptr(GPtrArray) renamed = plan_renamed(self);
    emitter writer = {self, g_string_new(NULL), defined, suspended, renamed, .is_standalone = TRUE};
    emit_includes(&writer);
    if (makes_any_in_place(self))
        emit(&writer, "#include <new>\n#include <type_traits>\n"
                      "template <class T> struct nspy_box { T nspy_value; };\n");
    if (names_any(self, "^(nspy_|NSPY_(RANGE|SETUP))"))
        emit(&writer, "#include <nspy.h>\n");
    for (guint i = 0; i < self->reached->len; i++) {
        const plan_node *node = self->reached->pdata[i];
        if (item_is_function(node->item) || node->item->kind == ITEM_TYPE)
            emit(&writer, "\n");
        if (node->item->kind != ITEM_VARIABLE || plan_is_plain_global(self, node) ||
            self->request.mode == PLAN_PROGRAM)
            emit_definition(&writer, node);
        else if (is_global(self, node->item))
            emit_global(&writer, node->item);
    }
    if (self->request.mode != PLAN_PROGRAM)
        emit_main(&writer, last);
    return g_string_free(writer.out, FALSE);
}

char *plan_emit_header(const plan *self)
{
    g_autoptr(GHashTable) defined = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) suspended = g_ptr_array_new();
    g_autoptr(GPtrArray) renamed = g_ptr_array_new();
    emitter writer = {self, g_string_new(NULL), defined, suspended, renamed, .is_standalone = TRUE};
    emit_includes(&writer);
    gssize after_includes = (gssize)writer.out->len;
    for (guint i = 0; i < self->reached->len; i++) {
        const plan_node *node = self->reached->pdata[i];
        const item *next = node->item;
        if (item_is_function(next) && item_full_name(next) == intern("main"))
            continue;
        if (item_is_function(next) || next->kind == ITEM_TYPE)
            emit(&writer, "\n");
        if (next->kind != ITEM_VARIABLE || plan_is_plain_global(self, node) ||
            self->request.mode == PLAN_PROGRAM) {
            emit_definition(&writer, node);
        } else if (is_global(self, next)) {
            emit_open(&writer, next, next->uses, TRUE);
            emit(&writer, "%s", next->text);
            emit_close(&writer, next, TRUE);
        }
    }
    /* A cell that includes the header has nspy.h already, in the form that measures. */
    if (g_regex_match_simple("\\b(nspy_|NSPY_(RANGE|SETUP))", writer.out->str, G_REGEX_RAW, 0))
        g_string_insert(writer.out, after_includes, "#ifndef NSPY_H\n#include <nspy.h>\n#endif\n");
    return g_string_free(writer.out, FALSE);
}
