#include "session/state.h"

#include "cell/lexer.h"

#define CHANGING_OPERATORS "++ -- += -= *= /= %= &= |= ^="

enum { MOST_ENTRIES = 2000 };

void journal_entry_free(void *data)
{
    journal_entry *self = data;
    GPtrArray *lists[] = {self->makes,  self->touches,           self->flags,
                          self->axes,   self->axis_declarations, self->aliases,
                          self->changes};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    g_hash_table_unref(self->overrides);
    g_array_unref(self->definitions);
    g_free(self->code);
    g_free(self->point);
    g_free(self);
}

GPtrArray *journal_new(void) { return g_ptr_array_new_with_free_func(journal_entry_free); }

static void append_step(GString *code, const item *step)
{
    /* The variable before it has the text of the whole structured binding. */
    if (step->variable.form == FORM_BINDING)
        return;
    if (step->guard)
        g_string_append_printf(code, "#ifdef %s\n", step->guard);
    g_string_append_printf(code, step->kind == ITEM_EXPRESSION ? "%s(void)(%s);" : "%s%s",
                           step->scope, step->text);
    for (const char *at = step->scope; (at = strchr(at, '{')); at++)
        g_string_append(code, " }");
    g_string_append(code, step->guard ? "\n#endif\n" : "\n");
}

static gboolean is_number(const declared_variable *declared)
{
    return declared->form == FORM_SPELLED && declared->specifiers &&
           !strchr(declared->before, '*') && !*declared->after &&
           g_regex_match_simple("^(\\s|const|static|volatile|(un)?signed|long|short|u?int(\\d+_t)?|"
                                "char|bool|float|double|size_t)*$",
                                declared->specifiers, G_REGEX_RAW, 0);
}

static void note_definitions(journal_entry *into, const plan *whole)
{
    for (guint i = 0; i < whole->request.notebook->entries->len; i++) {
        const item *next = notebook_entry(whole->request.notebook, i)->item;
        if (!item_is_variable(next) && next->names->len &&
            g_hash_table_contains(whole->named, item_name(next)))
            g_array_append_vals(into->definitions,
                                &(used_definition){item_full_name(next), next->hash}, 1);
    }
}

static void note_changed_macro(journal_entry *into, const plan *whole, const item *step)
{
    g_autoptr(GPtrArray) names = plan_expand(whole, step, step->uses);
    for (guint i = 0; i < names->len; i++) {
        const GPtrArray *others = g_hash_table_lookup(step->cell->conditional, names->pdata[i]);
        const item *last = others ? others->pdata[others->len - 1] : NULL;
        if (item_outlasts_macro(step, names->pdata[i]) ||
            (last && last->index > step->index + last->is_inner))
            into->changed_macro = names->pdata[i];
    }
}

static gboolean names_any(const plan *whole, const char *words)
{
    g_auto(GStrv) names = g_strsplit(words, " ", 0);
    for (char **name = names; *name; name++)
        if (g_hash_table_contains(whole->named, intern(*name)))
            return TRUE;
    return FALSE;
}

/* Whether a definition has static or device variables of its own, or an #include has and the cell
 * names something from a header. */
static gboolean has_state(const plan *whole, const plan_node *node)
{
    const item *next = node->item;
    if (next->kind != ITEM_INCLUDE)
        return node->has_statics ||
               (next->kind == ITEM_CONSTANT && next->is_device_only && next->is_template);
    gboolean has_any = node->has_statics, is_named = FALSE;
    for (guint f = 0; (next->is_local_file || has_any) && f < whole->included->len; f++) {
        const GPtrArray *items = ((const cell *)whole->included->pdata[f])->items;
        for (guint i = 0; i < items->len; i++) {
            const item *defined = items->pdata[i];
            has_any |= defined->kind == ITEM_DEVICE_VARIABLE;
            is_named |= defined->kind != ITEM_GROUP &&
                        g_hash_table_contains(whole->named, item_name(defined));
        }
    }
    return has_any && is_named;
}

/* A declaration or an assignment may point one of its variables at another's memory: at a plain
 * number's only if it has an `&`. It may also point one at a function's or a header's variables. */
static void note_aliases(journal_entry *into, const plan *whole, const item *step)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    if (step->kind != ITEM_VARIABLE && !strchr(step->text, '='))
        return;
    for (guint i = 0; i < whole->reached->len; i++) {
        const item *next = ((const plan_node *)whole->reached->pdata[i])->item;
        if (item_is_variable(next) && (next == step || list_has(step->uses, item_name(next))) &&
            (strchr(step->text, '&') || !is_number(&next->variable)))
            list_add_once(names, item_full_name(next));
    }
    for (guint i = 0; names->len && i < whole->reached->len; i++) {
        const plan_node *node = whole->reached->pdata[i];
        if (!item_is_variable(node->item) && has_state(whole, node))
            list_add_once(names, node->item->key);
    }
    if (names->len > 1)
        g_ptr_array_add(into->aliases, g_steal_pointer(&names));
}

/* A statement that only prints or shows values. */
static gboolean only_reads(const item *step)
{
    g_autoptr(tokens) all = tokens_new(step->text);
    for (guint i = 0; i < all->count; i++)
        if (token_in(all, i, CHANGING_OPERATORS " <<< & cin delete") ||
            (token_is(all, i, "=") && !token_is(all, i - 1, ">")) ||
            (token_is(all, i + 1, "(") && token_is_name(all, i) &&
             !token_in(all, i, "printf puts size sizeof if for")))
            return FALSE;
    return step->kind != ITEM_VARIABLE;
}

/* A plain number changes only by an operator, through a reference, or as a whole argument of a
 * call. */
static gboolean may_change_number(const item *step, const char *name)
{
    g_autoptr(tokens) all = tokens_new(step->text);
    for (guint i = 0; i < all->count; i++)
        if (all->at[i].text == name &&
            (token_in(all, i - 1, "& ++ -- >") || token_in(all, i + 1, "= " CHANGING_OPERATORS) ||
             token_is(all, i + 2, "=") || token_is(all, i + 3, "=") || step->variable.is_alias ||
             (token_in(all, i - 1, "( ,") && token_in(all, i + 1, ", )") &&
              !strstr(step->text, "<<<"))))
            return TRUE;
    return FALSE;
}

/* `others` are the nodes of the variables that the cell uses and does not make. */
static void note_changes(journal_entry *into, const plan *whole, const item *step,
                         const GPtrArray *others)
{
    g_autoptr(GPtrArray) names = plan_expand(whole, step, step->uses);
    for (guint i = 0; i < others->len; i++) {
        const plan_node *node = others->pdata[i];
        const item *variable = node->item;
        gboolean is_direct = variable->kind == ITEM_VARIABLE && !node->global;
        gboolean is_plain =
            is_direct && names->len == step->uses->len && !step->variable.has_lambda;
        if (is_direct && !list_has(names, item_name(variable)))
            continue;
        if (!is_plain || !is_number(&variable->variable) ||
            may_change_number(step, item_name(variable)))
            list_add_once(into->changes,
                          item_is_variable(variable) ? item_full_name(variable) : variable->key);
    }
}

static void note_variables(journal_entry *into, const plan *whole)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (guint i = 0; i < whole->reached->len; i++) {
        const plan_node *node = whole->reached->pdata[i];
        const item *next = node->item;
        if (!item_is_variable(next) && !has_state(whole, node))
            continue;
        gboolean is_made = (next->cell == whole->request.cell || list_has(whole->steps, next)) &&
                           !next->variable.reads_old;
        list_add_once(is_made ? into->makes : into->touches,
                      item_is_variable(next) ? item_full_name(next) : next->key);
        if (!is_made)
            g_ptr_array_add(others, (void *)node);
    }
    for (guint i = 0; i < whole->steps->len; i++)
        if (!only_reads(whole->steps->pdata[i]))
            note_changes(into, whole, whole->steps->pdata[i], others);
}

static void read_plan(journal_entry *into, const plan *whole)
{
    GString *code = g_string_new(NULL);
    into->has_all_includes = whole->request.all_includes;
    note_definitions(into, whole);
    note_variables(into, whole);
    into->changes_settings =
        names_any(whole, "cudaFuncSetAttribute cudaSetDevice cudaDeviceSetLimit "
                         "cudaDeviceEnablePeerAccess srand setenv chdir");
    for (guint i = 0; i < whole->steps->len; i++) {
        const item *step = whole->steps->pdata[i];
        if (step->cell != whole->request.cell)
            continue;
        /* A plain `return` ends the cell, but must not end the exported program. */
        if (!step->guard &&
            g_regex_match_simple("^return\\s*(0|EXIT_SUCCESS)?\\s*;", step->text, G_REGEX_RAW, 0))
            break;
        append_step(code, step);
        note_changed_macro(into, whole, step);
        note_aliases(into, whole, step);
    }
    /* Each cell numbers its arrays from 0, and their values depend on that. */
    if (names_any(whole, "nspy_alloc nspy_zeros nspy_rand nspy_randn nspy_randn_as"))
        g_string_append(code, "nspy_rt_next_cell();\n");
    into->code = g_string_free(code, FALSE);
}

journal_entry *journal_entry_new(const job *task, const unit *built)
{
    journal_entry *self = g_new(journal_entry, 1);
    *self = (journal_entry){
        .label = task->label,
        .makes = g_ptr_array_new(),
        .touches = g_ptr_array_new(),
        .changes = g_ptr_array_new(),
        .flags = job_copy_flags(task),
        .is_program = !built->plan || built->request.mode == PLAN_PROGRAM,
        .is_c = built->product == PRODUCT_C_MODULE,
        .axes = g_ptr_array_new(),
        .axis_declarations = g_ptr_array_new_with_free_func(g_free),
        .overrides = g_hash_table_new(NULL, NULL),
        .aliases = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .definitions = g_array_new(FALSE, FALSE, sizeof(used_definition)),
    };
    if (built->plan)
        read_plan(self, built->plan);
    return self;
}

static journal_entry *add_entry(const job *task, const unit *built, gboolean measures)
{
    journal_entry *added = journal_entry_new(task, built);
    added->measures = measures;
    const journal_entry *last = task->session->journal->len
                                    ? task->session->journal->pdata[task->session->journal->len - 1]
                                    : NULL;
    if (last &&
        (last->is_program || !(last->makes->len || (last->touches->len && !last->measures))))
        g_ptr_array_set_size(task->session->journal, (int)task->session->journal->len - 1);
    if (task->session->journal->len == MOST_ENTRIES)
        g_ptr_array_remove_index(task->session->journal, 0);
    g_ptr_array_add(task->session->journal, added);
    return added;
}

void journal_add(const job *task, const unit *built, gboolean measures)
{
    journal_entry *added = add_entry(task, built, measures);
    const char *whole = built->plan ? built->request.cell->source : unit_program_text(built);
    if (added->is_program) {
        g_free(added->code);
        added->code = g_strchomp(g_strdup(whole + strspn(whole, "\n")));
    }
    added->needs_notebook = built->plan != NULL;
}

void journal_add_sweep(const job *task, const unit *built, const GPtrArray *axes,
                       const char *const *point)
{
    journal_entry *added = add_entry(task, built, TRUE);
    GString *text = g_string_new(NULL);
    g_free(added->code);
    added->code = g_strdup(built->request.cell->source);
    added->needs_notebook = TRUE;
    g_ptr_array_set_size(added->makes, 0);
    for (guint i = 0; i < axes->len; i++) {
        const axis *next = axes->pdata[i];
        g_string_append_printf(text, "%s%s=%s", i ? " " : "", next->name, point[i]);
        if (next->is_macro) {
            g_hash_table_insert(added->overrides, (void *)next->name, (void *)intern(point[i]));
        } else {
            g_ptr_array_add(added->axes, (void *)next->name);
            g_ptr_array_add(added->axis_declarations, axis_fixed_declaration(next, point[i]));
        }
    }
    added->point = g_string_free(text, FALSE);
}

void journal_fail_last(GPtrArray *journal)
{
    ((journal_entry *)journal->pdata[journal->len - 1])->failed = TRUE;
}

void journal_lose_runner(GPtrArray *journal)
{
    for (guint i = 0; i < journal->len; i++)
        ((journal_entry *)journal->pdata[i])->undone = TRUE;
}

static gboolean has_any(const GPtrArray *names, const GPtrArray *wanted)
{
    for (guint i = 0; i < names->len; i++)
        if (list_has(wanted, names->pdata[i]))
            return TRUE;
    return FALSE;
}

/* Adds to `names` those that the first `count` entries may have pointed at the same memory. */
static void add_aliases(GPtrArray *names, const GPtrArray *journal, guint count)
{
    for (guint known = 0; known < names->len;) {
        known = names->len;
        for (guint i = 0; i < count; i++) {
            const GPtrArray *groups = ((const journal_entry *)journal->pdata[i])->aliases;
            for (guint g = 0; g < groups->len; g++) {
                const GPtrArray *group = groups->pdata[g];
                for (guint n = 0; n < group->len && has_any(group, names); n++)
                    list_add_once(names, group->pdata[n]);
            }
        }
    }
}

/* Going back past an entry, what it made is no longer wanted, and what it used is. */
static void pass_over(GPtrArray *wanted, const journal_entry *passed)
{
    for (guint n = 0; n < passed->makes->len; n++)
        g_ptr_array_remove(wanted, passed->makes->pdata[n]);
    for (guint n = 0; n < passed->touches->len; n++)
        list_add_once(wanted, passed->touches->pdata[n]);
}

GPtrArray *journal_needs(const GPtrArray *journal, gboolean all, GPtrArray *failed)
{
    const journal_entry *last = journal->pdata[journal->len - 1];
    g_autoptr(GPtrArray) wanted = g_ptr_array_copy(last->touches, NULL, NULL);
    GPtrArray *needed = g_ptr_array_new();
    for (guint i = last->is_program ? 0 : journal->len - 1; i--;) {
        const journal_entry *next = journal->pdata[i];
        g_autoptr(GPtrArray) reachable = g_ptr_array_copy(wanted, NULL, NULL);
        gboolean counts = all && !next->measures && !next->undone;
        if (counts)
            add_aliases(reachable, journal, i);
        gboolean makes = has_any(next->makes, wanted);
        if (!makes && !(counts && has_any(next->touches, reachable)))
            continue;
        if (next->failed && failed)
            g_ptr_array_insert(failed, 0, (void *)next);
        if (next->failed && !makes)
            continue;
        g_ptr_array_insert(needed, 0, (void *)next);
        pass_over(wanted, next);
    }
    return needed;
}

GPtrArray *journal_leading_to(const GPtrArray *entries, const GPtrArray *names)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_copy((GPtrArray *)names, NULL, NULL);
    GPtrArray *needed = g_ptr_array_new();
    for (guint i = entries->len; i--;) {
        const journal_entry *next = entries->pdata[i];
        g_autoptr(GPtrArray) reachable = g_ptr_array_copy(wanted, NULL, NULL);
        add_aliases(reachable, entries, i);
        if (!next->changes_settings && !has_any(next->makes, wanted) &&
            !has_any(next->changes, reachable))
            continue;
        g_ptr_array_insert(needed, 0, (void *)next);
        pass_over(wanted, next);
    }
    return needed;
}

GPtrArray *journal_redefined(const GPtrArray *entries, const notebook *now)
{
    g_autoptr(GHashTable) current = g_hash_table_new(g_int64_hash, g_int64_equal);
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < now->entries->len; i++)
        g_hash_table_add(current, (void *)&notebook_entry(now, i)->item->hash);
    for (guint i = 0; i < entries->len; i++) {
        const GArray *used = ((const journal_entry *)entries->pdata[i])->definitions;
        for (guint d = 0; d < used->len; d++)
            if (!g_hash_table_contains(current, &g_array_index(used, used_definition, d).hash))
                list_add_once(names, g_array_index(used, used_definition, d).name);
    }
    return names;
}
