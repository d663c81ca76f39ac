/* CUPTI serves one subscriber at a time. The layer subscribes, and unsubscribes if a profiler wants
 * CUPTI later. hpclog run preloads the layer so that it can intercept the profiler's cuptiSubscribe. */
#include "cuda_layer.h"

#include <pthread.h>

static void *cupti;
static CUpti_SubscriberHandle subscriber;
static bool subscribed, wanted_by_another;
static CUptiResult (*get_device)(CUcontext, uint32_t *);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define CUPTI(name) ((__typeof__(&name))dlsym(cupti, #name))

int hl_cuda_device_of(CUcontext context) {
    uint32_t device;
    return get_device && context && get_device(context, &device) == CUPTI_SUCCESS ? (int)device : -1;
}

static bool load_cupti(void) {
    cupti = cupti ?: dlopen(strrchr(HPCLOG_CUPTI, '/') + 1, RTLD_NOW) ?: dlopen(HPCLOG_CUPTI, RTLD_NOW);
    return cupti && CUPTI(cuptiSubscribe) && CUPTI(cuptiUnsubscribe) && CUPTI(cuptiEnableDomain) && CUPTI(cuptiEnableCallback);
}

static CUptiResult subscribe(void) {
    get_device = dlsym(cupti, "cuptiGetDeviceId");
    CUptiResult code = wanted_by_another ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI(cuptiSubscribe)(&subscriber, hl_cuda_callback, NULL);
    subscribed = code == CUPTI_SUCCESS;
    return code ?: CUPTI(cuptiEnableDomain)(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API)
                ?: CUPTI(cuptiEnableDomain)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API)
                ?: CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
}

/* Returns 1 whatever happens, so that CUDA goes on. */
HPCLOG_API_ int InitializeInjection(void) {
    if (!hpclog_enabled("cuda", J_LEVEL_ERROR) && !hl_follows_blocks())
        return 1;
    if (!load_cupti()) {
        HPCLOG_WARN("cuda", "CUDA calls are not logged: %s", dlerror());
        return 1;
    }
    pthread_mutex_lock(&lock);
    CUptiResult code = subscribe();
    pthread_mutex_unlock(&lock);
    if (code == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        HPCLOG_WARN("cuda", "CUDA calls are not logged: another tool, such as Nsight or cuda-gdb, holds CUPTI");
    else if (code != CUPTI_SUCCESS)
        HPCLOG_WARN("cuda", "CUDA calls are not logged: CUPTI gave error %d", (int)code);
    return 1;
}

static void make_way(void) {
    pthread_mutex_lock(&lock);
    wanted_by_another = true;
    bool leaves = exchange(&subscribed, false);
    pthread_mutex_unlock(&lock);
    if (!leaves)
        return;
    CUPTI(cuptiUnsubscribe)(subscriber);
    HPCLOG_WARN("cuda", "CUDA calls are not logged from here on: a profiler has asked for CUPTI");
    if (hl_follows_blocks())
        hl_record(NULL, &(struct statement){.channel = J_MEMORY_CHANNEL, .text = "a profiler took CUPTI", .literal = true, .level = J_LEVEL_DEBUG,
                                            .kind = J_RECORD_LEDGER_GAP});
}

/* Finds the real function. The profiler may have its own copy of CUPTI, which is visible only from the profiler's module. */
static void *real_function(const char *name, const void *ours, const void *caller_address) {
    Dl_info info;
    void *module = dladdr(caller_address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = dlsym(RTLD_NEXT, name) ?: module ? dlsym(module, name) : NULL;
    if (module)
        dlclose(module);
    return function && function != ours ? function : load_cupti() ? dlsym(cupti, name) : NULL;
}

/* Intercepts another tool's subscription. Only cuptiSubscribe_v2 has the fourth parameter. */
#define PASS_ON(own_name, name)                                                                               \
    HPCLOG_API_ CUptiResult own_name(void *handle, void *callback, void *data, void *more) __asm__(name);     \
    CUptiResult own_name(void *handle, void *callback, void *data, void *more) {                              \
        make_way();                                                                                           \
        __typeof__(&own_name) real = real_function(name, own_name, __builtin_return_address(0));              \
        return real ? real(handle, callback, data, more) : CUPTI_ERROR_NOT_INITIALIZED;                       \
    }
PASS_ON(others_subscribe, "cuptiSubscribe")
PASS_ON(others_subscribe_v2, "cuptiSubscribe_v2")
