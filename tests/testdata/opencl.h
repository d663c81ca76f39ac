/* The first OpenCL device, ready for use. */
#include "scenario.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void open_device(void) {
    cl_platform_id platform;
    REQUIRE(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 1, &device, NULL); /* only a probe */
    REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
}

static cl_kernel build(const char *source, const char *options, const char *name) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    return clBuildProgram(program, 1, &device, options, NULL, NULL) ? NULL : clCreateKernel(program, name, NULL); /* the build */
}
