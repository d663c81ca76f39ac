/* OpenCL programs that know nothing of hpclog. */
#include "opencl.h"

static const char *fill = "__kernel void fill(__global int *x, int value) { x[get_global_id(0)] = value; }";

SCENARIO(build_error) {
    open_device();
    REQUIRE(!build("__kernel void broken(__global int *x) {\n    x[0] = undeclared + 1;\n}\n", "-DWIDTH=4", "broken"));
}

SCENARIO(ignored_argument) {
    open_device();
    const size_t cells = 64;
    const double value = 1;
    cl_kernel kernel = build(fill, "", "fill");
    cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, 256, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof x, &x);
    clSetKernelArg(kernel, 1, sizeof value, &value); /* the wrong size */
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &cells, NULL, 0, NULL, NULL);
}

SCENARIO(null_code) {
    open_device();
    cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, 0, NULL, NULL); /* no bytes */
    clReleaseMemObject(x);
    clEnqueueUnmapMemObject(queue, x, &x, 0, NULL, NULL);
    clFinish(NULL);
}

SCENARIO(leaks) {
    open_device();
    cl_mem freed = clCreateBuffer(context, CL_MEM_READ_WRITE, 100, NULL, NULL);
    clRetainMemObject(freed);
    clReleaseMemObject(freed);
    clReleaseMemObject(freed);
    for (int i = 0; i < 3; i++) {
        cl_mem leaked = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL); /* the leak */
        clRetainMemObject(leaked);
        clReleaseMemObject(leaked);
    }
}

/* The second kernel runs until the file stop is there. With n, a read waits for it. */
static void *await_stop(void *flag) {
    while (access("stop", F_OK) != 0)
        usleep(20000);
    *(volatile int *)flag = 1;
    return NULL;
}

SCENARIO(long_kernel) {
    static int flag[1024] __attribute__((aligned(4096)));
    open_device();
    int copy, value = 0;
    pthread_t stopper;
    cl_kernel first = build(fill, "", "fill"), second = build("__kernel void linger(volatile __global int *x) { while (!x[0]) {} }", "", "linger");
    cl_mem x = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof flag, flag, NULL);
    clSetKernelArg(first, 0, sizeof x, &x);
    clSetKernelArg(first, 1, sizeof value, &value);
    clSetKernelArg(second, 0, sizeof x, &x);
    pthread_create(&stopper, NULL, await_stop, flag);
    clEnqueueTask(queue, first, 0, NULL, NULL);
    clEnqueueTask(queue, second, 0, NULL, NULL);
    if (n)
        clEnqueueReadBuffer(queue, x, CL_TRUE, 0, sizeof copy, &copy, 0, NULL, NULL); /* the blocking read */
    clFinish(queue); /* the long wait */
}

SCENARIO(correct) {
    open_device();
    int cells[64], value = 42;
    cl_kernel kernel = build(fill, "", "fill");
    cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof cells, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof x, &x);
    clSetKernelArg(kernel, 1, sizeof value, &value);
    clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){64, 1}, (size_t[]){8, 1}, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, x, CL_TRUE, 0, sizeof cells, cells, 0, NULL, NULL);
    REQUIRE(cells[63] == 42 && clReleaseMemObject(x) == CL_SUCCESS);
}
