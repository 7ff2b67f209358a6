/* What a cell that builds must be told of: where it does not mean what one file would, and what it
 * has done to the notebook besides defining its names. */
#include "session/state.h"

#include "cell/lexer.h"
#include "cell/statics.h"

static void say_once(const job *task, gboolean is_warning, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Once in a cell, however many variants it builds. */
static void say_once(const job *task, gboolean is_warning, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_hash_table_add(task->session->shown_warnings, g_strconcat(task->label, text, NULL)))
        (is_warning ? output_warn : output_note)(task->out, "%s", text);
}

static gboolean is_named_by_statements(const plan *whole, const item *named)
{
    for (guint i = 0; i < whole->steps->len; i++)
        if (list_has(((const item *)whole->steps->pdata[i])->uses, item_name(named)))
            return TRUE;
    return FALSE;
}

static guint count_statics(const plan *whole, const char *code)
{
    g_autoptr(GArray) found =
        statics_find(code, FALSE, &(split_options){.known = whole->known}, NULL);
    return found->len;
}

/* A macro's text is not rewritten, so a static variable that it declares is not shared. Nor is that
 * of `STATIC int n;`. */
static const char *macro_with_static(const plan *whole, const item *user)
{
    g_autoptr(GPtrArray) names = plan_expand(whole, user, user->uses);
    for (guint i = 0; list_has(names, intern("static")) && i < names->len; i++) {
        const item *macro = plan_any_macro(whole, user, names->pdata[i]);
        if (!macro || macro->kind != ITEM_MACRO || !list_has(macro->uses, intern("static")))
            continue;
        g_autofree char *block = g_strdup_printf("{ %s; }", macro_body(macro));
        g_autofree char *spelled = text_replace(user->text, item_name(macro), macro_body(macro));
        if (count_statics(whole, block) ||
            count_statics(whole, spelled) > count_statics(whole, user->text))
            return item_name(macro);
    }
    return NULL;
}

/* What cannot go on from one cell to the next as it would in one file. */
static void show_fresh_starts(const job *task, const plan *whole, const item *user)
{
    g_autoptr(GPtrArray) names = plan_expand(whole, user, user->uses);
    /* Pasted into a name, the number does not matter. */
    if (list_has(names, intern("__COUNTER__")) && !list_has(names, intern("##")))
        say_once(task, TRUE,
                 "__COUNTER__ starts from 0 in each cell, and counts again in the definitions "
                 "that the cell uses, so their values can change from cell to cell.");
    if (list_has(names, intern("longjmp")) && item_runs(user) &&
        !g_hash_table_contains(whole->named, intern("setjmp")))
        say_once(
            task, TRUE,
            "longjmp cannot go back into a cell that has ended. Call setjmp in the same cell.");
    for (guint i = 0; user->kind == ITEM_CONSTANT && user->cell != whole->request.cell &&
                      i < user->variable.type_uses->len;
         i++) {
        const item *type = g_hash_table_lookup(whole->known, user->variable.type_uses->pdata[i]);
        if (type && type->kind == ITEM_TYPE && list_has(type->uses, intern("mutable")))
            say_once(task, TRUE,
                     "%s is a constant, so its mutable members start afresh in each cell.",
                     item_name(user));
    }
}

/* Whether the variable's class keeps its own address, and does not just write `this->x`. */
static gboolean type_uses_this(const plan *whole, const item *variable)
{
    for (guint i = 0; i < variable->variable.type_uses->len; i++) {
        const item *type =
            g_hash_table_lookup(whole->known, variable->variable.type_uses->pdata[i]);
        if (type && g_regex_match_simple("[=({]\\s*this\\s*[;,)}]", type->text, G_REGEX_RAW, 0))
            return TRUE;
    }
    return FALSE;
}

static void show_limits_of(const job *task, const plan *whole, const plan_node *node)
{
    const item *next = node->item;
    gboolean is_earlier = next->cell != whole->request.cell;
    gboolean is_code =
        next->kind == ITEM_FUNCTION || next->kind == ITEM_TYPE || next->kind == ITEM_OTHER;
    const char *macro =
        is_earlier && is_code && (!node->unasked || is_named_by_statements(whole, next))
            ? macro_with_static(whole, next)
            : NULL;
    show_fresh_starts(task, whole, next);
    if (!is_earlier && node->global && next->variable.has_temporaries &&
        type_uses_this(whole, next))
        say_once(task, TRUE,
                 "%s is moved after it is made, because a function of this cell uses it, so a "
                 "`this` that "
                 "it saved is out of date. Define that function in a later cell.",
                 item_name(next));
    if (macro)
        say_once(task, TRUE,
                 "%s:%d declares a static variable through the macro %s, so it starts afresh in "
                 "each cell.",
                 next->cell->label, next->line, macro);
    if (next->kind == ITEM_CONSTANT && next->is_device_only && !next->is_const &&
        !next->is_template && is_earlier && is_named_by_statements(whole, next))
        say_once(task, TRUE,
                 "%s holds the address of a device function, which is another in each cell. So it "
                 "starts "
                 "afresh in each, and a copy of it is good only in this one.",
                 item_name(next));
}

static void show_crossed(const job *task, const plan_side *side)
{
    const item *user = side->user->item, *overload = side->overload->item;
    const char *what = item_is_function(overload) || overload->is_operator
                           ? "the overload"
                           : "any overload brought in";
    if (side->user_is_first)
        say_once(task, FALSE,
                 "the code at %s:%d is older than %s at %s:%d, but may now call it, because %s. To "
                 "accept that, run %s again.",
                 user->cell->label, user->line, what, overload->cell->label, overload->line,
                 plan_rebuilds(side->user) ? "a lambda that captures is built again in each cell"
                                           : "it needs a definition that comes after that overload",
                 user->cell->label);
    else if (side->is_expected)
        say_once(task, FALSE,
                 "the code at %s:%d cannot call %s at %s:%d, because other definitions need that "
                 "code to come first. To call it, move it above that code in the same cell.",
                 user->cell->label, user->line, what, overload->cell->label, overload->line);
    else
        say_once(task, FALSE,
                 "the code at %s:%d cannot call the overload at %s:%d, because that overload now "
                 "uses it. If it used to, it now calls another. To accept that, run %s again.",
                 user->cell->label, user->line, overload->cell->label, overload->line,
                 user->cell->label);
}

/* Without an operator or a member, its user does not build. Without a specialisation it does. */
static void show_missing_specialisations(const job *task, const plan *whole)
{
    const notebook *book = whole->request.notebook;
    for (guint i = 0; i < book->entries->len; i++) {
        const entry *next = notebook_entry(book, i);
        const char *owner = next->item->attached->len ? next->item->attached->pdata[0] : NULL;
        if (next->shelved && next->item->is_template && !next->item->is_operator &&
            g_hash_table_contains(whole->named, owner))
            say_once(task, FALSE,
                     "this cell uses %s without what %s:%d defines for it, which no longer builds.",
                     owner, next->item->cell->label, next->item->line);
    }
}

void unit_show_limits(const job *task, const unit *built)
{
    const plan *whole = built->plan;
    if (!whole || whole->request.mode == PLAN_PROGRAM)
        return;
    const cell *written = whole->request.cell;
    for (guint i = 0; i < written->notes->len; i++)
        say_once(task, FALSE, "%s", (const char *)written->notes->pdata[i]);
    for (guint i = 0; i < whole->reached->len; i++)
        show_limits_of(task, whole, whole->reached->pdata[i]);
    show_missing_specialisations(task, whole);
    /* One note for each definition is enough, as running it again answers them all. */
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < whole->crossed->len; i++) {
        const plan_side *side = &g_array_index(whole->crossed, plan_side, i);
        if (g_hash_table_add(told, (void *)side->user))
            show_crossed(task, side);
    }
    const headers *outside = whole->request.notebook->headers;
    for (guint i = 0; outside && i < outside->too_large->len; i++)
        if (g_hash_table_add(task->session->shown_warnings, g_strdup(outside->too_large->pdata[i])))
            output_note(
                task->out,
                "%s comes to over 1 MiB, so nspy takes it for a library: its variables start "
                "afresh in each cell, and edits to its types go unnoticed.",
                (const char *)outside->too_large->pdata[i]);
    if (whole->request.copies_statics)
        say_once(
            task, TRUE,
            "this cell does not build with its static variables shared with other cells, so it has "
            "its own, which start afresh. One may be used where C++ needs a constant.");
}

void announce_changes(const job *task, const char *cause, const notebook_changes *changes)
{
    session *self = task->session;
    for (guint i = 0; self->runner && i < changes->forgotten->len; i++)
        runner_send(self->runner, REQUEST_FORGET, changes->forgotten->pdata[i],
                    strlen(changes->forgotten->pdata[i]) + 1);
    g_autofree char *retyped = text_list(changes->retyped, 30);
    g_autofree char *refused = text_list(changes->refused, 30);
    g_autofree char *kept = text_list(changes->kept, 30);
    gboolean are_many = changes->retyped->len > 1;
    if (*retyped)
        output_note(task->out,
                    "%s changed the type of %s, so %s dropped. %%restore makes %s again.", cause,
                    retyped, are_many ? "they were" : "it was", are_many ? "them" : "it");
    if (*refused)
        output_note(task->out,
                    "later cells keep the notebook's %s, not this program's, because variables "
                    "depend on it.",
                    refused);
    if (*kept)
        say_once(task, FALSE,
                 "this cell no longer defines %s, but the old definition is in use, so it stays. "
                 "%%del forgets it.",
                 kept);
    g_ptr_array_extend(self->edited_out, changes->removed, NULL, NULL);
}

void note_overloads(const job *task, const cell *added)
{
    g_autoptr(GPtrArray) noted = g_ptr_array_new();
    /* With an id, an edit has replaced its old self. And `nspy run` runs each cell only once. */
    for (guint i = 0; !added->id && !task->headless && i < added->items->len; i++) {
        const item *function = added->items->pdata[i];
        const entry *own = notebook_entry_of(task->session->notebook, function);
        const item *other = own && own->order == own->defined_at
                                ? notebook_overload(task->session->notebook, function)
                                : NULL;
        if (!other || list_has(noted, item_name(function)))
            continue;
        g_ptr_array_add(noted, (void *)item_name(function));
        output_note(
            task->out,
            "%s has other parameters than at %s:%d, so both versions exist. If this was an edit, "
            "use %%del %s and run it again.",
            item_full_name(function), other->cell->label, other->line, item_full_name(function));
    }
}

void session_end_cell(const job *task)
{
    /* This waits for the end, as a later part of the cell may define them again. */
    GPtrArray *names = task->session->edited_out;
    for (guint i = names->len; i--;) {
        const char *last = strrchr(names->pdata[i], ':');
        if (notebook_find(task->session->notebook, last ? last + 1 : names->pdata[i]))
            g_ptr_array_remove_index(names, i);
    }
    g_autofree char *listed = text_list(names, 30);
    if (names->len)
        output_note(task->out, "this cell no longer defines %s, so %s forgotten.", listed,
                    names->len > 1 ? "they are" : "it is");
    g_ptr_array_set_size(names, 0);
}

/* Whether the type is, or may hold, a container or some other structure with rules of its own. */
static gboolean is_structured(const notebook *book, GHashTable *index, const entry *variable)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    entry_type_uses(variable, names);
    text_free_names(variable->type ? variable->type : "", names);
    notebook_hash(book, index, names, REACH_TYPES);
    for (guint i = 0; i < names->len; i++)
        if (word_in(names->pdata[i], "std thrust new delete malloc free"))
            return TRUE;
    return FALSE;
}

void explain_kept_variables(const job *task, const unit *built, const outcome *run, GError **error)
{
    const notebook *book = task->session->notebook;
    g_autoptr(GHashTable) index = notebook_index(book);
    g_autoptr(GPtrArray) in_use = g_ptr_array_new();
    g_autoptr(GPtrArray) damaged = g_ptr_array_new();
    for (guint i = 0; run->stop.cause == STOP_INTERRUPT && i < built->plan->steps->len; i++) {
        const item *step = built->plan->steps->pdata[i];
        if (step->line == run->stop.line)
            g_ptr_array_extend(in_use, step->uses, NULL, NULL);
    }
    notebook_hash(book, index, in_use, REACH_CODE);
    for (guint i = 0; i < in_use->len; i++) {
        const entry *variable = notebook_find(book, in_use->pdata[i]);
        if (!variable || !entry_has_value(variable) || variable->item->kind != ITEM_VARIABLE)
            continue;
        /* A lambda or a reference leads to other variables. */
        for (guint u = 0;
             (variable->item->variable.has_lambda || variable->item->variable.is_alias) &&
             u < variable->item->uses->len;
             u++)
            list_add_once(in_use, variable->item->uses->pdata[u]);
        if (is_structured(book, index, variable))
            list_add_once(damaged, item_full_name(variable->item));
    }
    g_autofree char *listed = text_list(damaged, 10);
    error_add_line(error, "The notebook's variables are kept.");
    if (damaged->len)
        error_add_line(
            error,
            "But %s %s in use, and may be left half changed: using a damaged container can hang "
            "or crash. Declaring it again is safe.",
            listed, damaged->len > 1 ? "were" : "was");
    for (guint i = 0; i < damaged->len; i++)
        runner_send(task->session->runner, REQUEST_DISTRUST, damaged->pdata[i],
                    strlen(damaged->pdata[i]) + 1);
}
