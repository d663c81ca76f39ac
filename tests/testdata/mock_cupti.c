/* Stands in for CUPTI. Built with PROGRAM, it is a program that makes the calls which CUPTI would tell of. */
#include <cupti_callbacks.h>
#include <dlfcn.h>
#include <stdlib.h>

int mock_call(CUpti_CallbackDomain domain, const char *name, const void *parameters, int code);

#ifndef PROGRAM
static CUpti_CallbackFunc callback;

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function, void *context) {
    *subscriber = context;
    callback = getenv("TAKEN") ? NULL : function;
    return callback ? CUPTI_SUCCESS : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain) {
    return enable && !subscriber && domain ? CUPTI_SUCCESS : CUPTI_ERROR_UNKNOWN;
}

int mock_call(CUpti_CallbackDomain domain, const char *name, const void *parameters, int code) {
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER, .functionName = name, .functionParams = parameters, .symbolName = "_Z4coolPf"};
    if (!callback)
        return code;
    callback(NULL, domain, 1, &data);
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        mock_call(CUPTI_CB_DOMAIN_DRIVER_API, "cuInner", NULL, code);
    data.callbackSite = CUPTI_API_EXIT, data.functionReturnValue = &code;
    callback(NULL, domain, 1, &data);
    return code;
}
#else
#include <cuda_runtime_api.h>
#include <generated_cuda_runtime_api_meta.h>

int main(void) {
    int (*inject)(void) = (int (*)(void))dlsym(dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW), "InitializeInjection");
    const CUpti_CallbackDomain runtime = CUPTI_CB_DOMAIN_RUNTIME_API;
    void *first = (void *)0x1000, *second = (void *)0x2000;
    if (!inject())
        return 1;
    mock_call(runtime, "cudaSetDevice", &(cudaSetDevice_v3020_params){2}, 0);
    mock_call(runtime, "cudaMalloc", &(cudaMalloc_v3020_params){&first, 100}, 0);
    mock_call(runtime, "cudaMalloc", &(cudaMalloc_v3020_params){&second, 4096}, 0); /* the leak */
    mock_call(runtime, "cudaFree", &(cudaFree_v3020_params){first}, 0);
    mock_call(runtime, "cudaLaunchKernel", &(cudaLaunchKernel_v7000_params){.gridDim = {8, 2, 1}, .blockDim = {32, 4, 1}}, 0);
    mock_call(runtime, "cudaStreamQuery", NULL, cudaErrorNotReady);
    mock_call(runtime, "cudaDeviceSynchronize", NULL, cudaErrorIllegalAddress); /* the error */
    mock_call(CUPTI_CB_DOMAIN_DRIVER_API, "cuModuleLoad", NULL, CUDA_ERROR_FILE_NOT_FOUND);
    return 0;
}
#endif
