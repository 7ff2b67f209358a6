/* The metrics that nspy asks for, against CUPTI's own lists for each chip, which need no GPU. It
 * uses the toolkit that nspy would, and the collector in the working directory. scripts/check runs
 * it for CUDA 12.8 too. */
#include "unit.h"

#include <dlfcn.h>

#include "base/text.h"
#include "compile/toolkit.h"
#include "profile/findings.h"
#include "profile/hierarchy.h"
#include "record/collector.h"

#define TENSOR "sm__ops_path_tensor_"
#define PEAK ".sum.peak_sustained"

static const char *const chips[] = {"TU104", "GA100", "GA102", "AD102", "GH100", "GB100", "GB202"};

static catalogue *received;

static void receive(uint32_t type, const void *head, size_t size, const void *tail,
                    size_t tail_size)
{
    (void)tail, (void)tail_size;
    frame record = {type, (uint32_t)size, (char *)head};
    const char *problem = frame_string(&record, 0, 0);
    received = *problem
                   ? catalogue_new(problem, "", "")
                   : catalogue_new(NULL, frame_string(&record, 0, 1), frame_string(&record, 0, 2));
}

static const collector *open_collector(void)
{
#ifdef __SANITIZE_ADDRESS__
    /* CUPTI loads its helpers with RTLD_DEEPBIND, on which ASan ends the process. */
    skip();
#endif
    g_autoptr(toolkit) tools = toolkit_find(NULL);
    /* Before CUDA 12.8, CUPTI did not know all these chips. */
    if (!tools || !tools->cupti || !strstr(toolkit_architectures(tools), "sm_120"))
        return NULL;
    assert_non_null(dlopen(tools->cupti, RTLD_NOW | RTLD_GLOBAL));
    void *library = dlopen("./collector.so", RTLD_LAZY);
    assert_non_null(library);
    collector_open_function *entry = dlsym(library, COLLECTOR_OPEN);
    return entry(&(collector_host){.send = receive});
}

static catalogue *catalogue_of(const char *chip)
{
    static const collector *opened;
    opened = opened ? opened : open_collector();
    if (opened)
        opened->catalogue(chip);
    else
        skip();
    return g_steal_pointer(&received);
}

/* With a problem, a catalogue passes any name, which shows all that nspy would ask for. */
static GPtrArray *asked_of(const catalogue *known)
{
    GPtrArray *names = g_ptr_array_new();
    g_auto(GStrv) sets = g_strsplit(METRIC_SETS, " ", 0);
    for (char **set = sets; *set; set++)
        assert_true(catalogue_expand(known, *set, "", names, NULL));
    add_summary_metrics(known, names);
    add_hierarchy_metrics(known, names);
    return names;
}

/* What a chip cannot do, it does not count. */
static gboolean may_lack(const char *chip, const char *metric)
{
    return (strstr(metric, "_ldgsts") && starts_with(chip, "TU")) ||
           (strstr(metric, "_stsm") && !starts_with(chip, "GH") && !starts_with(chip, "GB")) ||
           (strstr(metric, "_aperture_") &&
            starts_with(metric, "sys") != starts_with(chip, "GB")) ||
           (strstr(metric, "_gcomp_") && word_in(chip, "TU104 GH100 GB100")) ||
           (strstr(metric, "_ilc_") && !word_in(chip, "GH100 GB100")) ||
           (strstr(metric, "_gmma_") && !starts_with(chip, "GH")) ||
           (strstr(metric, "_imc_miss_") && starts_with(chip, "GB"));
}

TEST(every_chip_has_every_metric_of_the_sets_and_findings)
{
    for (size_t c = 0; c < G_N_ELEMENTS(chips); c++) {
        g_autoptr(catalogue) known = catalogue_of(chips[c]);
        g_autoptr(catalogue) anything = catalogue_new("unknown", "", "");
        g_autoptr(GPtrArray) wanted = asked_of(anything);
        assert_null(catalogue_problem(known));
        assert_in_range(wanted->len, 40, 1000);
        for (guint i = 0; i < wanted->len; i++) {
            /* A chip has one of two spellings for DRAM's reads and writes. */
            const char *name = wanted->pdata[i];
            g_autofree char *other = strstr(name, "dram__bytes_op_")
                                         ? text_replace(name, "_op_", "_")
                                         : text_replace(name, "dram__bytes_", "dram__bytes_op_");
            if (!catalogue_unit(known, name) && !catalogue_unit(known, other) &&
                !may_lack(chips[c], name))
                fail_msg("%s lacks %s", chips[c], name);
        }
        assert_string_equal(catalogue_unit(known, "dram__bytes.sum.per_second"), "B/s");
        assert_string_equal(catalogue_unit(known, "l1tex__t_sector_hit_rate.pct"), "%");
    }
}

/* The roofline of a kernel that counts 1e12 on `counter` alone. The metric `peak` reads 1000 for
 * each cycle of a 1 GHz clock, and every other peak 7000. */
static table *roofline_of(const catalogue *known, const char *counter, const char *peak)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GArray) kernels = g_array_new(FALSE, FALSE, sizeof(counted));
    list_add_once(names, intern(GPU_TIME));
    add_roofline_metrics(known, names);
    g_autofree double *sums = g_new(double, names->len);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        sums[i] = !strcmp(name, counter)                                  ? 1e12
                  : !strcmp(name, peak)                                   ? 1000
                  : strstr(name, PEAK)                                    ? 7000
                  : strstr(name, "_pred_on") || starts_with(name, TENSOR) ? 0
                                                                          : 1e9;
    }
    g_array_append_vals(kernels, &(counted){"k", .replayed = 1, .metrics = names, .sums = sums}, 1);
    return roofline_table(kernels);
}

TEST(every_floating_point_tensor_counter_is_on_the_roofline_with_a_ceiling)
{
    for (size_t c = 0; c < G_N_ELEMENTS(chips); c++) {
        g_autoptr(catalogue) known = catalogue_of(chips[c]);
        g_autoptr(table) counters = catalogue_search(known, TENSOR "src_");
        guint placed = 0;
        for (guint row = 0; row < counters->rows->len; row++) {
            const char *counter = table_text(counters, row, "Metric");
            if (g_regex_match_simple("^[^s]|int\\d|sparsity|realtime", counter, 0, 0))
                continue;
            g_autoptr(table) roofline = roofline_of(known, counter, "");
            if (!roofline->rows->len || isnan(table_number(roofline, 0, "OfRoof")))
                fail_msg("%s: %s has no place, or no ceiling", chips[c], counter);
            assert_near(table_number(roofline, 0, "FLOPs"), 1e12);
            assert_near(table_number(roofline, 0, "CeilingFP32"), 14);
            assert_near(table_number(roofline, 0, "CeilingFP64"), 14);
            placed++;
        }
        assert_in_range(placed, 2, 20);
    }
}

TEST(a_tensor_ceiling_is_the_dense_peak_for_the_types_in_use)
{
    static const char *const cases[][4] = {
        {"TU104", "fp16_bf16_tf32_dst_fp32", "src_fp16_bf16_tf32_dst_fp32", "Tensor 16-bit"},
        {"GA100", "tf32_dst_fp32", "src_tf32_dst_fp32_sparsity_off", "Tensor TF32"},
        {"GA102", "fp16_dst_fp32", "src_fp16_dst_fp32_sparsity_off", "Tensor 16-bit"},
        {"AD102", "fp8", "src_fp8_sparsity_off", "Tensor FP8"},
        {"GH100", "fp16", "op_hgmma_src_fp16_sparsity_off", "Tensor 16-bit"},
        {"GB100", "bf16_dst_fp32", "op_utchmma_src_bf16_dst_fp32_sparsity_off", "Tensor 16-bit"},
        {"GB100", "fp4_fp6_fp8_dst_fp32", "op_utcqmma_src_fp4_fp6_fp8_dst_fp32_sparsity_off",
         "Tensor FP8"},
        {"GB100", "fp4_dst_fp32", "op_utcomma_src_fp4_dst_fp32_sparsity_off", "Tensor FP4"},
        {"GB202", "fp16_dst_fp32", "op_hmma_src_fp16_dst_fp32_sparsity_off", "Tensor 16-bit"},
        {"GB202", "fp8_dst_fp32", "src_fp8_dst_fp32_sparsity_off", "Tensor FP8"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(catalogue) known = catalogue_of(cases[i][0]);
        g_autofree char *counter = g_strconcat(TENSOR "src_", cases[i][1], ".sum", NULL);
        g_autofree char *peak = g_strconcat(TENSOR, cases[i][2], PEAK, NULL);
        g_autoptr(table) roofline = roofline_of(known, counter, peak);
        assert_string_equal(table_text(roofline, 0, "Precision"), cases[i][3]);
        assert_near(table_number(roofline, 0, "Ceiling"), 1);
    }
}

TEST(an_unknown_chip_and_an_empty_list_are_problems)
{
    g_autoptr(catalogue) unknown = catalogue_of("GZ999");
    g_autoptr(catalogue) empty = catalogue_new(NULL, "TU104", "");
    g_autofree char *advice = explain_refused(&(refusal){catalogue_problem(unknown), NULL});
    assert_has(advice, "a toolkit as new as the GPU");
    assert_has(catalogue_problem(empty), "lists no metrics for TU104");
}

RUN_TESTS("chips", CASE(every_chip_has_every_metric_of_the_sets_and_findings),
          CASE(every_floating_point_tensor_counter_is_on_the_roofline_with_a_ceiling),
          CASE(a_tensor_ceiling_is_the_dense_peak_for_the_types_in_use),
          CASE(an_unknown_chip_and_an_empty_list_are_problems))
