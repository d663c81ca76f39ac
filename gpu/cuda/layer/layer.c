/* The CUDA layer. The driver loads it through CUDA_INJECTION64_PATH, and CUPTI
 * tells it of each call. It makes no CUDA call of its own. */
#include "../../../cgoexport/layer/layer.h"

#include <cupti_callbacks.h>
#include <stdio.h>

static const char *runtime_name(int code) {
    switch (code) {
#include "runtime_codes.inc"
    }
    return NULL;
}

static const char *driver_name(int code) {
    switch (code) {
#include "driver_codes.inc"
    }
    return NULL;
}

static bool traced(void) {
    HPCLOG_SITE_("cuda", HPCLOG_LEVEL_DEBUG);
    return HPCLOG_ON_(HPCLOG_LEVEL_DEBUG);
}

static struct place caller(void) { return hl_place_outside((const char *const[]){"libcuda", "libcupti", NULL}); }

static __thread struct {
    unsigned depth; /* the runtime calls the driver in its turn */
    int device;
    int64_t began;
} thread;

/* Calls go by name, which stays the same across CUDA's versions but for a suffix. */
static bool is(const char *call, const char *name) {
    size_t length = strlen(name);
    call += strspn(call, "_");
    return strncmp(call, name, length) == 0 && (call[length] == 0 || call[length] == '_');
}

#define IS_ANY(call, ...) is_any(call, (const char *const[]){__VA_ARGS__, NULL})
static bool is_any(const char *call, const char *const *names) {
    while (*names && !is(call, *names))
        names++;
    return *names;
}

/* These give no code, repeat an earlier call's, or ask what there is. */
static bool is_no_error(const char *call, int code) {
    return code == CUDA_ERROR_NOT_READY || code == CUDA_ERROR_DEINITIALIZED || code == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
           (code == CUDA_ERROR_NO_DEVICE && IS_ANY(call, "cudaGetDeviceCount", "cuInit")) ||
           IS_ANY(call, "cudaGetLastError", "cudaPeekAtLastError", "cudaGetErrorName", "cudaGetErrorString", "cudaCreateChannelDesc",
                  "cuGetProcAddress", "cuGetExportTable", "cuPointerGetAttribute", "cuCtxGetDevice");
}

static void follow_memory(const char *call, const void *parameters, bool entering) {
    const struct {
        const uintptr_t *made;
        size_t bytes, width, height; /* with a pitch, bytes is its address */
    } *p = parameters;
    char space[24];
    snprintf(space, sizeof space, "device %d", thread.device);
    if (entering && IS_ANY(call, "cudaFree", "cudaFreeHost", "cudaFreeAsync", "cuMemFree", "cuMemFreeHost", "cuMemFreeAsync"))
        hl_block_released(caller(), (uintptr_t)p->made);
    else if (entering)
        return;
    else if (IS_ANY(call, "cudaMalloc", "cudaMallocAsync", "cudaMallocFromPoolAsync", "cuMemAlloc", "cuMemAllocAsync", "cuMemAllocFromPoolAsync"))
        hl_block_made(caller(), space, *p->made, p->bytes, 0);
    else if (IS_ANY(call, "cudaMallocPitch", "cuMemAllocPitch"))
        hl_block_made(caller(), space, *p->made, *(const size_t *)p->bytes * p->height, 0);
    else if (IS_ANY(call, "cudaMallocHost", "cudaHostAlloc", "cuMemAllocHost", "cuMemHostAlloc"))
        hl_block_made(caller(), "pinned", *p->made, p->bytes, 0);
    else if (IS_ANY(call, "cudaMallocManaged", "cuMemAllocManaged"))
        hl_block_made(caller(), "managed", *p->made, p->bytes, 0);
    else if (is(call, "cudaDeviceReset"))
        for (const char *const *name = (const char *const[]){space, "pinned", "managed", NULL}; *name; name++)
            hl_space_cleared(caller(), *name);
}

/* Returns the grid and the block, three numbers each, or NULL for a call that is no launch. */
static const unsigned *launch_sizes(const char *call, const void *parameters) {
    if (IS_ANY(call, "cudaLaunchKernelExC", "cuLaunchKernelEx"))
        return *(const unsigned *const *)parameters;
    if (IS_ANY(call, "cudaLaunchKernel", "cudaLaunchCooperativeKernel", "cuLaunchKernel", "cuLaunchCooperativeKernel"))
        return (const unsigned *)((const void *const *)parameters + 1);
    return NULL;
}

static void write_call(const CUpti_CallbackData *data, bool runtime, int code) {
    const char *call = data->functionName + strspn(data->functionName, "_");
    const unsigned *n = data->functionParams ? launch_sizes(call, data->functionParams) : NULL;
    char grid[40], block[40], number[24], message[200];
    hpclog_field fields[6] = {hpclog_str("call", call)};
    size_t count = 1;
    if (n) {
        snprintf(grid, sizeof grid, "%ux%ux%u", n[0], n[1], n[2]);
        snprintf(block, sizeof block, "%ux%ux%u", n[3], n[4], n[5]);
        fields[count++] = hpclog_str("kernel", data->symbolName ?: "unknown");
        fields[count++] = hpclog_str("grid", grid);
        fields[count++] = hpclog_str("block", block);
    }
    if (code == 0) {
        fields[count++] = hpclog_int("duration_ns", hl_nanos(CLOCK_MONOTONIC) - thread.began);
        hl_log_at(n ? NULL : call, caller(),
                  (struct statement){.channel = "cuda", .level = J_LEVEL_DEBUG, .text = call, .literal = true, .fields = fields, .field_count = count});
        return;
    }
    snprintf(number, sizeof number, "code %d", code);
    const char *name = (runtime ? runtime_name(code) : driver_name(code)) ?: number;
    snprintf(message, sizeof message, "%s failed: %s", call, name);
    fields[count++] = hpclog_str("error", name);
    fields[count++] = hpclog_int("code", code);
    hl_error_at("cuda", caller(), message, fields, count, code == CUDA_ERROR_OUT_OF_MEMORY);
}

static void CUPTIAPI on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *details) {
    (void)unused, (void)id;
    const CUpti_CallbackData *data = details;
    const bool entering = data->callbackSite == CUPTI_API_ENTER;
    if (entering ? thread.depth++ > 0 : thread.depth > 0 && --thread.depth > 0)
        return;
    const char *call = data->functionName;
    int saved_errno = errno, code = entering || !data->functionReturnValue ? 0 : *(const int *)data->functionReturnValue;
    if (!entering && code == 0 && is(call, "cudaSetDevice"))
        thread.device = *(const int *)data->functionParams;
    if (code == 0 && hl_follows_blocks())
        follow_memory(call, data->functionParams, entering);
    if (entering)
        thread.began = traced() ? hl_nanos(CLOCK_MONOTONIC) : 0;
    else if (code ? !is_no_error(call, code) : thread.began != 0)
        write_call(data, domain == CUPTI_CB_DOMAIN_RUNTIME_API, code);
    errno = saved_errno;
}

/* Returns 1 whatever happens, so that CUDA goes on. */
HPCLOG_API_ int InitializeInjection(void) {
    void *cupti = dlopen(strrchr(HPCLOG_CUPTI, '/') + 1, RTLD_NOW) ?: dlopen(HPCLOG_CUPTI, RTLD_NOW);
    __typeof__(&cuptiSubscribe) subscribe = cupti ? dlsym(cupti, "cuptiSubscribe") : NULL;
    __typeof__(&cuptiEnableDomain) enable = cupti ? dlsym(cupti, "cuptiEnableDomain") : NULL;
    if (!subscribe || !enable) {
        HPCLOG_WARN("cuda", "CUDA calls are not logged: %s", dlerror());
        return 1;
    }
    CUpti_SubscriberHandle subscriber;
    CUptiResult code = subscribe(&subscriber, on_call, NULL);
    code = code ?: enable(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API) ?: enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    if (code == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        HPCLOG_WARN("cuda", "CUDA calls are not logged: another tool, such as Nsight or cuda-gdb, holds CUPTI");
    else if (code != CUPTI_SUCCESS)
        HPCLOG_WARN("cuda", "CUDA calls are not logged: CUPTI gave error %d", (int)code);
    return 1;
}
