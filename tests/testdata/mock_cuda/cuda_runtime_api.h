/* Enough of CUDA for hpclog_cuda.cuh to run its device code on host threads. */
#ifndef MOCK_CUDA_RUNTIME_API_H
#define MOCK_CUDA_RUNTIME_API_H

#include <stddef.h>

typedef enum { cudaSuccess, cudaErrorInvalidValue, cudaErrorMemoryAllocation, cudaErrorNotReady = 600 } cudaError_t;
enum { cudaMemoryTypeUnregistered, cudaHostRegisterPortable, cudaHostRegisterMapped };
struct cudaPointerAttributes {
    int type;
};

static inline const char *cudaGetErrorName(cudaError_t code) { return code == cudaErrorInvalidValue ? "cudaErrorInvalidValue" : "other"; }
static inline cudaError_t cudaGetDevice(int *device) { return *device = 0, cudaSuccess; }
static inline cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *known, void *memory) { return known->type = !memory, cudaSuccess; }
static inline cudaError_t cudaHostRegister(void *memory, size_t bytes, unsigned flags) { return memory && bytes && flags ? cudaSuccess : cudaErrorInvalidValue; }
static inline cudaError_t cudaHostGetDevicePointer(void **words, void *memory, unsigned flags) { return *words = memory, flags ? cudaErrorInvalidValue : cudaSuccess; }

#ifdef __CUDACC__
#include <pthread.h>
#include <string.h>

#define __device__
#define __noinline__ __attribute__((noinline))
static thread_local struct { unsigned x, y, z; } blockIdx, threadIdx, gridDim, blockDim;
static inline unsigned atomicAdd(unsigned *word, unsigned amount) { return __sync_fetch_and_add(word, amount); }
static inline unsigned atomicCAS(unsigned *word, unsigned from, unsigned to) { return __sync_val_compare_and_swap(word, from, to); }
static inline void __threadfence_system() { __sync_synchronize(); }
static inline void __trap() { pthread_exit(nullptr); }
template <class T> cudaError_t cudaMemcpyToSymbol(T &symbol, const void *from, size_t bytes) { return memcpy(&symbol, from, bytes), cudaSuccess; }
#endif

#endif
