/* Which calls wait for the device, and which kernels they may wait for. */
#include "cuda_layer.h"

/* Of a mangled name such as _ZN2at6native4fillIfEEvPT_, this takes the last word before the parameters: fill. */
static void note_kernel(struct queue queue, const char *name) {
    const bool mangled = strncmp(name, "_Z", 2) == 0, nested = mangled && name[2] == 'N';
    size_t length = strlen(name);
    char *next = (char *)name + (mangled ? 2u + nested : length);
    do {
        next += *next == 'L'; /* it is static */
        const size_t word = strtoul(next, &next, 10);
        if (word == 0 || word > strlen(next))
            break;
        name = next, length = word, next += word;
    } while (nested);
    hl_note_launch(queue, name, length);
}

static struct queue queue_at(const CUpti_CallbackData *data, const void *parameters, size_t word) {
    const uintptr_t stream = ((const uintptr_t *)parameters)[word];
    return (struct queue){(uintptr_t)data->context, stream == (uintptr_t)CU_STREAM_LEGACY ? 0 : stream};
}

static void note_launch(const CUpti_CallbackData *data) {
    const char *call = data->functionName, *kernel = data->symbolName ?: "unknown";
    const void *p = data->functionParams;
    if (IS_ANY(call, "cudaLaunchKernel", "cudaLaunchCooperativeKernel"))
        note_kernel(queue_at(data, p, 6), kernel);
    else if (IS_ANY(call, "cuLaunchKernel", "cuLaunchCooperativeKernel"))
        note_kernel(queue_at(data, p, 5), kernel);
    else if (IS_ANY(call, "cudaLaunchKernelExC", "cuLaunchKernelEx"))
        note_kernel(queue_at(data, *(const void *const *)p, 4), kernel);
    else if (IS_ANY(call, "cudaGraphLaunch", "cuGraphLaunch"))
        note_kernel(queue_at(data, p, 1), "(a graph)");
}

/* A copy that is asked to be asynchronous waits too, if the host's memory is not pinned. */
static bool may_wait(const char *call) {
    return strstr(call, "Synchronize") || strstr(call, "Memcpy") || IS_ANY(call, "cudaFree", "cudaFreeHost", "cuMemFree", "cuMemFreeHost", "cudaDeviceReset");
}

static void end_wait(const CUpti_CallbackData *data, int code) {
    const char *call = data->functionName;
    struct queue queue = {(uintptr_t)data->context, EVERY_QUEUE};
    bool emptied = code == 0;
    if (IS_ANY(call, "cudaStreamSynchronize", "cuStreamSynchronize"))
        queue = queue_at(data, data->functionParams, 0);
    else if (is(call, "cuMemcpyDtoH") || (is(call, "cudaMemcpy") && ((const unsigned *)data->functionParams)[6] == 2)) /* to the host */
        queue.id = 0;
    else
        emptied = emptied && IS_ANY(call, "cudaDeviceSynchronize", "cuCtxSynchronize", "cudaDeviceReset");
    hl_end_gpu_wait(emptied ? &queue : NULL);
}

void hl_cuda_follow_waits(const CUpti_CallbackData *data, int code) {
    const char *call = data->functionName;
    const bool entering = data->callbackSite == CUPTI_API_ENTER;
    if (!may_wait(call)) {
        if (!entering && code == 0 && strstr(call, "Launch"))
            note_launch(data);
    } else if (entering) {
        /* Finding the line takes longer than such a copy as a rule does. A stack gives it at a hang. */
        hl_begin_gpu_wait("cuda", call, strstr(call, "Async") ? hl_place(0) : caller());
    } else {
        end_wait(data, code);
    }
}
