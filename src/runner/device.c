#include "runner/device.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "record/wrapped.h"
#include "runner/runner.h"

#define QUOTE(name) #name
#define LOAD(table, name) complete &= ((table).name = dlsym((table).library, QUOTE(name))) != NULL;
#define LOAD_RUNTIME(name) LOAD(runtime, name)
#define LOAD_DRIVER(name) LOAD(driver, name)
#define LOAD_IF_THERE(name) driver.name = dlsym(driver.library, QUOTE(name));

struct runtime_functions runtime;
struct driver_functions driver;

static int notebook_device = -1;

static bool load_runtime(const char *path)
{
    bool complete = (runtime.library = dlopen(path, RTLD_NOW)) != NULL;
    if (complete) {
        RUNTIME_FUNCTIONS(LOAD_RUNTIME)
    }
    return complete;
}

static bool load_driver(void)
{
    bool complete = (driver.library = dlopen("libcuda.so.1", RTLD_NOW)) != NULL;
    if (complete) {
        DRIVER_FUNCTIONS(LOAD_DRIVER)
        LATER_DRIVER_FUNCTIONS(LOAD_IF_THERE)
    }
    return complete;
}

const char *device_start(const char *runtime_path)
{
    if (*runtime_path && !load_runtime(runtime_path)) {
        const char *reason = dlerror();
        return reason ? reason : "it lacks a function";
    }
    if (!load_driver())
        driver.library = NULL;
    return NULL;
}

bool device_has_driver(void) { return driver.library; }

bool device_can_launch(void) { return driver.cuLibraryLoadData; }

static void format_uuid(char *out, const CUuuid *uuid)
{
    out = stpcpy(out, "GPU");
    for (int i = 0; i < 16; i++) {
        bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        out += snprintf(out, 4, "%s%02x", dash ? "-" : "", (unsigned char)uuid->bytes[i]);
    }
}

static void report_device(CUdevice device)
{
    device_record out = {0};
    const struct {
        CUdevice_attribute attribute;
        int32_t *field;
    } attributes[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &out.major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &out.minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &out.sm_count},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &out.l2_bytes},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &out.clock_khz},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &out.memory_clock_khz},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &out.memory_bus_bits},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &out.threads_per_block},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, &out.block_limit[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, &out.block_limit[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, &out.block_limit[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, &out.grid_limit[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, &out.grid_limit[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, &out.grid_limit[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, &out.shared_per_block},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &out.shared_opt_in},
        {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, &out.shared_reserved},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, &out.registers_per_block},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &out.threads_per_sm},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, &out.blocks_per_sm},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, &out.shared_per_sm},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, &out.registers_per_sm},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, &out.compute_mode},
    };
    for (size_t i = 0; i < LENGTH(attributes); i++)
        driver.cuDeviceGetAttribute(attributes[i].field, attributes[i].attribute, device);
    size_t memory = 0;
    CUuuid uuid = {0};
    driver.cuDeviceTotalMem(&memory, device);
    driver.cuDeviceGetUuid(&uuid, device);
    driver.cuDeviceGetName(out.name, sizeof out.name - 1, device);
    driver.cuDriverGetVersion(&out.driver_version);
    out.memory_bytes = memory;
    format_uuid(out.uuid, &uuid);
    report(RECORD_DEVICE, &out, sizeof out, NULL, 0);
}

/* 0 until something has initialised the driver. */
static int device_count(void)
{
    int count = 0;
    return driver.library && !driver.cuDeviceGetCount(&count) ? count : 0;
}

const char *device_probe(void)
{
    if (!driver.library)
        return "no NVIDIA driver is installed (libcuda.so.1 was not found)";
    CUresult result = driver.cuInit(0);
    if (result)
        return device_driver_error_text(result);
    int count = device_count();
    for (int device = 0; device < count; device++)
        report_device(device);
    return count ? NULL : "the driver lists no device";
}

static bool is_active(CUdevice device)
{
    unsigned flags = 0;
    int active = 0;
    return !driver.cuDevicePrimaryCtxGetState(device, &flags, &active) && active;
}

static bool has_current_context(void)
{
    CUcontext context = NULL;
    return driver.library && !driver.cuCtxGetCurrent(&context) && context;
}

bool device_in_use(void)
{
    for (int device = device_count(); device--;)
        if (is_active(device))
            return true;
    return false;
}

static CUresult synchronise(CUdevice device)
{
    CUcontext context = NULL;
    CUresult result = driver.cuDevicePrimaryCtxRetain(&context, device);
    if (result)
        return result;
    driver.cuCtxPushCurrent(context);
    result = driver.cuCtxSynchronize();
    driver.cuCtxPopCurrent(&context);
    driver.cuDevicePrimaryCtxRelease(device);
    return result;
}

int device_synchronise_all(void)
{
    if (profiler_capturing())
        return 0;
    CUresult result = has_current_context() ? driver.cuCtxSynchronize() : CUDA_SUCCESS;
    /* cudaDeviceReset leaves a destroyed context current. */
    if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_INVALID_CONTEXT)
        result = CUDA_SUCCESS;
    for (int device = device_count(); !result && device--;)
        if (is_active(device))
            result = synchronise(device);
    return (int)result;
}

bool device_synchronise(void) { return driver.cuCtxSynchronize() == CUDA_SUCCESS; }

void *device_driver_function(const char *name) { return dlsym(driver.library, name); }

/* The handle is a CUfunction or a CUkernel, and only trying tells which. */
static uint32_t attribute_of(void *function, CUfunction_attribute attribute, CUdevice device)
{
    int amount = 0;
    if (driver.cuFuncGetAttribute(&amount, attribute, function))
        driver.cuKernelGetAttribute(&amount, attribute, function, device);
    return (uint32_t)amount;
}

void device_describe(void *function, count_record *launch)
{
    CUdevice device = 0;
    driver.cuCtxGetDevice(&device);
    launch->device = (uint32_t)device;
    if (!function)
        return;
    /* A launch gets at least 16, which is what activity records and Nsight Compute give. */
    launch->registers = attribute_of(function, CU_FUNC_ATTRIBUTE_NUM_REGS, device);
    launch->registers = launch->registers < 16 ? 16 : launch->registers;
    launch->static_shared = attribute_of(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, device);
    launch->local_bytes = attribute_of(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, device);
    launch->shape.shared_bytes += launch->static_shared;
}

void device_begin_run(void)
{
    int device = 0;
    if (run.kind != RUN_SWEEP || run.device < 0)
        return;
    device_require(runtime.cudaGetDevice(&device), "--device");
    device_require(runtime.cudaSetDevice(run.device), "--device");
    notebook_device = device;
}

void device_end_run(void)
{
    if (notebook_device >= 0 && notebook_device != run.device && is_active(notebook_device))
        runtime.cudaSetDevice(notebook_device);
    notebook_device = -1;
    /* It has been reported, and the next cell's checks must not take it for their own. */
    if (device_in_use())
        runtime.cudaGetLastError();
    CUdevice current = 0;
    if (device_in_use() && !driver.cuCtxGetDevice(&current))
        report(RECORD_CURRENT, &current, sizeof current, NULL, 0);
}

bool device_owns(const void *address)
{
    unsigned type = 0;
    return device_count() && !driver.cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                                           (uintptr_t)address);
}

int device_current(void)
{
    CUdevice device = 0;
    driver.cuCtxGetDevice(&device);
    return device;
}

uint64_t device_allocation_id(const void *address)
{
    unsigned long long id = 0;
    return driver.cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, (uintptr_t)address)
               ? 0
               : id;
}

bool device_parameter_size(void *function, size_t index, size_t *size)
{
    size_t offset = 0;
    return driver.cuFuncGetParamInfo &&
           (!driver.cuFuncGetParamInfo(function, index, &offset, size) ||
            !driver.cuKernelGetParamInfo(function, index, &offset, size));
}

int device_locate(const void *address, size_t *bytes)
{
    int device = -1;
    CUdeviceptr at = (uintptr_t)address, start = 0;
    *bytes = 0;
    if (!device_owns(address))
        return -1;
    driver.cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, at);
    if (!driver.cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, at) &&
        !driver.cuPointerGetAttribute(bytes, CU_POINTER_ATTRIBUTE_RANGE_SIZE, at))
        *bytes -= at - start;
    return device < 0 ? 0 : device;
}

bool device_is_present(void) { return driver.library && !driver.cuInit(0) && device_count(); }

void device_require(cudaError_t error, const char *caller)
{
    if (error)
        run_fail(STOP_CUDA, "%s failed with %s: %s", caller, device_error_name(error),
                 device_error_text(error));
}

void device_require_driver(CUresult result, const char *caller)
{
    if (result)
        run_fail(STOP_CUDA, "%s failed with %s: %s", caller, device_driver_error_name(result),
                 device_driver_error_text(result));
}

const char *device_error_name(int error) { return error ? runtime.cudaGetErrorName(error) : ""; }

const char *device_error_text(int error) { return error ? runtime.cudaGetErrorString(error) : ""; }

const char *device_driver_error_name(int error)
{
    const char *name = NULL;
    return driver.cuGetErrorName(error, &name) ? "an unknown error" : name;
}

const char *device_driver_error_text(int error)
{
    const char *text = NULL;
    return driver.cuGetErrorString(error, &text) ? "an unknown error" : text;
}

cudaError_t device_missing(const char *caller)
{
    run_report(STOP_NO_GPU, 0, caller, NULL);
    return driver.library ? cudaErrorNoDevice : cudaErrorInsufficientDriver;
}

/* These ignore their arguments, which is safe in every calling convention that CUDA supports. */
#define DEFINE_MISSING(name)        \
    EXPORT int __wrap_##name(void); \
    int __wrap_##name(void) { return device_missing(#name); }

WRAPPED_WITHOUT_GPU(DEFINE_MISSING)
