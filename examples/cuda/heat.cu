/* A kernel logs and checks its data, and the host checks its CUDA calls.
 *
 *     nvcc heat.cu -lhpclog -o heat && HPCLOG_TRACE=heat ./heat */
#include <hpclog_cuda.cuh>

__global__ void cool(float *kelvin) {
    const int cell = blockIdx.x * blockDim.x + threadIdx.x;
    kelvin[cell] -= 10;
    if (cell == 0)
        HPCLOG_KERNEL_PRINT("heat", "the first cell has %g K", kelvin[cell]);
    HPCLOG_KERNEL_CHECK(kelvin[cell] >= 0, "heat", "cell %d has %g K", cell, kelvin[cell]);
}

int main() {
    float *kelvin;
    if (HPCLOG_CUDA_CHECK(cudaMallocManaged(&kelvin, 256 * sizeof *kelvin)))
        return 1;
    for (int i = 0; i < 256; i++)
        kelvin[i] = i == 113 ? 4 : 300;
    hpclog_cuda_start();
    cool<<<8, 32>>>(kelvin);
    return HPCLOG_CUDA_CHECK(cudaDeviceSynchronize()) || HPCLOG_CUDA_CHECK(cudaFree(kelvin));
}
