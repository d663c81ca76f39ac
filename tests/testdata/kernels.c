/* usage: kernels launch DIMENSIONS KERNEL OPTIONS GLOBAL_X LOCAL_X */
#include "opencl.h"

#include <hpclog_cl.h>

SCENARIO(launch) {
    open_device();
    cl_kernel kernel = build("#include <kernels.cl>", arguments[4], arguments[3]);
    cl_mem log = hpclog_cl_buffer(context);
    const size_t global[] = {atoi(arguments[5]), 8, 6}, local[] = {atoi(arguments[6]), 4, 2};
    REQUIRE(kernel && HPCLOG_CL_CHECK(clSetKernelArg(kernel, 0, sizeof log, &log)) == CL_SUCCESS);
    REQUIRE(HPCLOG_CL_CHECK(clEnqueueNDRangeKernel(queue, kernel, n, NULL, global, local, 0, NULL, NULL)) == CL_SUCCESS);
    REQUIRE(hpclog_cl_finish(queue, log) == CL_SUCCESS);
    HPCLOG_INFO("host", "finished");
}

SCENARIO(host) {
    open_device();
    for (int i = 0; i < 40; i++) { /* more than a journal has at once */
        cl_mem log = hpclog_cl_buffer(context);
        REQUIRE(log && clReleaseMemObject(log) == CL_SUCCESS);
    }
    HPCLOG_KERNEL_PRINT1("test", "n is %d", n);
    HPCLOG_KERNEL_CHECK(n > 0, "test", "too small");
    REQUIRE(HPCLOG_CL_CHECK(clFinish(NULL)) == CL_INVALID_COMMAND_QUEUE); /* the check */
}
