/* Stands in for libcuda.so.1, with one module whose kernel runs on the host. */
#include <sstream>

#define __CUDACC__
#define __CUDA_ARCH__ 900
#include <hpclog_cuda.cuh>

static void *registered;

extern "C" {
int cuCtxGetDevice(int *device) { return *device = 1, 0; }
int cuPointerGetAttribute(void *, int, void *memory) { return memory != registered; }
int cuMemHostRegister_v2(void *memory, size_t bytes, unsigned) { return registered ? 712 : (registered = memory, bytes != HPCLOG_DEVICE_BYTES_); }
int cuMemHostGetDevicePointer_v2(void **address, void *memory, unsigned) { return *address = memory, memory != registered; }
int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes) { return memcpy(to, from, bytes), 0; }

int cuModuleGetGlobal_v2(void **address, size_t *, void *module, const char *name) {
    *address = &hpclog_device_words;
    return module && strcmp(name, "hpclog_device_words") == 0 ? 0 : 500;
}

void launch() {
    gridDim = blockDim = {1, 1, 1};
    HPCLOG_KERNEL_WARN("test", "from the module");
}
}
