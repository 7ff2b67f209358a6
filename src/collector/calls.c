/* CUPTI calls back before and after each runtime and driver API call. That tells which range owns
 * a launch, and shows every failure without touching what cudaGetLastError will return. */
#include "collector/collector.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef enum call_class {
    CALL_UNSEEN,
    CALL_PLAIN,
    CALL_NO_STATUS, /* returns something other than its own success */
    CALL_IGNORED,   /* the runtime makes it for every launch */
    CALL_LAUNCH,
    CALL_LAUNCH_CONFIG, /* a launch whose shape is in a cudaLaunchConfig_t */
    CALL_DRIVER_LAUNCH,
    CALL_DRIVER_LAUNCH_CONFIG,
    CALL_GRAPH_LAUNCH,
    CALL_TRANSFER,
    CALL_PREFETCH,
    CALL_ALLOCATE,
    CALL_ALLOCATE_MANAGED,
    CALL_SYNCHRONISE,
    CALL_BEGIN_CAPTURE,
    CALL_END_CAPTURE,
    CALL_READ_TIMER,
    CALL_MAKE_CONDITION,
} call_class;

/* The first prefix that fits decides. */
static const struct {
    const char *prefix;
    call_class class;
} classes[] = {
    {"cudaGetLastError", CALL_NO_STATUS},
    {"cudaPeekAtLastError", CALL_NO_STATUS},
    {"cudaGetError", CALL_NO_STATUS},
    {"cudaCreateChannelDesc", CALL_NO_STATUS},
    {"cuKernelGetName", CALL_IGNORED},
#if CUDA_VERSION < 13000
    /* The runtime's own attempt to name a kernel, which fails at the first launch from a module. */
    {"cuKernelGetFunction", CALL_IGNORED},
#endif
    {"cudaLaunchKernelEx", CALL_LAUNCH_CONFIG},
    {"cudaLaunchKernel", CALL_LAUNCH},
    {"__cudaLaunchKernel", CALL_LAUNCH},
    {"cudaLaunchCooperativeKernelMulti", CALL_PLAIN},
    {"cudaLaunchCooperativeKernel", CALL_LAUNCH},
    {"cuLaunchKernelEx", CALL_DRIVER_LAUNCH_CONFIG},
    {"cuLaunchKernel", CALL_DRIVER_LAUNCH},
    {"cuLaunchCooperativeKernelMulti", CALL_PLAIN},
    {"cuLaunchCooperativeKernel", CALL_DRIVER_LAUNCH},
    {"cudaGraphLaunch", CALL_GRAPH_LAUNCH},
    {"cuGraphLaunch", CALL_GRAPH_LAUNCH},
    {"cuMemcpy", CALL_TRANSFER},
    {"cuMemset", CALL_TRANSFER},
    {"cuMemPrefetch", CALL_PREFETCH},
    {"cuMemDiscardAndPrefetch", CALL_PREFETCH},
    {"cuMemAllocManaged", CALL_ALLOCATE_MANAGED},
    {"cudaMalloc3D", CALL_PLAIN},
    {"cudaMallocArray", CALL_PLAIN},
    {"cudaMallocMipmappedArray", CALL_PLAIN},
    {"cudaMallocPitch", CALL_PLAIN},
    {"cudaMalloc", CALL_ALLOCATE},
    {"cudaDeviceSynchronize", CALL_SYNCHRONISE},
    {"cuCtxSynchronize", CALL_SYNCHRONISE},
    {"cudaStreamBeginCapture", CALL_BEGIN_CAPTURE},
    {"cuStreamBeginCapture", CALL_BEGIN_CAPTURE},
    {"cudaStreamEndCapture", CALL_END_CAPTURE},
    {"cuStreamEndCapture", CALL_END_CAPTURE},
    {"cudaEventElapsedTime", CALL_READ_TIMER},
    {"cuEventElapsedTime", CALL_READ_TIMER},
    {"cudaGraphConditionalHandleCreate", CALL_MAKE_CONDITION},
    {"cuGraphConditionalHandleCreate", CALL_MAKE_CONDITION},
};

enum { MAX_CALLBACK_ID = 4096, BATCH = 512 };

static _Atomic unsigned char known_classes[2][MAX_CALLBACK_ID];
static CUpti_SubscriberHandle subscriber;
static atomic_int captures;
static atomic_uint last_to_read_timer; /* a range, plus 1 */
static atomic_bool graph_launched, has_managed_memory, has_dependent_launch;
static pthread_mutex_t batch_lock = PTHREAD_MUTEX_INITIALIZER;
static call_record batch[BATCH];
static size_t batch_count;
/* Runtime calls make driver calls; only the outermost is the caller's own. */
static _Thread_local int depth;
static _Thread_local call_record current;
/* The profiler's own calls, made from a callback, are called back too. */
static _Thread_local bool is_profiling;

/* The kernel that the call under way has asked the driver to launch, or NULL. */
static _Thread_local const char *drivers_kernel;

/* When its attempt to name the kernel fails, CUDA 12's runtime leaves symbolName uninitialised. */
static const char *kernel_of(const CUpti_CallbackData *call)
{
    return CUDA_VERSION < 13000 ? drivers_kernel : call->symbolName;
}

static call_class classify(bool is_driver, CUpti_CallbackId id, const char *name)
{
    call_class class = id < MAX_CALLBACK_ID ? known_classes[is_driver][id] : CALL_UNSEEN;
    if (class != CALL_UNSEEN)
        return class;
    class = CALL_PLAIN;
    for (size_t i = 0; name && i < sizeof classes / sizeof *classes; i++)
        if (!strncmp(name, classes[i].prefix, strlen(classes[i].prefix))) {
            class = classes[i].class;
            break;
        }
    if (id < MAX_CALLBACK_ID)
        known_classes[is_driver][id] = (unsigned char)class;
    return class;
}

static bool launches_kernel(call_class class)
{
    return class == CALL_LAUNCH || class == CALL_LAUNCH_CONFIG || class == CALL_DRIVER_LAUNCH ||
           class == CALL_DRIVER_LAUNCH_CONFIG;
}

static void set_shape(failure_record *failure, const void *function, dim3 grid, dim3 block,
                      size_t shared_bytes)
{
    failure->has_shape = 1;
    failure->function = (uintptr_t)function;
    failure->shape =
        (launch_shape){{grid.x, grid.y, grid.z},
                       {block.x, block.y, block.z},
                       shared_bytes > UINT32_MAX ? UINT32_MAX : (uint32_t)shared_bytes};
}

static void report_failure(call_class class, const CUpti_CallbackData *call, int error)
{
    failure_record failure = {
        .error = error,
        .is_launch = launches_kernel(class) || class == CALL_GRAPH_LAUNCH,
    };
    if (call->context)
        cuptiGetDeviceId(call->context, &failure.device);
    if (class == CALL_LAUNCH && call->functionParams) {
        const cudaLaunchKernel_v7000_params *launch = call->functionParams;
        set_shape(&failure, launch->func, launch->gridDim, launch->blockDim, launch->sharedMem);
    } else if (class == CALL_LAUNCH_CONFIG && call->functionParams) {
        const cudaLaunchKernelExC_v11060_params *launch = call->functionParams;
        if (launch->config)
            set_shape(&failure, launch->func, launch->config->gridDim, launch->config->blockDim,
                      launch->config->dynamicSmemBytes);
    } else if (class == CALL_ALLOCATE && call->functionParams) {
        failure.bytes = ((const cudaMalloc_v3020_params *)call->functionParams)->size;
    }
    host.call_failed(&failure, call->functionName, launches_kernel(class) ? kernel_of(call) : NULL);
}

static void call_returned(call_class class, const CUpti_CallbackData *call)
{
    if (class == CALL_NO_STATUS || !call->functionReturnValue)
        return;
    int error = *(const int *)call->functionReturnValue;
    /* Ending a capture that has gone wrong fails, and still ends it. */
    if (class == CALL_END_CAPTURE && captures > 0)
        captures--;
    if (error == cudaErrorNotReady || error == cudaErrorCudartUnloading)
        return;
    uint32_t range = host.current_range();
    /* A launch that the driver refuses may still leave a record, with no times. */
    if (error && launches_kernel(class))
        ledger_call(call->correlationId, (owner){.range = RANGE_UNMEASURED});
    if (error)
        report_failure(class, call, error);
    else if (class == CALL_BEGIN_CAPTURE)
        captures++;
    else if (class == CALL_GRAPH_LAUNCH)
        graph_launched = true;
    else if (class == CALL_SYNCHRONISE)
        ledger_synchronised();
    else if (class == CALL_READ_TIMER &&
             atomic_exchange(&last_to_read_timer, range + 1) != range + 1)
        host.send(RECORD_NOTE, &(note_record){.kind = NOTE_OWN_TIMER, .range = range},
                  sizeof(note_record), NULL, 0);
    else if (launches_kernel(class) && !captures && range != RANGE_UNMEASURED)
        ledger_launched(call->correlationId, kernel_of(call), range);
}

static void send_batch(void)
{
    if (batch_count)
        host.send(RECORD_CALLS, batch, batch_count * sizeof *batch, NULL, 0);
    batch_count = 0;
}

void calls_flush(void)
{
    pthread_mutex_lock(&batch_lock);
    send_batch();
    pthread_mutex_unlock(&batch_lock);
    has_dependent_launch = false;
    last_to_read_timer = 0;
}

static void note_call(const char *function)
{
    current.end_ns = now_ns();
    current.name = ledger_name(function);
    current.thread = current.thread ? current.thread : (uint32_t)syscall(SYS_gettid);
    pthread_mutex_lock(&batch_lock);
    batch[batch_count++] = current;
    if (batch_count == BATCH)
        send_batch();
    pthread_mutex_unlock(&batch_lock);
}

static void enter_launch(call_class class, const CUpti_CallbackData *call)
{
    if (class == CALL_DRIVER_LAUNCH) {
        const cuLaunchKernel_params *plain = call->functionParams;
        launches_enter(call, plain->f,
                       (launch_shape){{plain->gridDimX, plain->gridDimY, plain->gridDimZ},
                                      {plain->blockDimX, plain->blockDimY, plain->blockDimZ},
                                      plain->sharedMemBytes});
        return;
    }
    const cuLaunchKernelEx_params *extended = call->functionParams;
    const CUlaunchConfig *config = extended->config ? extended->config : &(CUlaunchConfig){0};
    launches_enter(call, extended->f,
                   (launch_shape){{config->gridDimX, config->gridDimY, config->gridDimZ},
                                  {config->blockDimX, config->blockDimY, config->blockDimZ},
                                  config->sharedMemBytes});
}

/* Counters and samples are taken around the driver's calls, where all launches pass. */
static void profile_driver_call(call_class class, const CUpti_CallbackData *call)
{
    static _Thread_local uint64_t entered_ns;
    bool enters = call->callbackSite == CUPTI_API_ENTER, is_launch = launches_kernel(class);
    if (!is_launch && class != CALL_TRANSFER && class != CALL_GRAPH_LAUNCH)
        return;
    is_profiling = true;
    if (run.flags & RUN_COUNT_RANGES) {
        if (enters && !captures)
            counters_before_work(call->context);
    } else if (class == CALL_GRAPH_LAUNCH && enters && !captures && run.kind != RUN_SWEEP &&
               !(run.flags & RUN_SAMPLE)) {
        launches_before_graph();
    } else if (is_launch && enters) {
        entered_ns = now_ns();
        host.pause(true);
        enter_launch(class, call);
    } else if (is_launch) {
        launches_exit(!*(const int *)call->functionReturnValue);
        host.pause(false);
        current.start_ns += now_ns() - entered_ns;
    }
    is_profiling = false;
}

static bool is_dependent(const CUlaunchConfig *config)
{
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            config->attrs[i].value.programmaticStreamSerializationAllowed)
            return true;
    return false;
}

static void watch_launch(call_class class, const CUpti_CallbackData *call)
{
    const cuLaunchKernel_params *plain = call->functionParams;
    const cuLaunchKernelEx_params *extended = call->functionParams;
    const cuGraphLaunch_params *graph = call->functionParams;
    bool is_plain = class == CALL_DRIVER_LAUNCH, is_graph = class == CALL_GRAPH_LAUNCH;
    const CUlaunchConfig *config =
        is_plain || is_graph || !extended->config ? &(CUlaunchConfig){0} : extended->config;
    if (call->callbackSite == CUPTI_API_EXIT) {
        hidden_launched(call, is_graph ? NULL : call->symbolName,
                        is_graph   ? graph->hStream
                        : is_plain ? plain->hStream
                                   : config->hStream);
        return;
    }
    if (is_graph)
        host.launching(NULL, NULL);
    else
        host.launching(is_plain ? plain->f : extended->f,
                       is_plain ? plain->kernelParams : extended->kernelParams);
    if (!has_dependent_launch && is_dependent(config)) {
        has_dependent_launch = true;
        host.send(RECORD_NOTE, &(note_record){.kind = NOTE_DEPENDENT_LAUNCH}, sizeof(note_record),
                  NULL, 0);
    }
}

/* A sweep is told what the cell gives the GPU to do, and has the hidden parts of that timed. */
static void watch_driver_call(call_class class, const CUpti_CallbackData *call)
{
    bool enters = call->callbackSite == CUPTI_API_ENTER;
    uint32_t range = host.current_range();
    if (range == RANGE_UNMEASURED || captures || !call->functionParams)
        return;
    is_profiling = true;
    if (class == CALL_GRAPH_LAUNCH && enters)
        hidden_graph_launching((owner){current.start_ns, range, .part = host.current_part()});
    if (run.kind == RUN_SWEEP && (launches_kernel(class) || class == CALL_GRAPH_LAUNCH))
        watch_launch(class, call);
    else if (run.kind == RUN_SWEEP && class == CALL_PREFETCH)
        hidden_prefetch(call);
    /* The destination is the first parameter of each copy and memset that takes a plain one. */
    else if (run.kind == RUN_SWEEP && class == CALL_TRANSFER && enters && !range)
        host.writing(*(void *const *)call->functionParams);
    is_profiling = false;
}

static void expect_launches(CUcontext context)
{
    is_profiling = true;
    host.pause(true);
    launches_expect(context);
    host.pause(false);
    is_profiling = false;
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && (run.flags & RUN_TRACE))
        cubins_keep(resource->resourceDescriptor);
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        hidden_module_loaded(resource->resourceDescriptor);
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING && !is_profiling) {
        is_profiling = true;
        counters_release(resource->context);
        samples_release(resource->context);
        is_profiling = false;
    }
}

static void CUPTIAPI on_call(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void *data)
{
    (void)user;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    const CUpti_CallbackData *call = data;
    if (domain != CUPTI_CB_DOMAIN_RESOURCE && is_profiling)
        hidden_own_call(call->correlationId);
    if (domain == CUPTI_CB_DOMAIN_RESOURCE || is_profiling)
        return;
    bool is_driver = domain == CUPTI_CB_DOMAIN_DRIVER_API, traces = run.flags & RUN_TRACE;
    call_class class = classify(is_driver, id, call->functionName);
    if (class == CALL_IGNORED) {
        if (call->callbackSite == CUPTI_API_EXIT)
            cuptiEnableCallback(0, subscriber, domain, id);
        return;
    }
    if (call->callbackSite == CUPTI_API_ENTER) {
        if (launches_kernel(class))
            drivers_kernel = is_driver ? call->symbolName : NULL;
        if (class == CALL_ALLOCATE_MANAGED)
            has_managed_memory = true;
        if (class == CALL_MAKE_CONDITION)
            hidden_expect_conditional_nodes();
        if (traces && has_managed_memory)
            activities_watch_migration();
        if (!depth && call->context && (run.flags & RUN_SAMPLE))
            expect_launches(call->context);
        if (!depth++ && traces)
            current.start_ns = now_ns();
        uint32_t range = host.current_range();
        if (range || traces)
            ledger_call(call->correlationId,
                        (owner){current.start_ns, range, .part = host.current_part()});
    }
    if (is_driver && (run.flags & (RUN_COUNT_KERNELS | RUN_COUNT_RANGES | RUN_SAMPLE)))
        profile_driver_call(class, call);
    else if (is_driver && class != CALL_PLAIN &&
             (run.kind == RUN_SWEEP || class == CALL_GRAPH_LAUNCH))
        watch_driver_call(class, call);
    if (call->callbackSite == CUPTI_API_EXIT && depth > 0 && --depth == 0) {
        if (traces && current.start_ns && host.current_range() != RANGE_UNMEASURED)
            note_call(call->functionName);
        current.start_ns = 0;
        call_returned(class, call);
    }
}

CUptiResult calls_start(void)
{
    CUptiResult result = cuptiSubscribe(&subscriber, on_call, NULL);
    subscriber = result == CUPTI_SUCCESS ? subscriber : NULL;
    if (result == CUPTI_SUCCESS)
        result = cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    if (result == CUPTI_SUCCESS)
        result = cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    const CUpti_CallbackId resources[] = {CUPTI_CBID_RESOURCE_MODULE_LOADED,
                                          CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING};
    for (size_t i = 0; result == CUPTI_SUCCESS && i < sizeof resources / sizeof *resources; i++)
        result = cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
    return result;
}

void calls_stop(void)
{
    if (subscriber)
        cuptiUnsubscribe(subscriber);
    subscriber = NULL;
    captures = 0;
}

bool calls_capturing(void) { return captures > 0; }

bool calls_take_graph_launched(void) { return atomic_exchange(&graph_launched, false); }
