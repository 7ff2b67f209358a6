#include "compile/disassembly.h"

#include <glib/gstdio.h>

#include "base/places.h"
#include "base/text.h"
#include "compile/machine_code.h"

typedef struct reader {
    char *toolkit_root;
    GHashTable *is_library; /* by interned file */
    GHashTable *labels;     /* of this kernel, to the index of the next instruction */
    GArray *kernel;
    instruction place;   /* of the instructions that follow */
    gboolean is_between; /* an instruction has come since the last place */
    gboolean has_users;
} reader;

static void instruction_clear(void *data) { g_free(((instruction *)data)->text); }

static gboolean is_library(reader *self, const char *file)
{
    void *known = NULL;
    if (g_hash_table_lookup_extended(self->is_library, file, NULL, &known))
        return known != NULL;
    const char *name = place_name(file);
    g_autofree char *real = *name == '/' ? realpath(file, NULL) : NULL;
    gboolean found = real && (starts_with(real, self->toolkit_root) ||
                              starts_with(real, "/usr/include/") || starts_with(real, "/usr/lib/"));
    g_hash_table_insert(self->is_library, (void *)file, GINT_TO_POINTER(found));
    return found;
}

/* Inlined code has a place for each call that led to it, the innermost first. */
static void add_place(reader *self, const char *file, const char *line)
{
    source_line next = {intern(file), (int)g_ascii_strtoll(line, NULL, 10)};
    if (self->is_between) {
        self->place.origin = self->place.users = next;
        self->is_between = self->has_users = FALSE;
    }
    if (!self->has_users && !is_library(self, next.file)) {
        self->place.users = next;
        self->has_users = TRUE;
    }
}

static void add_instruction(reader *self, const char *offset, const char *text)
{
    instruction added = self->place;
    const char *target = strstr(text, "BRA") ? strstr(text, "`(") : NULL;
    g_autofree char *label = target ? g_strndup(target + 2, strcspn(target + 2, ")")) : NULL;
    void *start = NULL;
    added.offset = (guint)g_ascii_strtoull(offset, NULL, 16);
    added.text = g_strdup(text);
    g_array_append_val(self->kernel, added);
    self->is_between = TRUE;
    /* A branch to an earlier label closes a loop. */
    if (label && g_hash_table_lookup_extended(self->labels, label, NULL, &start))
        for (guint i = GPOINTER_TO_UINT(start); i < self->kernel->len; i++)
            g_array_index(self->kernel, instruction, i).loops++;
}

static void add_kernel(reader *self, const char *symbol, GHashTable *code)
{
    g_autofree char *name = text_demangle_symbol(symbol);
    self->kernel = g_array_new(FALSE, FALSE, sizeof(instruction));
    self->place = (instruction){0};
    self->is_between = TRUE;
    g_array_set_clear_func(self->kernel, instruction_clear);
    g_hash_table_remove_all(self->labels);
    g_hash_table_insert(code, (void *)intern(name), self->kernel);
}

/* Adds each kernel of what `nvdisasm -c -gi` printed. Files under `toolkit_root` are not the
 * user's. */
static void read_kernels(const char *sass, const char *toolkit_root, GHashTable *code)
{
    enum { SYMBOL = 1, FILE_NAME, LINE, OFFSET, TEXT, LABEL };
    g_autoptr(GRegex) pattern =
        g_regex_new("^[ \t]*(?:\\.section\\s+\\.text\\.([^,]+)|//## File \"(.*?)\", line (\\d+)|"
                    "/\\*([[:xdigit:]]+)\\*/ +(.*?) *;|(\\.L\\w+):)",
                    G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_OPTIMIZE, 0, NULL);
    g_autofree char *real = realpath(toolkit_root, NULL);
    g_autofree char *root = g_strconcat(real ? real : toolkit_root, "/", NULL);
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    reader self = {root, files, .labels = labels};
    for (g_regex_match(pattern, sass, 0, &found); g_match_info_matches(found);
         g_match_info_next(found, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(found);
        int last = g_match_info_get_match_count(found) - 1;
        if (last == SYMBOL)
            add_kernel(&self, parts[SYMBOL], code);
        else if (self.kernel && last == LINE)
            add_place(&self, parts[FILE_NAME], parts[LINE]);
        else if (self.kernel && last == TEXT)
            add_instruction(&self, parts[OFFSET], parts[TEXT]);
        else if (self.kernel)
            g_hash_table_insert(labels, g_strdup(parts[LABEL]), GUINT_TO_POINTER(self.kernel->len));
    }
}

/* nvdisasm is slow to start, so it reads all of a cubin unless that has a library's kernels. */
static gboolean is_small(GBytes *cubin) { return g_bytes_get_size(cubin) <= 256 << 10; }

/* `only` is the index of one kernel's symbol, or 0 for all. FALSE if there is no nvdisasm. */
static gboolean start(disassembly *self, const compiler *owner, const build *made, GBytes *cubin,
                      int only)
{
    g_autofree char *program = toolkit_program(owner->toolkit, "nvdisasm");
    g_autofree char *one = only ? g_strdup_printf("--cuda-function-index=%d", only) : NULL;
    disassembly_clear(self);
    if (!program)
        return FALSE;
    self->cubin = g_bytes_ref(cubin);
    self->path = compiler_file(owner, made->id, "shown.cubin");
    const char *argv[] = {program, "-c", "-gi", self->path, one, NULL};
    if (g_file_set_contents_full(self->path, g_bytes_get_data(cubin, NULL),
                                 (gssize)g_bytes_get_size(cubin), G_FILE_SET_CONTENTS_NONE, 0600,
                                 NULL))
        process_start(&self->reader, &(process_options){.argv = argv, .merge_output = TRUE}, NULL);
    return TRUE;
}

void disassembly_begin(disassembly *self, const compiler *owner, const build *made,
                       int architecture)
{
    g_autoptr(GBytes) cubin = machine_code_cubin(made->path, NULL, architecture, &(int){0});
    if (cubin && is_small(cubin))
        start(self, owner, made, cubin, 0);
}

void disassembly_clear(disassembly *self)
{
    process_finish(&self->reader, 0);
    if (self->path)
        g_unlink(self->path);
    g_clear_pointer(&self->path, g_free);
    g_clear_pointer(&self->cubin, g_bytes_unref);
}

const char *disassemble(disassembly *self, const compiler *owner, const build *made,
                        const char *kernel, int architecture, gboolean is_alone, GHashTable *code)
{
    int symbol = 0;
    g_autoptr(GBytes) cubin = machine_code_cubin(made->path, kernel, architecture, &symbol);
    if (!cubin)
        return NULL;
    int only = is_alone || !is_small(cubin) ? symbol : 0;
    gboolean has_begun = !only && self->cubin && g_bytes_equal(self->cubin, cubin);
    if (!has_begun && !start(self, owner, made, cubin, only))
        return "this toolkit lacks nvdisasm: pip install nvidia-cuda-nvdisasm";
    g_autofree char *sass = process_collect(&self->reader);
    disassembly_clear(self);
    if (!sass)
        return "nvdisasm could not read the kernels. It may be older than nvcc";
    read_kernels(sass, owner->toolkit->root, code);
    return NULL;
}
