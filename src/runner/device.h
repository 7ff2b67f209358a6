/* CUDA's driver and runtime, loaded at run time. */
#ifndef NSPY_RUNNER_DEVICE_H
#define NSPY_RUNNER_DEVICE_H

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdbool.h>

#include "record/record.h"

#define RUNTIME_FUNCTIONS(X)  \
    X(cudaMalloc)             \
    X(cudaMallocManaged)      \
    X(cudaFree)               \
    X(cudaFreeAsync)          \
    X(cudaMemGetInfo)         \
    X(cudaMemcpyAsync)        \
    X(cudaEventCreate)        \
    X(cudaEventRecord)        \
    X(cudaEventElapsedTime)   \
    X(cudaEventDestroy)       \
    X(cudaMemset)             \
    X(cudaMemcpy)             \
    X(cudaGetSymbolAddress)   \
    X(cudaDeviceSynchronize)  \
    X(cudaGetDevice)          \
    X(cudaSetDevice)          \
    X(cudaDeviceGetAttribute) \
    X(cudaGetLastError)       \
    X(cudaGetErrorName)       \
    X(cudaGetErrorString)     \
    X(cudaLaunchKernel)       \
    X(cudaFuncGetAttributes)  \
    X(cudaFuncSetAttribute)

/* cuda.h renames some of these by macro, as cuDeviceTotalMem to cuDeviceTotalMem_v2. */
#define DRIVER_FUNCTIONS(X)       \
    X(cuInit)                     \
    X(cuDriverGetVersion)         \
    X(cuDeviceGetCount)           \
    X(cuDeviceGetName)            \
    X(cuDeviceGetUuid)            \
    X(cuDeviceTotalMem)           \
    X(cuDeviceGetAttribute)       \
    X(cuDevicePrimaryCtxGetState) \
    X(cuDevicePrimaryCtxRetain)   \
    X(cuDevicePrimaryCtxRelease)  \
    X(cuCtxGetCurrent)            \
    X(cuCtxGetDevice)             \
    X(cuFuncGetAttribute)         \
    X(cuKernelGetAttribute)       \
    X(cuCtxPushCurrent)           \
    X(cuCtxPopCurrent)            \
    X(cuCtxSynchronize)           \
    X(cuPointerGetAttribute)      \
    X(cuGetErrorName)             \
    X(cuGetErrorString)

/* Only sweeps and replays need these, so a driver that lacks them still serves for the rest. */
#define LATER_DRIVER_FUNCTIONS(X)  \
    X(cuLibraryLoadData)           \
    X(cuLibraryGetKernel)          \
    X(cuLibraryGetGlobal)          \
    X(cuMemAlloc)                  \
    X(cuMemFree)                   \
    X(cuMemsetD8)                  \
    X(cuLaunchKernel)              \
    X(cuCtxResetPersistingL2Cache) \
    X(cuCtxGetLimit)               \
    X(cuFuncGetParamInfo)          \
    X(cuKernelGetParamInfo)

#if CUDA_VERSION < 12040
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size);
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size);
#endif

#define FUNCTION_POINTER(name) __typeof__(name) *(name);

/* The same instance of the runtime that the cells link. */
extern struct runtime_functions {
    void *library;
    RUNTIME_FUNCTIONS(FUNCTION_POINTER)
} runtime;

extern struct driver_functions {
    void *library;
    DRIVER_FUNCTIONS(FUNCTION_POINTER)
    LATER_DRIVER_FUNCTIONS(FUNCTION_POINTER)
} driver;

/* Returns NULL, or why the runtime could not be loaded. */
const char *device_start(const char *runtime_path);
bool device_has_driver(void);
/* Whether the driver is new enough to load the runner's own kernels. */
bool device_can_launch(void);

/* Reports each GPU. Returns NULL, or the reason that there is none. */
const char *device_probe(void);

/* Whether this process has a context. A cell of host code never gets one from us. */
bool device_in_use(void);

/* Waits for all GPUs in use, and returns the first error. */
int device_synchronise_all(void);

/* Lent to the collector: see collector_host. */
bool device_synchronise(void);
void *device_driver_function(const char *name);
void device_describe(void *function, count_record *launch);

/* Selects a sweep's device; then puts the notebook's back and clears the last error. */
void device_begin_run(void);
void device_end_run(void);

/* The GPU that can use this address, or -1. Sets `*bytes` to the rest of its allocation, or 0. */
int device_locate(const void *address, size_t *bytes);

/* Starts the driver, which makes no context, and returns whether it has a GPU. */
bool device_is_present(void);

/* Whether CUDA owns this address, as device, managed or pinned memory. */
bool device_owns(const void *address);

/* The GPU of the calling thread's context. */
int device_current(void);
/* A number that no other allocation ever has; 0 if the address is not in one. */
uint64_t device_allocation_id(const void *address);
/* The size of a kernel's parameter. False past the last one, or if the driver cannot tell. */
bool device_parameter_size(void *function, size_t index, size_t *size);

/* These end the run with a CudaError unless they are given success. */
void device_require(cudaError_t error, const char *caller);
void device_require_driver(CUresult result, const char *caller);

const char *device_error_name(int error);
const char *device_error_text(int error);
const char *device_driver_error_name(int error);
const char *device_driver_error_text(int error);

/* Notes that `caller` needs the GPU that is not here, and returns CUDA's error for that. */
cudaError_t device_missing(const char *caller);

#endif
