#include "cell/emitter.h"

#include <string.h>

#include "base/text.h"
#include "cell/libraries.h"

void emit(emitter *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(self->out, format, arguments);
    va_end(arguments);
}

void emit_line(emitter *self, const item *in, int line)
{
    g_autofree char *label = g_strescape(in->cell->label, NULL);
    if (!self->is_standalone)
        emit(self, "#line %d \"%s\"\n", line, label);
}

void emit_open(emitter *self, const item *next, const GPtrArray *uses, gboolean scoped)
{
    emit_macros_for(self, next, uses, scoped);
    if (next->guard)
        emit(self, "#ifdef %s\n", next->guard);
    if (scoped && next->pack)
        emit(self, "#pragma pack(push, %d)\n", next->pack);
    if (scoped && *next->scope)
        emit(self, "%s\n", next->scope);
    emit_decltype_open(self, next, uses);
    emit_line(self, next, next->line);
}

void emit_close(emitter *self, const item *next, gboolean scoped)
{
    emit(self, "\n");
    emit_decltype_close(self);
    for (const char *at = next->scope; scoped && (at = strchr(at, '{')); at++)
        emit(self, "}\n");
    if (scoped && next->pack)
        emit(self, "#pragma pack(pop)\n");
    if (next->guard)
        emit(self, "#endif\n");
    emit_restore_macros(self);
}

static gboolean declares_kept_variable(const plan *whole, const item *forward)
{
    const GPtrArray *list = g_hash_table_lookup(whole->index, item_name(forward));
    for (guint i = 0; whole->request.mode != PLAN_PROGRAM && list && i < list->len; i++) {
        const item *kept = ((const entry *)list->pdata[i])->item;
        if (kept->kind == ITEM_VARIABLE && !(forward->is_using && kept->path != forward->path))
            return TRUE;
    }
    return FALSE;
}

void emit_definition(emitter *self, const plan_node *node)
{
    const item *next = node->item;
    if (next->kind == ITEM_INCLUDE) {
        if (next->is_local_file || shares_statics(self, node))
            emit_include(self, node);
    } else if (next->kind == ITEM_VARIABLE && !plan_is_plain_global(self->plan, node)) {
        emit_variable_at_file_scope(self, node);
    } else if (next->kind == ITEM_FORWARD && declares_kept_variable(self->plan, next)) {
        /* `extern int n;` would clash with the reference that stands for n. */
    } else if (next->kind == ITEM_VARIABLE || !item_runs(next) ||
               self->plan->request.mode == PLAN_PROGRAM) {
        g_autofree char *shared = shares_statics(self, node) && next->kind != ITEM_VARIABLE
                                      ? plan_share_statics(self->plan, next, self->written)
                                      : NULL;
        emit_open(self, next, next->uses, TRUE);
        emit_text(self, next, shared ? shared : next->text);
        emit_close(self, next, TRUE);
        for (guint i = 0; next->kind == ITEM_GROUP && i < next->names->len; i++)
            g_hash_table_remove(self->defined, next->names->pdata[i]);
    }
}

/* Lets a last expression show a struct's members. Where they are private the overload drops out. */
static void emit_printer(emitter *self, const item *type)
{
    emit_open(self, type, type->fields, FALSE);
    emit(self,
         "namespace nspy_detail { template <class nspy_T> auto print(const nspy_T &nspy_v, "
         "rank<4>) -> "
         "decltype((typename std::enable_if<std::is_same<nspy_T, ::%s>::value>::type)0",
         item_full_name(type));
    for (guint i = 0; i < type->fields->len; i++)
        emit(self, ", (void)nspy_v.%s", (const char *)type->fields->pdata[i]);
    emit(self, ") {");
    for (guint i = 0; i < type->fields->len; i++) {
        const char *field = type->fields->pdata[i];
        emit(self, " put_value(\"%s.%s = \", nspy_v.%s);", i ? ", " : "{", field, field);
    }
    emit(self, " put(\"}\"); } }");
    emit_close(self, type, FALSE);
}

static gboolean shows_a_value(const plan *whole)
{
    const item *last = whole->steps->len ? whole->steps->pdata[whole->steps->len - 1] : NULL;
    return last && last->kind == ITEM_EXPRESSION;
}

void emit_system_includes(emitter *self)
{
    const plan *whole = self->plan;
    const entry *no_asserts = notebook_find(whole->request.notebook, "NDEBUG");
    if (no_asserts && no_asserts->item->kind == ITEM_MACRO)
        emit(self, "%s\n", no_asserts->item->text);
    for (guint i = 0; i < whole->reached->len; i++) {
        const plan_node *node = whole->reached->pdata[i];
        if (node->item->kind == ITEM_INCLUDE && !node->item->is_local_file &&
            !shares_statics(self, node))
            emit_include(self, node);
    }
}

static void emit_headers(emitter *self)
{
    const plan *whole = self->plan;
    emit_system_includes(self);
    emit(self, "#line 1 \"nspy\"\n#include <nspy_cell.h>\n");
    if (whole->request.mode == PLAN_SWEEP)
        emit(self, "#include <nspy_sweep.h>\n");
    if (whole->request.timing.kind)
        emit(self, "#include <nspy_time.h>\n");
    if (shows_a_value(whole))
        emit(self, "#include <nspy_show.h>\n");
}

GPtrArray *plan_renamed(const plan *self)
{
    GPtrArray *renamed = g_ptr_array_new();
    for (guint i = 0; i < self->reached->len; i++) {
        const plan_node *node = self->reached->pdata[i];
        gboolean is_constant = node->item->kind == ITEM_CONSTANT && node->item->is_const &&
                               !node->item->is_template && !node->item->is_device_only &&
                               self->request.mode != PLAN_PROGRAM;
        if ((node->global || is_constant) && !*node->item->path &&
            is_library_name(item_name(node->item)) && !plan_is_plain_global(self, node))
            list_add_once(renamed, item_name(node->item));
    }
    return renamed;
}

void emit_renamed_constants(emitter *self)
{
    for (guint i = 0; i < self->plan->reached->len; i++) {
        const item *next = ((const plan_node *)self->plan->reached->pdata[i])->item;
        if (next->kind != ITEM_CONSTANT || *next->path || !list_has(self->renamed, item_name(next)))
            continue;
        emit_open(self, next, next->uses, FALSE);
        emit(self, "[[maybe_unused]] %s%s", next->variable.is_static ? "" : "static ", next->text);
        emit_close(self, next, FALSE);
    }
}

char *plan_emit(const plan *self)
{
    g_autoptr(GHashTable) defined = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) suspended = g_ptr_array_new();
    g_autoptr(GPtrArray) renamed = plan_renamed(self);
    g_autoptr(GPtrArray) written = g_ptr_array_new();
    emitter writer = {self, g_string_new(NULL), defined, suspended, renamed, .written = written};
    emit_headers(&writer);
    for (guint i = 0; i < self->reached->len; i++)
        emit_definition(&writer, self->reached->pdata[i]);
    for (guint i = 0; shows_a_value(self) && i < self->reached->len; i++) {
        const item *type = ((const plan_node *)self->reached->pdata[i])->item;
        if (type->fields->len && type->names->len && !type->is_template)
            emit_printer(&writer, type);
    }
    if (self->request.mode != PLAN_PROGRAM)
        emit_body(&writer);
    return g_string_free(writer.out, FALSE);
}
