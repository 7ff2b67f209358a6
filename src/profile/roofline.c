/* Each kernel's place under the GPU's ceilings, which are for the clocks that it ran at. */
#include "analyze/counters.h"

#include <math.h>
#include <string.h>

#define DRAM_PEAK "dram__bytes.sum.peak_sustained"
#define DRAM_CLOCK "dram__cycles_elapsed.avg.per_second"

/* A kind of arithmetic that has a counter of its own. */
typedef struct operation {
    const char *precision, *counter;
    double flops;      /* in one count */
    const char *peaks; /* metrics for its rate in a cycle; the first with a value is taken */
    double flops_per_peak;
} operation;

/* An ordinary instruction's ceiling is that of the multiply-add of its precision. */
#define ORDINARY(precision, name, flops, multiply_add) \
    {precision, OPERATIONS(name), flops,               \
     "sm__sass_thread_inst_executed_op_" multiply_add "_pred_on.sum.peak_sustained", 2}

/* A tensor ceiling is for dense matrices, on the chip's fastest instruction: tcgen05 (utc?mma),
 * wgmma (hgmma), or else mma. A counter with no sparse variant has its own peak. */
#define TENSOR_PEAK(name) "sm__ops_path_tensor_" name ".sum.peak_sustained "
#define DENSE(instruction, types) TENSOR_PEAK(instruction "src_" types "_sparsity_off")
#define TCGEN05_PEAKS(types) \
    DENSE("op_utchmma_", types) DENSE("op_utcqmma_", types) DENSE("op_utcomma_", types)
#define MMA_PEAKS(types) DENSE("op_hgmma_", types) DENSE("op_hmma_", types) DENSE("", types)
#define TENSOR_PEAKS(types) TCGEN05_PEAKS(types) MMA_PEAKS(types) TENSOR_PEAK("src_" types)
#define TENSOR_OR(precision, types, ...)                              \
    {"Tensor " precision, "sm__ops_path_tensor_src_" types ".sum", 1, \
     TENSOR_PEAKS(types) __VA_ARGS__, 1}
#define TENSOR(precision, types) TENSOR_OR(precision, types, "")

/* A chip has only some of these, and no two of those count the same instruction. The accumulator's
 * type matters, as a GeForce sums in FP32 at half the rate. */
static const operation operations[] = {
    ORDINARY("FP32", "ffma", 2, "ffma"),
    ORDINARY("FP32", "fadd", 1, "ffma"),
    ORDINARY("FP32", "fmul", 1, "ffma"),
    ORDINARY("FP32", "ffma2", 4, "ffma"),
    ORDINARY("FP32", "fadd2", 2, "ffma"),
    ORDINARY("FP32", "fmul2", 2, "ffma"),
    ORDINARY("FP64", "dfma", 2, "dfma"),
    ORDINARY("FP64", "dadd", 1, "dfma"),
    ORDINARY("FP64", "dmul", 1, "dfma"),
    TENSOR("16-bit", "fp16"),
    TENSOR("16-bit", "fp16_dst_fp16"),
    TENSOR("16-bit", "fp16_dst_fp32"),
    TENSOR("16-bit", "bf16_dst_fp32"),
    /* Turing's, where it can only be FP16. */
    TENSOR_OR("16-bit", "fp16_bf16_tf32_dst_fp32", TENSOR_PEAK("src_fp16_dst_fp16")),
    TENSOR("TF32", "tf32_dst_fp32"),
    TENSOR("FP64", "fp64"),
    TENSOR("FP8", "fp8"),
    TENSOR("FP8", "fp8_dst_fp16"),
    TENSOR("FP8", "fp8_dst_fp32"),
    TENSOR("FP8", "fp4_fp6_fp8_dst_fp16"),
    TENSOR("FP8", "fp4_fp6_fp8_dst_fp32"),
    TENSOR("FP6", "fp4_fp6_dst_fp16"),
    TENSOR("FP6", "fp4_fp6_dst_fp32"),
    TENSOR("FP4", "fp4_dst_fp32"),
    {0},
};

void add_roofline_metrics(const catalogue *known, GPtrArray *names)
{
    catalogue_add_known(known, SM_CLOCK " " DRAM_BYTES " " DRAM_PEAK " " DRAM_CLOCK, names);
    for (const operation *next = operations; next->counter; next++)
        if (catalogue_unit(known, next->counter)) {
            catalogue_add_known(known, next->counter, names);
            catalogue_add_known(known, next->peaks, names);
        }
}

static double flops_of(const counted *kernel, const operation *kind)
{
    double count = counted_value(kernel, kind->counter);
    return isnan(count) ? 0 : count * kind->flops;
}

/* Returns the operation of this precision that the kernel does most, and gives their sum. */
static const operation *busiest(const counted *kernel, const char *precision, double *flops)
{
    const operation *found = NULL;
    *flops = 0;
    for (const operation *next = operations; next->counter; next++) {
        if (strcmp(next->precision, precision) != 0)
            continue;
        *flops += flops_of(kernel, next);
        found = !found || flops_of(kernel, next) > flops_of(kernel, found) ? next : found;
    }
    return found;
}

static double teraflops_ceiling(const counted *kernel, const char *precision)
{
    const operation *kind = busiest(kernel, precision, &(double){0});
    g_auto(GStrv) peaks = g_strsplit(kind->peaks, " ", 0);
    for (char **name = peaks; *name; name++) {
        double peak = counted_value(kernel, *name);
        if (peak > 0)
            return peak * kind->flops_per_peak * counted_value(kernel, SM_CLOCK) / 1e12;
    }
    return NAN;
}

static void add_kernel(table *out, const counted *kernel)
{
    const char *most_used = NULL;
    double flops = 0, most = 0, bytes = counted_value(kernel, DRAM_BYTES);
    for (const operation *next = operations; next->counter; next++) {
        double of_precision = 0;
        busiest(kernel, next->precision, &of_precision);
        most_used = of_precision > most ? next->precision : most_used;
        most = fmax(most, of_precision);
        flops += flops_of(kernel, next);
    }
    if (!most_used || !(bytes > 0))
        return;
    double rate = flops / counted_value(kernel, GPU_TIME) / 1e3,
           bandwidth = counted_value(kernel, DRAM_PEAK) * counted_value(kernel, DRAM_CLOCK) / 1e9,
           ceiling = teraflops_ceiling(kernel, most_used), slope = flops / bytes * bandwidth / 1e3;
    counted_start_row(kernel, out);
    table_set(out, "Precision", value_text(most_used));
    table_set(out, "FLOPs", value_real(flops));
    table_set(out, "Bytes", value_real(bytes));
    table_set(out, "Intensity", value_real(flops / bytes));
    table_set(out, "Rate", value_real(rate));
    table_set(out, "Ceiling", value_real(ceiling));
    table_set(out, "Bandwidth", value_real(bandwidth));
    table_set(out, "CeilingFP32", value_real(teraflops_ceiling(kernel, "FP32")));
    table_set(out, "CeilingFP64", value_real(teraflops_ceiling(kernel, "FP64")));
    if (isnan(ceiling + slope))
        return;
    table_set(out, "OfRoof", value_real(100 * rate / fmin(ceiling, slope)));
    table_set(out, "Bound", value_text(slope < ceiling ? "memory" : "compute"));
}

table *roofline_table(const GArray *kernels)
{
    static const column columns[] = {{"Kernel", NULL},
                                     {"Precision", NULL},
                                     {"FLOPs", NULL},
                                     {"Bytes", "B"},
                                     {"Intensity", "FLOP/B"},
                                     {"Rate", "TFLOP/s"},
                                     {"OfRoof", "%"},
                                     {"Bound", NULL},
                                     {"Ceiling", "TFLOP/s"},
                                     {"Bandwidth", "GB/s"},
                                     {"CeilingFP32", "TFLOP/s"},
                                     {"CeilingFP64", "TFLOP/s"},
                                     {0}};
    table *out = table_with("roofline", columns);
    for (guint k = 0; k < kernels->len; k++)
        add_kernel(out, &g_array_index(kernels, counted, k));
    return out;
}
