/* A plan with every declaration as the user wrote it. It is never run: variables from earlier cells
 * are only declared. The compiler reads it to word an error in the user's own terms, and clangd to
 * complete a name. */
#include "cell/emitter.h"

#include "base/text.h"

static gboolean is_live(const plan_node *node)
{
    return node->entry && node->entry->state == ENTRY_DEFINED;
}

/* Whether it can be declared without its value. A lambda, for one, cannot. */
static gboolean has_known_type(const plan_node *node)
{
    return is_live(node) ? entry_has_named_type(node->entry)
                         : node->item->variable.form == FORM_SPELLED;
}

static void emit_extern(emitter *self, const plan_node *node, const char *prefix)
{
    const declared_variable *declared = &node->item->variable;
    const char *name = item_name(node->item);
    if (!is_live(node) || entry_is_spelled(node->entry)) {
        emit(self, "extern %s%s %s%s%s;", declared->specifiers, declared->before, prefix, name,
             declared->after);
    } else if (declared->form == FORM_RUN_SIZED) {
        emit(self, "extern %s%s %s%s[1];", declared->specifiers, declared->before, prefix, name);
    } else {
        g_autofree char *type = entry_type_text(node->entry);
        emit(self, strpbrk(type, "([") ? "extern __typeof__(%s) %s%s;" : "extern %s %s%s;", type,
             prefix, name);
    }
}

static void emit_at_file_scope(emitter *self, const plan_node *node)
{
    item variable = *node->item;
    const char *name = item_name(&variable);
    variable.guard = is_live(node) ? NULL : variable.guard;
    emit_open(self, &variable, variable.uses, TRUE);
    if (is_live(node) && has_known_type(node))
        emit_extern(self, node, "nspy_earlier_");
    if (node->global && has_known_type(node))
        emit_extern(self, node, list_has(self->renamed, name) ? "nspy_global_" : "");
    else if (node->global)
        emit(self, "%s", variable.text);
    emit_close(self, &variable, TRUE);
}

/* Those of unknown type come last, as their text may use the others. */
static void emit_earlier(body *self, gboolean is_known)
{
    const plan *whole = self->writer->plan;
    for (guint i = 0; i < whole->reached->len; i++) {
        const plan_node *node = whole->reached->pdata[i];
        const char *name = item_name(node->item);
        if (!node->local || !is_live(node) || has_known_type(node) != is_known)
            continue;
        body_declare(self, node->item);
        emit_undefine(self->writer, name);
        if (is_known) {
            emit(self->writer, "auto &%s = nspy_earlier_%s;\n", name, name);
        } else {
            emit_open(self->writer, node->item, node->item->uses, FALSE);
            emit(self->writer, "%s", node->item->text);
            emit_close(self->writer, node->item, FALSE);
        }
    }
}

static void emit_step(body *self, const item *step)
{
    const declared_variable *declared = &step->variable;
    gboolean is_variable = step->kind == ITEM_VARIABLE || step->is_cell_local;
    gboolean is_written =
        is_variable && declared->written && step->cell == self->writer->plan->request.cell;
    if (*step->path || (is_variable && declared->form == FORM_BINDING) ||
        (is_written && !*declared->written))
        return;
    g_autofree char *text = statement_with_status(step);
    emit_open(self->writer, step, step->uses, FALSE);
    /* One declaration may make several names again, so each has a block of its own. */
    if (is_variable) {
        emit(self->writer, "{\n");
        g_ptr_array_add(self->blocks, (void *)step->guard);
    }
    emit_line(self->writer, step, is_written ? declared->written_line : step->line);
    emit(self->writer, "%s%s", is_written ? declared->written : text,
         step->kind == ITEM_EXPRESSION ? ";" : "");
    emit_close(self->writer, step, FALSE);
}

static void emit_statements(emitter *self, const char *attributes)
{
    g_autoptr(GHashTable) in_scope = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) blocks = g_ptr_array_new();
    body state = {self, in_scope, blocks};
    emit(self, "%sint nspy_body(%s)\n{\n", attributes,
         plan_uses_arguments(self->plan) ? "int argc, char **argv" : "");
    emit_renamed_constants(self);
    emit_earlier(&state, TRUE);
    emit_earlier(&state, FALSE);
    for (guint i = 0; i < self->plan->steps->len; i++)
        emit_step(&state, self->plan->steps->pdata[i]);
    for (guint i = 0; i < blocks->len; i++)
        emit(self, blocks->pdata[i] ? "#ifdef %s\n}\n#endif\n" : "}\n",
             (const char *)blocks->pdata[i]);
    emit(self, "return 0;\n}\n");
}

static int by_order(const void *a, const void *b)
{
    return (int)(*(const entry *const *)a)->order - (int)(*(const entry *const *)b)->order;
}

/* clangd reads the directives that open a file once, and again whenever they change. So they are
 * all of the notebook's headers, in an order that no cell alters, and a declaration ends them. */
static void emit_preamble(emitter *self)
{
    const notebook *book = self->plan->request.notebook;
    g_autoptr(GPtrArray) includes = g_ptr_array_new();
    for (guint i = 0; i < book->entries->len; i++)
        if (notebook_entry(book, i)->item->kind == ITEM_INCLUDE)
            g_ptr_array_add(includes, notebook_entry(book, i));
    g_ptr_array_sort(includes, by_order);
    emit(self, "#include <nspy_cell.h>\n");
    for (guint i = 0; i < includes->len; i++)
        emit(self, "%s\n", ((const entry *)includes->pdata[i])->item->text);
    emit(self, "namespace {}\n");
}

char *plan_emit_plain(const plan *self, plain_reader reader)
{
    g_autoptr(GHashTable) defined = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) suspended = g_ptr_array_new();
    g_autoptr(GPtrArray) renamed = plan_renamed(self);
    g_autoptr(GPtrArray) written = g_ptr_array_new();
    gboolean is_edited = reader == READER_CLANGD;
    emitter writer = {self,    g_string_new(NULL), defined,           suspended,
                      renamed, is_edited,          .written = written};
    if (is_edited) {
        emit_preamble(&writer);
    } else {
        emit_system_includes(&writer);
        emit(&writer, "#include <nspy_cell.h>\n");
    }
    for (guint i = 0; i < self->reached->len; i++) {
        const plan_node *node = self->reached->pdata[i];
        if (node->item->kind == ITEM_VARIABLE && !plan_is_plain_global(self, node) &&
            self->request.mode != PLAN_PROGRAM)
            emit_at_file_scope(&writer, node);
        else if (!is_edited || node->item->kind != ITEM_INCLUDE)
            emit_definition(&writer, node);
    }
    /* In a function of both sides, clangd offers the signatures of both. */
    if (self->request.mode != PLAN_PROGRAM)
        emit_statements(&writer, is_edited ? "__host__ __device__ " : "");
    return g_string_free(writer.out, FALSE);
}
