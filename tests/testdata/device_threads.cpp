/* The device code of hpclog_cuda.cuh, on host threads. */
extern "C" {
#include "scenario.h"
}

#define __CUDACC__
#define __CUDA_ARCH__ 900
#include <hpclog_cuda.cuh>

static int rounds;

static void *kernel(void *number) {
    gridDim = {8, 2, 1}, blockDim = {32, 4, 1}, blockIdx = {3, 0, 0}, threadIdx = {(unsigned)(intptr_t)number, 1, 0};
    for (int i = 0; i < rounds; i++) {
        HPCLOG_KERNEL_PRINT("test", "record %d", i);
        HPCLOG_KERNEL_CHECK(i < 0, "check", "%g %lld %p", 0.5f, -(1ll << 40), (void *)8);
        if (i % 2000 == 1999)
            usleep(30000); /* so that the memory is used many times over */
    }
    return nullptr;
}

extern "C" SCENARIO(threads) {
    rounds = n;
    in_threads(1, kernel); /* before the start, this logs nothing */
    REQUIRE(hpclog_cuda_start() == cudaSuccess && hpclog_cuda_start() == cudaSuccess);
    in_threads(8, kernel);
}

/* A thread takes a ticket and is ended by another's trap. */
extern "C" SCENARIO(hole) {
    REQUIRE(hpclog_cuda_start() == cudaSuccess);
    hpclog_device_words[HPCLOG_DEVICE_HEAD_] += 1, hpclog_device_words[HPCLOG_DEVICE_RESERVED_] += 1;
    rounds = 3;
    in_threads(1, kernel);
    raise(SIGKILL);
}

extern "C" SCENARIO(scribble) {
    REQUIRE(hpclog_cuda_start() == cudaSuccess);
    srand(n);
    for (rounds = 1; rounds < 30; rounds++) {
        in_threads(1, kernel);
        for (int i = 0; i < 3000; i++)
            hpclog_device_words[rand() % (HPCLOG_DEVICE_RECORDS_ + 9000)] = rand() % (rounds % 2 ? 9000 : RAND_MAX);
        hpclog_flush();
    }
    HPCLOG_INFO("host", "still here");
}
