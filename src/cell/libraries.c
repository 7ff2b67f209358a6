#include "cell/libraries.h"

#include <string.h>

#include "base/text.h"

/* A C++ library is known by its namespaces, a C library by the prefix of its names and headers. */
static const struct {
    const char *header, *namespaces;
} libraries[] = {
    {"thrust/", "thrust"},    {"cub/", "cub"},
    {"cuda/", "cuda"},        {"cooperative_groups", "cooperative_groups"},
    {"mma.h", "nvcuda wmma"}, {"cublas", NULL},
    {"curand", NULL},         {"cufft", NULL},
    {"cusparse", NULL},       {"cusolver", NULL},
    {"cudnn", NULL},          {"nccl", NULL},
    {"nvtx", NULL},
};

#define STANDARD_HEADERS                                                                       \
    "algorithm array atomic bitset chrono complex deque filesystem fstream functional future " \
    "iomanip iostream iterator list map memory mutex numeric optional queue random regex set " \
    "sstream stack string thread tuple unordered_map unordered_set variant vector"

const char *library_of_header(const char *file)
{
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        if (g_str_has_prefix(file, libraries[i].header))
            return intern(libraries[i].header);
    return word_in(file, STANDARD_HEADERS) ? intern("std/") : NULL;
}

const char *library_of_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++) {
        const char *header = libraries[i].header, *namespaces = libraries[i].namespaces;
        if (namespaces ? word_in(name, namespaces)
                       : !g_ascii_strncasecmp(name, header, strlen(header)))
            return intern(header);
    }
    return strcmp(name, "std") ? NULL : intern("std/");
}

gboolean is_library_name(const char *name)
{
    return word_in(
        name,
        "time clock index rindex y0 y1 yn j0 j1 jn gamma erf exp log pow sqrt sin cos tan "
        "abs fabs min max fmin fmax round floor ceil trunc remainder nan finite div rand "
        "random norm rnorm read write link pipe pause sync signal sleep alarm access "
        "remove rename select system free exit step any all ballot half uint ulong "
        "ushort timezone daylight signgam basename rewind getline stat open close "
        "count size data begin end left right distance next prev rank sort find fill copy swap "
        "move hash list map set array vector string queue stack pair sample ratio less plus ref "
        "get search reduce transform reverse fixed warpSize significand logb drem saturate");
}

gboolean may_be_in_std(const char *name)
{
    /* The longer names there, such as find_if and is_sorted, go by their first word. */
    g_autofree char *first = g_strndup(name, strcspn(name, "_"));
    if (strchr(name, '_') &&
        word_in(first,
                "adjacent all any binary bit copy count countl countr equal exclusive fill find "
                "for generate has inclusive inner inplace is iter lower make max min minmax next "
                "none nth partial partition pop prev push remove replace reverse rotate search set "
                "shift sort stable swap to transform unique upper"))
        return TRUE;
    return is_library_name(name) || is_found_by_argument(name) ||
           word_in(name,
                   "accumulate addressof advance align apply arg async beta bind byteswap clamp "
                   "cref destroy empty equal exchange flush forward gcd generate includes invoke "
                   "iota lcm lerp lock merge midpoint minmax mismatch partition polar popcount "
                   "proj replace rotate rotl rotr shuffle ssize tie unique visit");
}

gboolean is_fixed_name(const char *name)
{
    return starts_with(name, "nspy_") || starts_with(name, "NSPY_") ||
           word_in(name,
                   "auto bool break case char class const constexpr continue default delete do "
                   "double else enum extern false float for goto if inline int long new nullptr "
                   "private public reinterpret_cast return short signed sizeof static static_cast "
                   "struct switch template this true typedef typename union unsigned using void "
                   "volatile while NULL size_t int32_t uint32_t int64_t uint64_t uint8_t "
                   "__global__ __device__ __host__ __shared__ __restrict__ __forceinline__ "
                   "__launch_bounds__ __syncthreads __syncwarp threadIdx blockIdx blockDim gridDim "
                   "warpSize dim3 printf puts putchar malloc calloc free memcpy memset fabsf fmaxf "
                   "fminf fmaf sqrtf expf logf cudaMalloc cudaMallocManaged cudaFree cudaMemcpy "
                   "cudaMemset cudaMemcpyHostToDevice cudaMemcpyDeviceToHost cudaMemcpyDefault "
                   "cudaDeviceSynchronize");
}

gboolean is_found_by_argument(const char *name)
{
    return word_in(name, "swap iter_swap iter_move begin end rbegin rend size data get hash_value "
                         "to_string make_error_code make_error_condition format_as to_json "
                         "from_json abs fabs sqrt min max conj real imag norm isnan isinf isfinite "
                         "exp log pow sin cos atan2 hypot copysign");
}
