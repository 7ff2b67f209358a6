// Slow kernels and their fixes, for findings.py. In each, FIXED chooses the fix, and both forms do
// the same work. The line that a finding should name ends with "// at fault".
constexpr int N = 1 << 24;
__device__ inline long id() { return blockIdx.x * (long)blockDim.x + threadIdx.x; }
__device__ inline float chain(float v, int steps) {
    for (int i = 0; i < steps; i++) v = v * 0.99f + 1;
    return v;
}
__device__ inline float warp_sum(float v) {
    for (int step = 16; step; step /= 2) v += __shfl_xor_sync(~0u, v, step);
    return v;
}

template <bool FIXED> __global__ void column_read(const float *x, float *y) {
    long i = id(), j = FIXED ? i : i % 4096 * 4096 + i / 4096;
    float v = x[j];  // at fault
    y[i] = v;
}
template <bool FIXED> __global__ void column_write(const float *x, float *y) {
    long i = id(), j = FIXED ? i : i % 4096 * 4096 + i / 4096;
    float v = x[i];
    y[j] = v;  // at fault
}
template <bool FIXED> __global__ void one_field(const float *x, float *y) {
    long i = id();
    float v = x[FIXED ? i : 4 * i];  // at fault
    y[i] = v + 1;
}

template <bool FIXED> __global__ void tile_columns(const float *x, float *y) {
    __shared__ float tile[32][32 + FIXED];
    int column = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 32 + threadIdx.y;
    for (int r = 0; r < 32; r += 8) tile[threadIdx.y + r][threadIdx.x] = x[(row + r) * 4096 + column];
    __syncthreads();
    column = blockIdx.y * 32 + threadIdx.x, row = blockIdx.x * 32 + threadIdx.y;
    for (int r = 0; r < 32; r += 8) y[(row + r) * 4096 + column] = tile[threadIdx.x][threadIdx.y + r];  // at fault
}
template <bool FIXED> __global__ void spread_stores(const float *x, float *y) {
    __shared__ volatile float slots[256 * 8];
    for (int i = 0; i < 64; i++) slots[FIXED ? i % 8 * 256 + threadIdx.x : threadIdx.x * 8 + i % 8] = i;  // at fault
    __syncthreads();
    y[id()] = slots[threadIdx.x];
}

template <bool FIXED> __global__ void window(const float *x, float *y, int turn = 3) {
    float kept[64], sum = 0;
#pragma unroll
    for (int i = 0; i < 64; i++) kept[i] = threadIdx.x * 0.5f + i;
#pragma unroll
    for (int i = 0; i < 64; i++) sum = sum * 0.5f + kept[FIXED ? i : (i + turn) % 64];  // at fault
    y[id()] = sum;
}

template <bool FIXED> __global__ void total(const float *x, float *y) {
    float v = FIXED ? warp_sum(x[id()]) : x[id()];
    if (!FIXED || threadIdx.x % 32 == 0) atomicAdd(y + (FIXED ? blockIdx.x % 256 * 32 : 0), v);  // at fault
}
template <bool FIXED> __global__ void counters(const float *x, float *y) {
    __shared__ int counts[256];
    counts[threadIdx.x] = 0;
    __syncthreads();
    int slot = FIXED ? threadIdx.x : x[id()] > 0;
    for (int i = 0; i < 32; i++) atomicAdd(counts + (slot + i) % 256, slot + 2);  // at fault
    __syncthreads();
    y[id()] = counts[threadIdx.x];
}

template <bool FIXED> __global__ void product(const float *x, float *y) {
    __shared__ float left[32][32], right[32][32];
    int tx = threadIdx.x, ty = threadIdx.y, column = blockIdx.x * 32 + tx, row = blockIdx.y * 32 + ty;
    float sum = 0;
    for (int t = 0; t < 2048; t += 32) {
        if (FIXED) {
            __syncthreads();
            left[ty][tx] = x[row * 2048 + t + tx], right[ty][tx] = x[(2048 + t + ty) * 2048 + column];
            __syncthreads();
        }
        for (int k = 0; k < 32; k++) sum += FIXED ? left[ty][k] * right[k][tx] : x[row * 2048 + t + k] * x[(2048 + t + k) * 2048 + column];  // at fault
    }
    y[row * 2048 + column] = sum;
}

template <bool FIXED> __global__ void one_flag(const float *x, float *y) {
    const volatile float *flag = x + (FIXED ? id() / 32 * 8 : 0);
    float sum = 0;
    for (int i = 0; i < 32; i++) sum += *flag;  // at fault
    y[id()] = sum;
}
template <bool FIXED> __global__ void from_host(const float *x, float *y, const float *from) {
    y[id()] = 2 * from[id()];  // at fault
}

// `packed` is compressible memory, and the values written to it are all but zero.
template <bool FIXED> __global__ void faint_values(const float *x, float *y, float4 *packed) {
    float4 v = ((const float4 *)x)[id()];
    auto faint = [](float f) { return FIXED && fabsf(f * 1e-30f) < 1e-20f ? 0 : f * 1e-30f; };
    packed[id()] = {faint(v.x), faint(v.y), faint(v.z), faint(v.w)};  // at fault
}

template <bool FIXED> __global__ void long_and_short(const float *x, float *y) {
    float v = threadIdx.x;
    for (int i = 0, steps = threadIdx.x / (FIXED ? 32 : 1) % 8 ? 8 : 2048; i < steps; i++) v = v * 0.99f + 1;  // at fault
    y[id()] = v;
}
template <bool FIXED> __global__ void odd_and_even(const float *x, float *y, int steps = 512) {
    float v = threadIdx.x;
    bool is_odd = threadIdx.x / (FIXED ? 32 : 1) % 2;
    if (is_odd) for (int i = 0; i < steps; i++) v = v * v + 1; else for (int i = 0; i < steps; i++) v = fmaxf(v * 0.5f, 1);  // at fault
    y[id()] = v;
}

// The next ones differ only in their launch.
template <bool FIXED> __global__ void half_warps(const float *x, float *y) {  // at fault
    y[id()] = chain(threadIdx.x, 2048);
}
template <bool FIXED> __global__ void much_shared(const float *x, float *y) {  // at fault
    y[id()] = 2 * x[id()];
}
template <bool FIXED> __global__ void one_warp_blocks(const float *x, float *y) {  // at fault
    y[id()] = 2 * x[id()];
}
template <bool FIXED> __global__ void few_blocks(const float *x, float *y) {  // at fault
    for (long i = id(); i < N; i += gridDim.x * blockDim.x) y[i] = x[i] + 1;
}
template <bool FIXED> __global__ void last_wave(const float *x, float *y, int steps) {  // at fault
    y[id()] = chain(threadIdx.x, steps);
}

template <bool FIXED> __global__ void heavy_blocks(const float *x, float *y) {  // at fault
    y[id()] = chain(threadIdx.x, FIXED ? 512 : blockIdx.x % 1024 ? 384 : 131456);
}

template <bool FIXED> __global__ void literals(const float *x, float *y) {
    float v = threadIdx.x;
    for (int i = 0; i < 256; i++) v = FIXED ? v * 0.99f + 1 : float(v * 0.99 + 1);  // at fault
    y[id()] = v;
}
template <bool FIXED> __global__ void doubles(const float *x, float *y) {
    double wide = threadIdx.x;
    float narrow = threadIdx.x;
    for (int i = 0; i < 512; i++) if (FIXED) narrow = narrow * 0.99f + 1; else wide = wide * 0.99 + 1;  // at fault
    y[id()] = FIXED ? narrow : float(wide);
}

template <bool FIXED> __global__ void small_angles(const float *x, float *y) {
    float step = 1e-6f * threadIdx.x, angle = 0, sum = 0;
    for (int i = 0; i < 256; i++, angle += step) sum += FIXED ? angle - angle * angle * angle * (1 / 6.f) : __sinf(angle);  // at fault
    y[id()] = sum;
}

template <bool FIXED> __global__ void rounded_twice(const float *x, float *y) {
    float v = threadIdx.x * 0.5f;
    for (int i = 0; i < 512; i++) v = (FIXED ? v * 0.99f : __fmul_rn(v, 0.99f)) + 1;  // at fault
    y[id()] = v;
}

template <bool FIXED> __global__ void one_load_at_a_time(const float *x, float *y) {
    int sum = 0;
#pragma unroll(FIXED ? 8 : 1)
    for (int i = 0; i < 64; i++) sum += ((const char *)x)[i * (N / 4) + id()];  // at fault
    y[id()] = sum;
}
