/* Stands in for CUPTI. Built with PROGRAM, it is a program that makes the calls which CUPTI would tell of. */
#include <cupti_callbacks.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int mock_call(const char *name, const void *parameters, int code);
/* A context is a number whose last digit is its device. A call that has destroyed set ends that one. */
extern uintptr_t mock_context, mock_destroyed;
extern const char *mock_kernel;

#ifndef PROGRAM
uintptr_t mock_context, mock_destroyed;
const char *mock_kernel = "_Z4coolPf";
static CUpti_CallbackFunc callback;
static int tells_of_contexts;

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function, void *context) {
    if (callback || getenv("TAKEN"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = context, callback = function;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) { return callback = NULL, subscriber ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS; }

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain) {
    return enable && !subscriber && domain ? CUPTI_SUCCESS : CUPTI_ERROR_UNKNOWN;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    tells_of_contexts = domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING;
    return cuptiEnableDomain(enable, subscriber, domain);
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device) { return *device = (uintptr_t)context % 10, CUPTI_SUCCESS; }

int mock_call(const char *name, const void *parameters, int code) {
    CUpti_CallbackDomain domain = name[2] == 'd' ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER, .functionName = name, .functionParams = parameters, .symbolName = mock_kernel,
                               .context = (CUcontext)mock_context};
    if (!callback)
        return code;
    callback(NULL, domain, 1, &data);
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        mock_call("cuInner", NULL, code);
    if (mock_destroyed && tells_of_contexts)
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, &(CUpti_ResourceData){.context = (CUcontext)mock_destroyed});
    mock_destroyed = 0;
    if (strcmp(name, "cudaEventSynchronize") == 0)
        sleep(3);
    data.callbackSite = CUPTI_API_EXIT, data.functionReturnValue = &code;
    callback(NULL, domain, 1, &data);
    return code;
}
#else
#include <cuda_runtime_api.h>
#include <cupti.h>
#include <dlfcn.h>
#include <stdio.h>

/* What a call has made. Each is at another address. */
#define MADE(type) &(type){(type)(uintptr_t)(__LINE__ << 12)}

static void calls(void) {
    void *first = (void *)0x1000;
    mock_context = 12;
    mock_call("cudaMalloc", &(cudaMalloc_v3020_params){&first, 100}, 0);
    mock_call("cudaMalloc", &(cudaMalloc_v3020_params){MADE(void *), 4096}, 0); /* the leak */
    mock_call("cudaFree", &(cudaFree_v3020_params){first}, 0);
    mock_call("cudaLaunchKernel", &(cudaLaunchKernel_v7000_params){.gridDim = {8, 2, 1}, .blockDim = {32, 4, 1}}, 0);
    mock_call("cudaStreamQuery", NULL, cudaErrorNotReady);
    mock_call("cuMemRetainAllocationHandle", NULL, CUDA_ERROR_INVALID_VALUE);
    mock_call("cuMemCreate", NULL, CUDA_ERROR_NOT_PERMITTED);
    mock_call("cuMemCreate", NULL, CUDA_ERROR_OUT_OF_MEMORY);
    int (*in_ucx)(const char *, int) = (int (*)(const char *, int))dlsym(dlopen("./libuct_cuda.so", RTLD_NOW), "probe");
    in_ucx("cuIpcOpenMemHandle", CUDA_ERROR_INVALID_VALUE);
    in_ucx("cuEventQuery", CUDA_ERROR_LAUNCH_FAILED);
    mock_call("cudaDeviceSynchronize", NULL, cudaErrorIllegalAddress); /* the error */
    mock_call("cuModuleLoad", NULL, CUDA_ERROR_FILE_NOT_FOUND);
    mock_destroyed = 12; /* as the runtime does at exit */
    mock_call("cuDevicePrimaryCtxRelease_v2", NULL, 0);
}

static void shapes(void) {
    const struct cudaChannelFormatDesc two_floats = {32, 32, 0, 0, cudaChannelFormatKindFloat};
    const CUDA_ARRAY3D_DESCRIPTOR cube = {.Width = 4, .Height = 4, .Depth = 4, .Format = CU_AD_FORMAT_HALF, .NumChannels = 2};
    cudaArray_t array = (cudaArray_t)0x1000;
    mock_context = 11;
    mock_call("cudaMalloc3D", &(cudaMalloc3D_v3020_params){&(struct cudaPitchedPtr){(void *)0x2000, 512, 100, 3}, {100, 3, 2}}, 0);
    mock_call("cudaMallocArray", &(cudaMallocArray_v3020_params){&array, &two_floats, 10, 0, 0}, 0);
    mock_call("cudaFreeArray", &(cudaFreeArray_v3020_params){array}, 0);
    mock_call("cudaMalloc3DArray", &(cudaMalloc3DArray_v3020_params){MADE(cudaArray_t), &two_floats, {2, 3, 5}, 0}, 0);
    mock_call("cudaMallocMipmappedArray", &(cudaMallocMipmappedArray_v5000_params){MADE(cudaMipmappedArray_t), &two_floats, {4, 4, 3}, 9, cudaArrayLayered}, 0);
    mock_call("cuArrayCreate_v2", &(cuArrayCreate_v2_params){MADE(CUarray), &(CUDA_ARRAY_DESCRIPTOR){7, 2, CU_AD_FORMAT_FLOAT, 1}}, 0);
    mock_call("cuArray3DCreate_v2", &(cuArray3DCreate_v2_params){MADE(CUarray), &cube}, 0);
    mock_call("cuMipmappedArrayCreate", &(cuMipmappedArrayCreate_params){MADE(CUmipmappedArray), &cube, 2}, 0);
    mock_call("cuMemCreate", &(cuMemCreate_params){MADE(CUmemGenericAllocationHandle), 777, &(CUmemAllocationProp){.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 5}}, 0}, 0);
}

static void resets(void) {
    const char *const ends[] = {"cuDevicePrimaryCtxRelease_v2", "cuCtxDestroy_v2", "cuDevicePrimaryCtxReset_v2", "cudaDeviceReset"};
    mock_context = 23;
    mock_call("cuMemAlloc_v2", &(cuMemAlloc_v2_params){MADE(CUdeviceptr), 30}, 0);
    mock_context = 13;
    mock_call("cuMemAllocAsync", &(cuMemAllocAsync_params){MADE(CUdeviceptr), 40, NULL}, 0);
    for (uintptr_t i = 1; i <= 4; i++) {
        mock_call("cuMemAlloc_v2", &(cuMemAlloc_v2_params){&(CUdeviceptr){i}, 50}, 0);
        mock_call("cuMemAllocHost_v2", &(cuMemAllocHost_v2_params){&(void *){(void *)(i + 8)}, 60}, 0);
        mock_destroyed = 13;
        mock_call(ends[i - 1], NULL, 0);
    }
}

/* Each way to launch a kernel, and to learn that it has finished. Two are left for the last wait. */
static void waits(void) {
    CUstream first = (CUstream)0x1000, second = (CUstream)0x2000;
    mock_call("cudaLaunchKernel", &(cudaLaunchKernel_v7000_params){.stream = second}, 0);
    mock_call("cudaDeviceSynchronize", NULL, 0);
    mock_kernel = "_ZN6solver5relaxILi3EEEvPf";
    mock_call("cuLaunchKernel", &(cuLaunchKernel_params){.hStream = second}, 0);
    mock_kernel = "finished";
    mock_call("cudaLaunchKernel", &(cudaLaunchKernel_v7000_params){.stream = first}, 0);
    mock_call("cuLaunchKernel", &(cuLaunchKernel_params){.hStream = first}, 0);
    mock_call("cudaLaunchKernelExC", &(cudaLaunchKernelExC_v11060_params){.config = &(cudaLaunchConfig_t){.stream = first}}, 0);
    mock_call("cuLaunchKernelEx", &(cuLaunchKernelEx_params){.config = &(CUlaunchConfig){.hStream = first}}, 0);
    mock_call("cudaGraphLaunch", &(cudaGraphLaunch_v10000_params){.stream = first}, 0);
    mock_call("cudaStreamSynchronize", &(cudaStreamSynchronize_v3020_params){first}, 0);
    mock_call("cudaLaunchKernel", &(cudaLaunchKernel_v7000_params){.stream = cudaStreamLegacy}, 0);
    mock_call("cudaMemcpy", &(cudaMemcpy_v3020_params){.kind = cudaMemcpyDeviceToHost}, 0);
    mock_kernel = "_ZL4coolPf";
    mock_call("cudaLaunchKernel", &(cudaLaunchKernel_v7000_params){0}, 0);
    mock_call("cudaMemcpy", &(cudaMemcpy_v3020_params){.kind = cudaMemcpyDeviceToDevice}, 0);
    mock_call("cudaEventSynchronize", NULL, 0); /* the long wait */
}

static void CUPTIAPI profile(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    (void)unused, (void)domain, (void)id;
    printf("profiled %s\n", ((const CUpti_CallbackData *)data)->functionName);
}

/* A profiler may also find the function by itself, past all that is preloaded. */
static int profiler(int by_itself) {
    CUpti_SubscriberHandle subscriber;
    __typeof__(&cuptiSubscribe) subscribe = by_itself ? dlsym(dlopen(CUPTI_NAME, RTLD_NOW), "cuptiSubscribe") : (void *)cuptiSubscribe;
    mock_call("cuMemAlloc_v2", &(cuMemAlloc_v2_params){MADE(CUdeviceptr), 30}, 0);
    CUptiResult code = subscribe(&subscriber, profile, NULL);
    mock_call("cuMemFree_v2", &(cuMemFree_v2_params){0}, 0);
    return code;
}

int main(int argc, char **argv) {
    int (*inject)(void) = (int (*)(void))dlsym(dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW), "InitializeInjection");
    if (argc < 2 || !inject())
        return 1;
    if (strncmp(argv[1], "profiler", 8) == 0)
        return profiler(argc > 2);
    strcmp(argv[1], "shapes") == 0 ? shapes() : strcmp(argv[1], "resets") == 0 ? resets() : strcmp(argv[1], "waits") == 0 ? waits() : calls();
    return 0;
}
#endif
