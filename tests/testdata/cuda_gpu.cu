/* What scripts/gpu-check runs on a GPU. */
#include <hpclog_cuda.cuh>

#include <chrono>
#include <cstdio>
#include <string>

__global__ void locate() {
    if (blockIdx.x == 3 && threadIdx.x == 17 && blockIdx.y == 0 && threadIdx.y == (blockDim.y > 1) && blockIdx.z + threadIdx.z == 0)
        HPCLOG_KERNEL_PRINT("test", "here %d %g", -5, 2.5f);
}

__global__ void million() { HPCLOG_KERNEL_CHECK(blockIdx.x > 9999, "test", "cell"); }

__global__ void fault(int *nowhere, bool asserts) {
    for (int i = 0; i < 100; i++)
        HPCLOG_KERNEL_PRINT("test", "record %d", i);
    HPCLOG_KERNEL_ASSERT(!asserts, "test", "asserted");
    *nowhere = 1;
}

namespace solver {
template <int Seconds> __global__ void dawdle() {
    for (int step = 0; step < 1000 * Seconds; step++)
        __nanosleep(1000000);
}
}

__global__ void work(bool ours) {
    if (ours)
        HPCLOG_KERNEL_PRINT("test", "step %d residual %f", int(threadIdx.x), 0.5);
    else
        printf("step %d residual %f\n", int(threadIdx.x), 0.5);
}

/* Each launch has few enough records for both buffers. */
static double nanoseconds_per_record(bool ours) {
    const auto began = std::chrono::steady_clock::now();
    for (int i = 0; i < 50; i++) {
        work<<<16, 256>>>(ours);
        HPCLOG_CUDA_CHECK(cudaDeviceSynchronize());
        ours ? hpclog_flush() : void(fflush(stdout));
    }
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - began).count() / (50 * 4096);
}

int main(int, char **argv) {
    const std::string what = argv[1];
    int devices = 0;
    void *block;
    if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0)
        return 77;
    if (hpclog_cuda_start() != cudaSuccess)
        return 1;
    if (what == "locate") {
        locate<<<8, 32>>>();
        locate<<<dim3(8, 2), dim3(32, 4)>>>();
        locate<<<dim3(8, 2, 3), dim3(32, 4, 2)>>>();
    } else if (what == "million") {
        million<<<4000, 250>>>();
    } else if (what == "fault" || what == "assert") {
        fault<<<1, 1>>>(nullptr, what == "assert");
    } else if (what == "hang") {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        locate<<<1, 1, 0, stream>>>();
        cudaStreamSynchronize(stream);
        solver::dawdle<8><<<1, 1, 0, stream>>>();
        cudaStreamSynchronize(stream); /* the long wait */
    } else if (what == "layer") {
        cudaMalloc(&block, 4096);
        cudaMalloc(&block, size_t(1) << 50);
        million<<<1, 4096>>>();
    }
    for (int round = 0; what == "bench" && round < 5; round++) {
        const double ours = nanoseconds_per_record(true), theirs = nanoseconds_per_record(false);
        fprintf(stderr, "ns a record, until written: hpclog %.0f, printf %.0f, ratio %.2f\n", ours, theirs, ours / theirs);
    }
    HPCLOG_CUDA_CHECK(cudaDeviceSynchronize());
}
