#include "compile/build.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/text.h"

static const struct {
    const char *mark, *library;
} libraries[] = {
    {"cublasLt", "cublasLt"},   {"cublas", "cublas"}, {"curand.h", "curand"},
    {"curandCreate", "curand"}, {"cufft", "cufft"},   {"cusparse", "cusparse"},
    {"cusolver", "cusolver"},   {"cudnn", "cudnn"},   {"nccl", "nccl"},
    {"nvrtc", "nvrtc"},         {"<cuda.h>", "cuda"}, {"\"cuda.h\"", "cuda"},
    {"`cuInit", "cuda"},        {"`cuGet", "cuda"},   {"`cuTensorMap", "cuda"},
    {"`cuMem", "cuda"},
};

static void add(GPtrArray *argv, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void add(GPtrArray *argv, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(argv, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static gboolean has_flag(const GPtrArray *flags, const char *pattern)
{
    for (guint i = 0; flags && i < flags->len; i++)
        if (g_regex_match_simple(pattern, flags->pdata[i], G_REGEX_RAW, 0))
            return TRUE;
    return FALSE;
}

static void add_once(GPtrArray *argv, const char *text)
{
    if (!g_ptr_array_find_with_equal_func(argv, text, g_str_equal, NULL))
        add(argv, "%s", text);
}

/* Links the toolkit's libraries that `text`, a source or a linker's complaint, mentions. */
static void add_libraries(const compiler *self, const char *text, GPtrArray *argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++) {
        g_autofree char *path = strstr(text, libraries[i].mark)
                                    ? toolkit_library(self->toolkit, libraries[i].library)
                                    : NULL;
        if (!path)
            continue;
        g_autofree char *folder = g_path_get_dirname(path);
        g_autofree char *search = g_strconcat("-L", folder, NULL);
        g_autofree char *link = g_strconcat("-l:", strrchr(path, '/') + 1, NULL);
        add_once(argv, search);
        add_once(argv, link);
    }
}

gboolean build_learn_from_failure(const compiler *self, build *failed)
{
    guint before = failed->added_flags->len;
    /* The two linkers quote differently. */
    g_autofree char *log = text_replace(failed->log, "reference to '", "reference to `");
    if (strstr(log, "undefined reference"))
        add_libraries(self, log, failed->added_flags);
    if (strstr(log, "undefined reference to `omp_"))
        add_once(failed->added_flags, build_is_c(failed) ? "-fopenmp" : "-Xcompiler=-fopenmp");
    if (strstr(failed->log, "extended-lambda"))
        add_once(failed->added_flags, "--extended-lambda");
    if (strstr(failed->log, "separate compilation mode") || strstr(failed->log, "-rdc=true") ||
        strstr(failed->log, "__cudaRegisterLinkedBinary"))
        add_once(failed->added_flags, "-rdc=true");
    return failed->added_flags->len > before;
}

/* The linker's options go in a file, as nvcc would split them at commas and spaces. The host
 * compiler reads it in place of the argument after an -Xlinker, so the first needs none. */
static void add_linker_option(GString *file, const char *option, const char *value)
{
    g_string_append_printf(file, "-Xlinker \"%s", option);
    for (; *value; value++)
        g_string_append_printf(file, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
    g_string_append(file, "\"\n");
}

static char *write_linker_options(const compiler *self, const build *next)
{
    g_autofree char *exports = paths_installed("share/nspy/cell.map");
    g_autofree char *runtime = paths_installed("lib/nspy/libnspy-runtime.so");
    g_autofree char *folder = g_path_get_dirname(self->toolkit->runtime);
    /* With all else local, a user's `step` or `error` cannot bind to libc's. Unused functions go,
     * so that one may call a function that a later cell will define. */
    g_autoptr(GString) file =
        g_string_new("--no-undefined -Wl,--gc-sections,--allow-shlib-undefined\n");
    add_linker_option(file, "--version-script=", exports);
    /* With no name, gold writes the output's path into it, and no two builds are alike. */
    add_linker_option(file, "-soname=", "nspy-cell");
    add_linker_option(file, "-rpath=", folder);
    for (guint i = 0; i < self->wrapped->len; i++)
        add_linker_option(file, "--wrap=", self->wrapped->pdata[i]);
    for (guint i = 0; i < next->flags->len; i++)
        if (g_str_has_prefix(next->flags->pdata[i], "-L") && strlen(next->flags->pdata[i]) > 2)
            add_linker_option(file, "-rpath=", (const char *)next->flags->pdata[i] + 2);
    g_string_append(file, "-Wl,--no-as-needed\n");
    add_linker_option(file, "", runtime);
    add_linker_option(file, "", self->toolkit->runtime);
    g_string_append(file, "-Wl,--as-needed\n");
    char *path = compiler_file(self, next->id, "ld");
    g_file_set_contents_full(path, file->str, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    return path;
}

/* Returns the link's path, or the target's if none can be made. */
static char *link_in_scratch(const compiler *self, const char *name, const char *target)
{
    g_autofree char *path = g_build_filename(self->directory, name, NULL);
    return g_strdup(!symlink(target, path) || errno == EEXIST ? path : target);
}

static void add_nvcc_options(const compiler *self, const build *next, GPtrArray *argv)
{
    static const char separate[] = "^(-rdc|--relocatable-device-code)(=true)?$|^-dlto$";
    /* It has cuda_runtime.h include <functional>, which doubles what there is to read. */
    if (g_regex_match_simple("\\]\\s*(\\([^()]*\\)\\s*)?__(device|host)__", next->source,
                             G_REGEX_RAW, 0) &&
        !has_flag(next->added_flags, "^--extended-lambda$"))
        add(argv, "--extended-lambda");
    if (!has_flag(next->flags, "^(-G|--device-debug)$"))
        add(argv, "-lineinfo");
    if (!has_flag(next->flags, separate) && !has_flag(next->added_flags, separate)) {
        add(argv, "-cudart=none");
        add(argv, "-cudadevrt=none");
    } else {
        /* nvcc links device code only if it also adds -lcudart, a name that wheels lack. */
        g_free(link_in_scratch(self, "libcudart.so", self->toolkit->runtime));
        add(argv, "-L%s", self->directory);
        add(argv, "-cudart=shared");
    }
    if (has_flag(next->flags, "^(-arch|--gpu-architecture|-gencode|--generate-code)"))
        return;
    /* CUDA 12.8 and 12.9 would warn in every cell that the GPU is old. */
    if (has_flag(self->architectures, "^([56].|7[02])$"))
        add(argv, "-Wno-deprecated-gpu-targets");
    for (guint i = 0; i < (next->product == PRODUCT_MODULE ? self->architectures->len : 1); i++) {
        const char *architecture = self->architectures->pdata[i];
        add(argv, "-gencode=arch=compute_%s,code=sm_%s", architecture, architecture);
    }
}

/* With -arch=sm_90a, nvcc also makes PTX for plain sm_90, which rejects the very instructions that
 * the `a` is for. So that flag becomes a -gencode for sm_90a alone. */
static void add_user_flags(const GPtrArray *flags, GPtrArray *argv)
{
    gboolean names_code = has_flag(flags, "^(-code|--gpu-code)");
    for (guint i = 0; i < flags->len; i++) {
        const char *flag = flags->pdata[i], *equals = strchr(flag, '=');
        const char *value = equals ? equals + 1 : i + 1 < flags->len ? flags->pdata[i + 1] : "";
        if (names_code ||
            !g_regex_match_simple("^(-arch|--gpu-architecture)(=|$)", flag, G_REGEX_RAW, 0) ||
            !g_regex_match_simple("^sm_\\d+[af]$", value, G_REGEX_RAW, 0)) {
            add(argv, "%s", flag);
            continue;
        }
        add(argv, "-gencode=arch=compute_%s,code=%s", value + strlen("sm_"), value);
        i += !equals;
    }
}

GPtrArray *build_command(const compiler *self, const build *next)
{
    /* Line tables, and calls that are not merged and keep their callers' frames, let a failure name
     * its line. A printf whose format does not fit its arguments prints nonsense, so it warns. */
    static const char *const host_flags[] = {"-fPIC",
                                             "-g1",
                                             "-ffunction-sections",
                                             "-fno-optimize-sibling-calls",
                                             "-fno-crossjumping",
                                             "-fno-tree-tail-merge",
                                             "-fno-gnu-unique",
                                             "-Wformat",
                                             "-Wno-format-truncation",
                                             "-Wno-format-zero-length",
                                             "-fdiagnostics-color=never"};
    GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);
    const char *to_host = build_is_c(next) ? "" : "-Xcompiler=";
    g_autofree char *headers = paths_installed("share/nspy/include");
    /* nvcc would split the real path at any comma in it. */
    g_autofree char *headers_link = link_in_scratch(self, "include", headers);
    g_autofree char *linker_options = write_linker_options(self, next);
    add(argv, "%s", build_is_c(next) ? "cc" : self->toolkit->nvcc);
    add(argv, next->product == PRODUCT_PTX     ? "-ptx"
              : next->product == PRODUCT_CUBIN ? "-cubin"
                                               : "-shared");
    if (next->product == PRODUCT_CUBIN)
        add(argv, "-Xptxas=-v");
    for (size_t i = 0; i < G_N_ELEMENTS(host_flags); i++)
        add(argv, "%s%s", to_host, host_flags[i]);
    if (!has_flag(next->flags, "^(-O[0-9]|--optimize)"))
        add(argv, "-O2");
    if (strstr(next->source, "omp.h>") || strstr(next->source, "#pragma omp"))
        add(argv, "%s-fopenmp", to_host);
    if (build_is_c(next)) {
        g_autofree char *header = toolkit_header(self->toolkit, "cuda_runtime.h");
        add(argv, "-I%.*s", header ? (int)(strrchr(header, '/') - header) : 1,
            header ? header : ".");
    } else {
        add_nvcc_options(self, next, argv);
    }
    add(argv, "-I.");
    add(argv, "-I%s", headers_link);
    /* nvcc lists the headers of one source only. Without the list, a build is not cached. */
    if (!has_flag(next->flags, "^[^-].*\\.(cu|c|cc|cpp)$")) {
        add(argv, "-MD");
        add(argv, "-MF");
        g_ptr_array_add(argv, compiler_file(self, next->id, "d"));
    }
    add(argv, "-o");
    g_ptr_array_add(argv, compiler_file(self, next->id, "so"));
    g_ptr_array_add(argv, compiler_file(self, next->id, build_is_c(next) ? "c" : "cu"));
    add(argv, "-Xlinker");
    add(argv, build_is_c(next) ? "@%s" : "\"@%s\"", linker_options);
    add_user_flags(next->flags, argv);
    for (guint i = 0; i < next->added_flags->len; i++)
        add(argv, "%s", (const char *)next->added_flags->pdata[i]);
    add_libraries(self, next->source, argv);
    add(argv, "-lm");
    g_ptr_array_add(argv, NULL);
    return argv;
}

void build_keep_temporaries(const compiler *self, const build *next, GPtrArray *argv)
{
    if (build_is_c(next) || has_flag(next->flags, "^--?(keep|save-temps)"))
        return;
    g_autofree char *folder = compiler_file(self, next->id, "tmp");
    g_ptr_array_insert(argv, 1, g_strdup("--keep"));
    g_ptr_array_insert(argv, 1, g_strconcat("--keep-dir=", folder, NULL));
}

GPtrArray *build_plain_command(const compiler *self, const build *made, const char *source,
                               const char *program)
{
    g_autoptr(GPtrArray) ours = build_command(self, made);
    g_autofree char *options = compiler_file(self, made->id, "ld");
    g_autofree char *on_path = g_find_program_in_path(build_is_c(made) ? "cc" : "nvcc");
    g_autofree char *folder = g_path_get_dirname(self->toolkit->runtime);
    GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);
    unlink(options);
    add(argv, "%s", g_strcmp0(on_path, ours->pdata[0]) ? (const char *)ours->pdata[0] : "nvcc");
    for (guint i = 1; !g_str_equal(ours->pdata[i], "-o"); i++)
        if (g_regex_match_simple(
                "^(-O2|-lineinfo|-gencode|--extended-lambda|(-Xcompiler=)?-fopenmp)",
                ours->pdata[i], G_REGEX_RAW, 0))
            add(argv, "%s", (const char *)ours->pdata[i]);
    add(argv, "-o");
    add(argv, "%s", program);
    add(argv, "%s", source);
    add_user_flags(made->flags, argv);
    for (guint i = 0; i < made->added_flags->len; i++)
        add(argv, "%s", (const char *)made->added_flags->pdata[i]);
    add_libraries(self, made->source, argv);
    /* nvcc does not look where its wheels keep the libraries. */
    if (strstr(folder, "-packages/")) {
        g_autofree char *search = g_strconcat("-L", folder, NULL);
        add_once(argv, search);
    }
    if (build_is_c(made))
        add(argv, "-lm");
    return argv;
}
