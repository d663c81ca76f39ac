/* CUPTI's callback, which logs each CUDA call or its error. */
#include "cuda_layer.h"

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
    return HPCLOG_ON_;
}

static __thread struct {
    unsigned depth; /* of nested calls: the runtime itself calls the driver */
    bool destroys; /* the program's current call destroys a context */
    int64_t began;
} thread;

/* These return no error code, or repeat an earlier call's. */
static bool has_no_result(const char *call) {
    return IS_ANY(call, "cudaGetLastError", "cudaPeekAtLastError", "cudaGetErrorName", "cudaGetErrorString", "cudaCreateChannelDesc");
}

/* After these, the context is of no more use, whichever call has found that out. */
static bool is_sticky(int code) {
    return code == CUDA_ERROR_ILLEGAL_ADDRESS || code == CUDA_ERROR_LAUNCH_TIMEOUT || code == CUDA_ERROR_ASSERT || code == CUDA_ERROR_ECC_UNCORRECTABLE ||
           (code >= CUDA_ERROR_HARDWARE_STACK_ERROR && code <= CUDA_ERROR_LAUNCH_FAILED);
}

/* Whether a failure only answers a question about a state, a pointer or a feature. */
static bool is_an_answer(const char *call, int code) {
    return code == CUDA_ERROR_NOT_READY || code == CUDA_ERROR_DEINITIALIZED || code == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
           (code == CUDA_ERROR_NO_DEVICE && IS_ANY(call, "cudaGetDeviceCount", "cuInit")) ||
           ((code == CUDA_ERROR_NOT_SUPPORTED || code == CUDA_ERROR_NOT_PERMITTED) && IS_ANY(call, "cuMemCreate", "cuMulticastCreate")) ||
           IS_ANY(call, "cuGetProcAddress", "cuGetExportTable", "cudaGetDriverEntryPoint", "cudaGetDriverEntryPointByVersion", "cuCtxGetDevice",
                  "cuDeviceGetAttribute", "cuPointerGetAttribute", "cuPointerGetAttributes", "cudaPointerGetAttributes", "cuMemGetAddressRange",
                  "cuMemRetainAllocationHandle", "cuMemGetHandleForAddressRange");
}

/* These libraries try what a machine can do, with any call. They report a failure that matters by themselves. */
static bool is_from_communication(void) {
    static const char *const libraries[] = {"libcuda", "libcupti",  "libmpi",  "libopen-pal", "mca_",       "libuct", "libucp",
                                            "libucs",  "libucm",    "libucc",  "libfabric",   "libnccl",    "libnvshmem", NULL};
    return caller().frames[0] != hl_place_outside(libraries).frames[0];
}

static bool is_error(const char *call, int code) {
    return !has_no_result(call) && (is_sticky(code) || (!is_an_answer(call, code) && !is_from_communication()));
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
    hpclog_field fields[6] = {hpclog_str(J_CALL_KEY, call)};
    size_t count = 1;
    if (n) {
        snprintf(grid, sizeof grid, "%ux%ux%u", n[0], n[1], n[2]);
        snprintf(block, sizeof block, "%ux%ux%u", n[3], n[4], n[5]);
        fields[count++] = hpclog_str("kernel", data->symbolName ?: "unknown");
        fields[count++] = hpclog_str("grid", grid);
        fields[count++] = hpclog_str("block", block);
    }
    if (code == 0) {
        fields[count++] = hpclog_int(J_DURATION_KEY, hl_nanos(CLOCK_MONOTONIC) - thread.began);
        hl_log_at(n ? NULL : call, caller(),
                  (struct statement){.channel = "cuda", .level = J_LEVEL_DEBUG, .text = call, .literal = true, .fields = fields, .field_count = count});
        return;
    }
    snprintf(number, sizeof number, "code %d", code);
    const char *name = (runtime ? runtime_name(code) : driver_name(code)) ?: number;
    snprintf(message, sizeof message, "%s failed: %s", call, name);
    fields[count++] = hpclog_str(J_ERROR_KEY, name);
    fields[count++] = hpclog_int(J_CODE_KEY, code);
    hl_error_at("cuda", caller(), message, fields, count, code == CUDA_ERROR_OUT_OF_MEMORY);
}

/* Whether the program is destroying a context, and so freeing its memory. CUDA also
 * destroys contexts at exit, which must not hide leaks. The runtime holds the primary
 * context until then, so in a program that uses the runtime no earlier release destroys it. */
static bool destroys_context(const char *call, CUpti_CallbackDomain domain) {
    static bool uses_runtime;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && !load(&uses_runtime))
        store(&uses_runtime, true);
    return IS_ANY(call, "cudaDeviceReset", "cudaThreadExit", "cuCtxDestroy", "cuDevicePrimaryCtxReset") ||
           (is(call, "cuDevicePrimaryCtxRelease") && !load(&uses_runtime));
}

static void on_call(CUpti_CallbackDomain domain, const CUpti_CallbackData *data) {
    const bool entering = data->callbackSite == CUPTI_API_ENTER;
    if (entering ? thread.depth++ > 0 : thread.depth > 0 && --thread.depth > 0)
        return;
    const char *call = data->functionName;
    int code = entering || !data->functionReturnValue ? 0 : *(const int *)data->functionReturnValue;
    thread.destroys = entering && hl_follows_blocks() && destroys_context(call, domain);
    if (code == 0 && hl_follows_blocks())
        hl_cuda_follow_memory(data);
    if (hl_watches_hangs())
        hl_cuda_follow_waits(data, code);
    if (entering)
        thread.began = traced() ? hl_nanos(CLOCK_MONOTONIC) : 0;
    else if (code ? is_error(call, code) : thread.began != 0)
        write_call(data, domain == CUPTI_CB_DOMAIN_RUNTIME_API, code);
}

void CUPTIAPI hl_cuda_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *details) {
    (void)unused;
    int saved_errno = errno;
    if (domain != CUPTI_CB_DOMAIN_RESOURCE)
        on_call(domain, details);
    else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING && thread.destroys)
        hl_owner_gone(caller(), (uintptr_t)((const CUpti_ResourceData *)details)->context);
    errno = saved_errno;
}
