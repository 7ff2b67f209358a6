/* A notebook variable lives in storage that the runner owns, and code sees it through a reference:
 * a local one for the statements, so that lambdas capture it as they would in main(), and a global
 * one where a function uses it. It is constructed once, at its place among the statements. */
#include "cell/emitter.h"

#include <string.h>

#include "base/text.h"
#include "cell/lexer.h"

static guint step_index(const emitter *self, const item *variable)
{
    guint index = 0;
    g_ptr_array_find(self->plan->steps, variable, &index);
    return index;
}

static void emit_value(emitter *self, const item *variable, const char *before, const char *after)
{
    const plan_node *node = plan_node_of(self->plan, variable);
    g_autofree char *shared =
        node && shares_statics(self, node) ? plan_share_statics(self->plan, variable, NULL) : NULL;
    gboolean starts_line =
        !self->is_standalone || (variable->variable.value && *variable->variable.value == '#');
    emit(self, starts_line ? "%s\n" : "%s", before);
    emit_line(self, variable, variable->variable.value_line);
    emit(self, "%s%s", shared ? shared : variable->variable.value, after);
}

/* An expression like `new PLACE auto(value)`, which gives a pointer to the variable. */
static void emit_deduction(emitter *self, const item *variable, const char *place)
{
    const declared_variable *declared = &variable->variable;
    gboolean is_copy = declared->initialiser == INITIALISER_COPY;
    const char *word = strstr(declared->specifiers, "auto");
    /* nvcc rewrites `new auto(T{1, 2})` as `new auto{1, 2}`, so the value goes through a function,
     * unless its type can be spelled with decltype, which also spares a move. */
    if (is_copy && word && !*declared->before && !declared->has_lambda &&
        !strstr(declared->specifiers, "decltype")) {
        emit(self, "__builtin_addressof((::new %s nspy_box<%.*s", place,
             (int)(word - declared->specifiers), declared->specifiers);
        emit_value(self, variable, "std::decay<decltype(", ")>::type");
        emit(self, "%s", word + strlen("auto"));
        emit_value(self, variable, ">{", "})->nspy_value)");
        return;
    }
    /* g++ refuses `new auto *const`, so the pointer's own qualifiers come from a cast. */
    const char *star = strrchr(declared->before, '*'), *qualifiers = star ? star + 1 : "";
    emit(self, "%s(::new %s %s%.*s", strstr(qualifiers, "const") ? "nspy_add_const" : "", place,
         declared->specifiers, (int)(strlen(declared->before) - strlen(qualifiers)),
         declared->before);
    emit_value(self, variable, is_copy ? "(nspy_forward(" : "", is_copy ? ")))" : ")");
}

/* A function body that returns the type of an array whose size comes from its values. */
static void emit_array_probe(emitter *self, const item *variable)
{
    const declared_variable *declared = &variable->variable;
    emit(self, "{ %s%s nspy_array%s", declared->specifiers, declared->before, declared->after);
    emit_value(self, variable, declared->initialiser == INITIALISER_DIRECT ? "" : " =", ";");
    emit(self, " (void)nspy_array; return nspy_tag<decltype(nspy_array)>(); }");
}

void emit_typedef(emitter *self, const item *variable, const char *alias)
{
    const declared_variable *declared = &variable->variable;
    emit(self, "typedef %s%s %s%s; ", declared->specifiers, declared->before, alias,
         declared->after);
}

static void emit_live_type(emitter *self, const entry *live, const char *alias)
{
    g_auto(GStrv) pieces = g_strsplit(live->type, "(anonymous namespace)::", 0);
    g_autofree char *tag = g_strjoinv("", pieces);
    if (entry_is_spelled(live))
        emit_typedef(self, live->item, alias);
    else if (live->item->variable.form == FORM_RUN_SIZED)
        emit(self, "typedef %s::nspy_type %s[%zu / sizeof(%s::nspy_type)]; ", tag, alias,
             live->size, tag);
    else
        emit(self, "typedef %s::nspy_type %s; ", tag, alias);
}

static void emit_new_type(emitter *self, const item *variable, const char *alias)
{
    if (variable->variable.form == FORM_SPELLED) {
        emit_typedef(self, variable, alias);
    } else if (variable->variable.form == FORM_UNSIZED) {
        emit(self, "static auto %s_probe() ", alias);
        emit_array_probe(self, variable);
        emit(self, " typedef decltype(%s_probe())::nspy_type %s; ", alias, alias);
    } else {
        emit(self, "typedef std::remove_pointer<decltype(");
        emit_deduction(self, variable, "");
        emit(self, ")>::type %s; ", alias);
    }
}

/* The call that gives a variable's storage as a reference to `type`, for the caller to free. This
 * first writes out what the call needs. */
static char *emit_storage(emitter *self, const item *variable, const char *type, guint index)
{
    const char *alignment = variable->variable.alignment;
    if (alignment)
        emit(self, "struct %s_aligned { %schar nspy_byte; }; ", type, alignment);
    return g_strdup_printf("nspy_storage<%s, %s%s>(%u, \"%s\")", type, alignment ? type : "char",
                           alignment ? "_aligned" : "", index, item_full_name(variable));
}

/* The runner checks that a type which is spelled again still means the same. */
static const char *checks_type(const entry *live)
{
    return entry_is_spelled(live) && entry_is_spellable(live) && !strstr(live->type, "(anonymous")
               ? "true"
               : "false";
}

void emit_variable_at_file_scope(emitter *self, const plan_node *node)
{
    const item *variable = node->item;
    const char *name = item_name(variable);
    gboolean is_live = node->entry && node->entry->state == ENTRY_DEFINED;
    if (is_live ? !entry_has_named_type(node->entry) : !node->global)
        return;
    guint index = is_live ? 0 : step_index(self, variable);
    g_autofree char *alias =
        is_live ? g_strconcat("nspy_old_", name, NULL) : g_strdup_printf("nspy_new_%u", index);
    g_autoptr(GPtrArray) uses = g_ptr_array_new();
    if (is_live)
        entry_type_uses(node->entry, uses);
    else
        g_ptr_array_extend(uses, variable->uses, NULL, NULL);
    /* A live variable exists, whatever its #if would now say. */
    item unguarded = *variable;
    unguarded.guard = is_live ? NULL : variable->guard;
    emit_open(self, &unguarded, uses, TRUE);
    if (is_live)
        emit_live_type(self, node->entry, alias);
    else
        emit_new_type(self, variable, alias);
    const char *prefix = list_has(self->renamed, name) ? "nspy_global_" : "";
    g_autofree char *source =
        is_live ? g_strdup_printf("nspy_variable<%s>(\"%s\", %s)", alias, item_full_name(variable),
                                  checks_type(node->entry))
                : emit_storage(self, variable, alias, index);
    if (node->global)
        emit(self, UNUSED " static %s &%s%s = %s;", alias, prefix, name, source);
    emit_close(self, &unguarded, TRUE);
}

gboolean is_seen_uncaptured(const plan *whole, const item *variable)
{
    const char *name = item_name(variable);
    const cell *running = whole->request.cell;
    gboolean is_seen =
        variable->variable.is_static ||
        (list_has(running->in_plain_lambdas, name) && !list_has(running->in_copying_lambdas, name));
    /* An earlier cell's lambda is built again from its text, and must capture what it did then. */
    for (guint i = 0; is_seen && i < whole->reached->len; i++) {
        const plan_node *node = whole->reached->pdata[i];
        const cell *own = node->item->cell;
        if (node->local && node->item->variable.has_lambda && list_has(node->item->uses, name) &&
            !entry_has_named_type(node->entry))
            is_seen = !list_has(own->must_be_captured, name) &&
                      (variable->variable.is_static || list_has(own->in_plain_lambdas, name));
    }
    return is_seen && !list_has(running->must_be_captured, name);
}

static const char *storage_of(const body *self, const item *variable)
{
    return is_seen_uncaptured(self->writer->plan, variable) ? "static " : "";
}

void body_declare(body *self, const item *variable)
{
    const char *name = item_name(variable);
    gboolean starts_bindings = variable->variable.form == FORM_BINDING && variable->variable.value;
    if (!g_hash_table_add(self->in_scope, (void *)name) || starts_bindings) {
        emit(self->writer, "{ ");
        g_ptr_array_add(self->blocks, (void *)variable->guard);
    }
}

void emit_placement(emitter *self, const item *variable, const char *type, const char *address)
{
    const declared_variable *declared = &variable->variable;
    gboolean is_array = *declared->after == '[';
    gboolean boxed =
        !declared->initialiser || declared->initialiser == INITIALISER_COPY_LIST || is_array;
    /* `T x = value` may choose another constructor than `T x(value)` would. */
    gboolean may_be_class = !strchr(declared->before, '*') && !declared->is_builtin;
    if (!boxed && declared->initialiser == INITIALISER_COPY && may_be_class) {
        emit(self,
             self->is_standalone ? "::new (%s) %s([&]() -> %s { " : "::new (%s) nspy_copy<%s>%.0s",
             address, type, type);
        emit_value(self, variable, self->is_standalone ? "return " : "{",
                   self->is_standalone ? "; }()); " : "}; ");
        return;
    }
    emit(self, boxed ? "::new (%s) nspy_box<%s>" : "::new (%s) %s", address, type);
    if (!declared->initialiser)
        emit(self, "(); ");
    else if (boxed)
        emit_value(self, variable, "{", "}; ");
    else if (declared->initialiser == INITIALISER_COPY)
        emit_value(self, variable, "(", "); ");
    else
        emit_value(self, variable, "", "; ");
}

/* Only a true declaration keeps the temporaries of its value alive. A static one does so for good.
 */
static void emit_static_declaration(emitter *self, const item *variable, guint index)
{
    const declared_variable *declared = &variable->variable;
    emit(self, "%sstatic %s%s nspy_made_%u%s", declared->alignment ? declared->alignment : "",
         declared->specifiers, declared->before, index, declared->after);
    emit_value(self, variable, declared->initialiser == INITIALISER_DIRECT ? "" : " =", "; ");
}

static void emit_making(emitter *self, const item *variable, guint index, const char *type,
                        const char *address)
{
    if (!variable->variable.has_temporaries) {
        emit_placement(self, variable, type, address);
        return;
    }
    emit_static_declaration(self, variable, index);
    emit(self, "nspy_move_to(%s, nspy_made_%u); ", address, index);
}

static void emit_typed(body *self, const item *variable, guint index)
{
    emitter *out = self->writer;
    g_autofree char *type = g_strdup_printf("nspy_type_%u", index);
    g_autofree char *storage = emit_storage(out, variable, type, index);
    g_autofree char *address = g_strdup_printf("nspy_address(%s)", storage);
    if (variable->variable.form == FORM_UNSIZED) {
        emit(out, "auto %s_probe = [&] ", type);
        emit_array_probe(out, variable);
        emit(out, "; typedef decltype(%s_probe())::nspy_type %s; ", type, type);
    } else {
        emit_typedef(out, variable, type);
    }
    /* `int n = 2 * n` reads the old n, but `T *p = f(sizeof *p)` needs the new p. */
    gboolean reads_old =
        variable->variable.reads_old && g_hash_table_contains(self->in_scope, item_name(variable));
    if (variable->variable.is_hoisted)
        emit(out,
             "static_assert(std::is_trivially_default_constructible<%s>::value, \"a goto jumps "
             "past the construction of %s\"); ",
             type, item_name(variable));
    if (reads_old)
        emit_making(out, variable, index, type, address);
    body_declare(self, variable);
    emit(out, UNUSED " %s%s &%s = *(%s *)%s; ", storage_of(self, variable), type,
         item_name(variable), type, address);
    if (!reads_old)
        emit_making(out, variable, index, type, address);
}

static void emit_run_sized(body *self, const item *variable, guint index, gboolean kept)
{
    emitter *out = self->writer;
    const char *name = item_name(variable);
    g_autofree char *type = g_strdup_printf("nspy_type_%u", index);
    emit_typedef(out, variable, type);
    body_declare(self, variable);
    emit(out, "%s &%s = *(%s *)nspy_rt_storage(%u, sizeof(%s), 0, 0); ", type, name, type, index,
         type);
    emit(out, "typedef std::remove_reference<decltype(%s[0])>::type %s_element; ", name, type);
    emit(out,
         "static_assert(std::is_trivial<%s_element>::value, \"an array of objects needs a constant "
         "size\"); ",
         type);
    if (kept)
        emit(out,
             "nspy_rt_bind(%u, \"%s\", (void *)%s, sizeof(%s), "
             "typeid(nspy_tag<%s_element>).name(), 0);",
             index, item_full_name(variable), name, type, type);
}

void emit_construction(body *self, const item *variable, guint index)
{
    emitter *out = self->writer;
    const plan_node *node = plan_node_of(out->plan, variable);
    gboolean kept = node->entry != NULL;
    const declared_variable *declared = &variable->variable;
    const char *name = item_name(variable);
    g_autofree char *slot = g_strdup_printf("(nspy_slot{%u})", index);
    /* Where functions see the variable, its storage is there before its declaration is reached. */
    variable_form form =
        declared->has_temporaries && !node->global ? FORM_REFERENCE : declared->form;
    switch (form) {
    case FORM_RUN_SIZED:
        emit_run_sized(self, variable, index, kept);
        return;
    case FORM_DEDUCED:
        emit(out, "auto *nspy_made_%u = ", index);
        emit_deduction(out, variable, slot);
        emit(out, "; ");
        body_declare(self, variable);
        emit(out, UNUSED " %sauto &%s = *nspy_made_%u; ", storage_of(self, variable), name, index);
        break;
    case FORM_REFERENCE:
        emit_static_declaration(out, variable, index);
        body_declare(self, variable);
        emit(out, UNUSED " %sauto &%s = nspy_made_%u; ", storage_of(self, variable), name, index);
        break;
    case FORM_BINDING:
        if (declared->value) {
            body_declare(self, variable);
            emit(out, "%s ", declared->value);
        }
        g_hash_table_add(self->in_scope, (void *)name);
        break;
    default:
        emit_typed(self, variable, index);
    }
    g_autofree char *is_owned =
        form == FORM_REFERENCE
            ? g_strdup_printf("!std::is_reference<decltype(nspy_made_%u)>::value", index)
            : g_strdup(form == FORM_BINDING ? "false" : "true");
    if (kept)
        emit(out, "nspy_bind(%u, \"%s\", %s, %s);", index, item_full_name(variable), name,
             is_owned);
}

/* A lambda's type has no name, so it is arrived at again from its text, which is not run. */
static void emit_unspellable(body *self, const item *variable)
{
    emitter *out = self->writer;
    const char *name = item_name(variable);
    item unguarded = *variable;
    unguarded.guard = NULL;
    emit_open(out, &unguarded, variable->uses, FALSE);
    /* Except that nvcc's wrapper of a __host__ __device__ lambda works only once one was made. */
    const char *value = variable->variable.value ? variable->variable.value : "";
    emit(out, "auto *nspy_like_%s = %s", name,
         *value == '[' && strstr(value, "__host__") ? "" : "true ? nullptr : ");
    if (variable->variable.form == FORM_DEDUCED)
        emit_deduction(out, variable, "");
    else if (variable->variable.form == FORM_REFERENCE)
        emit_value(out, variable, "new auto(", ")");
    emit(out,
         "; " UNUSED
         " auto &%s = nspy_variable<std::remove_reference<decltype(*nspy_like_%s)>::type>(\"%s\", "
         "false);",
         name, name, name);
    emit_close(out, &unguarded, FALSE);
}

static void emit_references(body *self, gboolean spellable)
{
    const plan *whole = self->writer->plan;
    for (guint i = 0; i < whole->reached->len; i++) {
        const plan_node *node = whole->reached->pdata[i];
        const char *name = item_name(node->item);
        if (!node->local || node->entry->state != ENTRY_DEFINED ||
            spellable != entry_has_named_type(node->entry))
            continue;
        g_hash_table_add(self->in_scope, (void *)name);
        emit_undefine(self->writer, name);
        if (spellable)
            emit(self->writer, UNUSED " %sauto &%s = nspy_variable<nspy_old_%s>(\"%s\", %s);\n",
                 storage_of(self, node->item), name, name, name, checks_type(node->entry));
        else
            emit_unspellable(self, node->item);
    }
}

void emit_earlier_variables(body *self)
{
    /* A lambda's text may use the others. */
    emit_references(self, TRUE);
    emit_references(self, FALSE);
}

gboolean plan_runs_once(const plan *self)
{
    for (guint i = 0; i < self->steps->len; i++) {
        const item *step = self->steps->pdata[i];
        if (step->kind == ITEM_VARIABLE &&
            (plan_node_of(self, step)->global || step->variable.form == FORM_REFERENCE ||
             step->variable.has_temporaries || is_seen_uncaptured(self, step)))
            return TRUE;
    }
    return FALSE;
}
