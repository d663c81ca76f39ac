/* hpclog for CUDA: checks of API calls, and logging from kernels with the
 * macros of hpclog_gpu.h. C and C++ compilers take this header too.
 *
 *     __global__ void scale(float *x) {
 *         HPCLOG_KERNEL_CHECK(x[threadIdx.x] >= 0, "solver", "x is %g", x[threadIdx.x]);
 *     }
 *     hpclog_cuda_start();
 *     scale<<<1, 32>>>(x);
 *     HPCLOG_CUDA_CHECK(cudaDeviceSynchronize());
 *
 * A kernel's statement takes up to eight numbers or pointers, and no %s. */
#ifndef HPCLOG_CUDA_CUH
#define HPCLOG_CUDA_CUH

#include <cuda_runtime_api.h>

#include "hpclog_gpu.h"

#ifdef __CUDACC__
#include <string.h>

#define HPCLOG_ON_DEVICE_ static inline __device__
#define HPCLOG_WORDS_ volatile unsigned *
#define HPCLOG_TEXT_ const char *
#define HPCLOG_ADD_(word, amount) atomicAdd(const_cast<unsigned *>(word), amount)
#define HPCLOG_SWAP_IF_ZERO_(word, value) atomicCAS(const_cast<unsigned *>(word), 0u, value)
#define HPCLOG_FENCE_() __threadfence_system()
#endif

#include "hpclog_device.h"

/* Logs a runtime call that failed, with its function, the code's name and this line, and gives the code back. */
#define HPCLOG_CUDA_CHECK(call) hpclog_cuda_check_(call, #call, __FILE__, __LINE__)

static inline cudaError_t hpclog_cuda_check_(cudaError_t code, const char *call, const char *file, int line) {
    if (code != cudaSuccess && code != cudaErrorNotReady)
        hpclog_gpu_failed("cuda", call, HPCLOG_CAST_(int, code), cudaGetErrorName(code), file, line);
    return code;
}

/* In C++, after cuda.h, the macro also takes the driver's calls. */
#if defined(__cplusplus) && defined(CUDA_VERSION)
template <class = void> CUresult hpclog_cuda_check_(CUresult code, const char *call, const char *file, int line) {
    const char *name = "CUDA_ERROR_UNKNOWN";
    if (code != CUDA_SUCCESS && code != CUDA_ERROR_NOT_READY) {
        cuGetErrorName(code, &name);
        hpclog_gpu_failed("cuda", call, code, name ? name : "CUDA_ERROR_UNKNOWN", file, line);
    }
    return code;
}
#endif

/* Lets the kernels of the current device log; until then they log nothing. Call
 * it again for another device, after cudaDeviceReset, or after loading a library
 * with kernels. A failure is logged, and is no reason to stop. */
static inline cudaError_t hpclog_cuda_start(void) {
    int device = 0;
    struct cudaPointerAttributes known;
    void *memory, *words = HPCLOG_NULL_;
    const hpclog_device_module *module;
    cudaError_t code = HPCLOG_CUDA_CHECK(cudaGetDevice(&device));
    if (code != cudaSuccess)
        return code;
    if (!(memory = hpclog_device_open(HPCLOG_DEVICE_LAYOUT_, device)))
        return cudaErrorMemoryAllocation;
    code = HPCLOG_CUDA_CHECK(cudaPointerGetAttributes(&known, memory));
    if (code == cudaSuccess && known.type == cudaMemoryTypeUnregistered)
        code = HPCLOG_CUDA_CHECK(cudaHostRegister(memory, HPCLOG_DEVICE_BYTES_, cudaHostRegisterPortable | cudaHostRegisterMapped));
    if (code == cudaSuccess)
        code = HPCLOG_CUDA_CHECK(cudaHostGetDevicePointer(&words, memory, 0));
    for (module = *hpclog_device_modules(); module && code == cudaSuccess; module = module->next)
        code = HPCLOG_CAST_(cudaError_t, module->attach(words));
    return code;
}

#ifdef __CUDACC__

/* A module that the driver loads is asked for this name. Linking device code would find it twice. */
#ifdef __CUDACC_RDC__
static
#endif
__device__ volatile unsigned *hpclog_device_words;

namespace {
struct hpclog_cuda_module_ : hpclog_device_module {
    static int give(void *words) { return HPCLOG_CUDA_CHECK(cudaMemcpyToSymbol(hpclog_device_words, &words, sizeof words)); }
    hpclog_cuda_module_() : hpclog_device_module{give, *hpclog_device_modules()} { *hpclog_device_modules() = this; }
    ~hpclog_cuda_module_() {
        hpclog_device_module **link = hpclog_device_modules();
        while (*link && *link != this)
            link = &(*link)->next;
        *link = *link ? next : nullptr;
    }
} hpclog_cuda_module_instance_;
}

struct hpclog_cuda_value_ {
    unsigned kind;
    unsigned long long bits;
    __device__ hpclog_cuda_value_(double x) : kind(HPCLOG_KIND_DOUBLE_) { memcpy(&bits, &x, sizeof bits); }
    __device__ hpclog_cuda_value_(float x) : hpclog_cuda_value_(static_cast<double>(x)) {}
    template <class T> __device__ hpclog_cuda_value_(T *x) : kind(HPCLOG_KIND_INTEGER_), bits(reinterpret_cast<unsigned long long>(x)) {}
    template <class T> __device__ hpclog_cuda_value_(T x) : kind(HPCLOG_KIND_INTEGER_), bits(static_cast<unsigned long long>(x)) {}
};

/* Apart from the kernel, so that a statement takes few of its registers. */
template <class... Values>
static __device__ __noinline__ void hpclog_cuda_write_(unsigned place, const char *function, const char *text, const char *, Values... values) {
    static_assert(sizeof...(values) <= 8, "a kernel's statement takes up to eight values");
    const hpclog_cuda_value_ all[] = {values..., 0};
    const unsigned count = sizeof...(values), dimensions = gridDim.z * blockDim.z > 1 ? 3 : gridDim.y * blockDim.y > 1 ? 2 : 1;
    unsigned record[HPCLOG_DEVICE_RECORD_WORDS_] = {0, dimensions << 16 | count << 20, 0, 0,
                                                    blockIdx.x, gridDim.x, threadIdx.x, blockDim.x,
                                                    blockIdx.y, gridDim.y, threadIdx.y, blockDim.y,
                                                    blockIdx.z, gridDim.z, threadIdx.z, blockDim.z};
    for (unsigned i = 0; i != count; i++) {
        record[HPCLOG_RECORD_KINDS_] |= all[i].kind << 4 * i;
        memcpy(record + HPCLOG_RECORD_VALUES_ + 2 * i, &all[i].bits, 8);
    }
    hpclog_kernel_write_(hpclog_device_words, place, function, text, record);
}

#define HPCLOG_FIRST_(first, ...) first
#define HPCLOG_ON_CUDA_(level, condition, channel, ...)                                                    \
    do {                                                                                                   \
        const char *hpclog_text_ = HPCLOG_KERNEL_TEXT_(channel, condition, HPCLOG_FIRST_(__VA_ARGS__, 0)); \
        if (hpclog_kernel_keeps_(hpclog_device_words, level, hpclog_text_))                                \
            hpclog_cuda_write_(__LINE__ << 3 | level, __func__, hpclog_text_, __VA_ARGS__);                \
        if (level == HPCLOG_LEVEL_FATAL)                                                                   \
            __trap();                                                                                      \
    } while (0)

#endif

#endif
