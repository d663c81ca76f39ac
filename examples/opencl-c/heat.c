/* A kernel logs and checks its data, and the host checks its OpenCL calls.
 *
 *     cc heat.c -lhpclog -lOpenCL -o heat
 *     HPCLOG_TRACE=heat ./heat PREFIX/include */
#include <hpclog_cl.h>
#include <stdio.h>

static const char *source =
    "#include <hpclog_cl.h>\n"
    "#line 1 \"heat.cl\"\n"
    "__kernel void cool(__global float *kelvin, HPCLOG_KERNEL_PARAM) {\n"
    "    const int cell = get_global_id(0);\n"
    "    kelvin[cell] -= 10;\n"
    "    if (cell == 0)\n"
    "        HPCLOG_KERNEL_PRINT1(\"heat\", \"the first cell has %g K\", kelvin[cell]);\n"
    "    HPCLOG_KERNEL_CHECK2(kelvin[cell] >= 0, \"heat\", \"cell %d has %g K\", cell, kelvin[cell]);\n"
    "}\n";

int main(int argc, char **argv) {
    const size_t cells = 256, group = 32;
    float kelvin[256];
    for (size_t i = 0; i < cells; i++)
        kelvin[i] = i == 113 ? 4 : 300;

    cl_platform_id platform;
    cl_device_id device;
    if (HPCLOG_CL_CHECK(clGetPlatformIDs(1, &platform, NULL)) || HPCLOG_CL_CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)))
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    char options[4096]; /* the kernel's compiler must find hpclog_cl.h too */
    snprintf(options, sizeof options, "-I %s", argc > 1 ? argv[1] : "/usr/local/include");
    if (HPCLOG_CL_CHECK(clBuildProgram(program, 1, &device, options, NULL, NULL)))
        return 1;

    cl_kernel kernel = clCreateKernel(program, "cool", NULL);
    cl_mem field = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof kelvin, kelvin, NULL);
    cl_mem log = hpclog_cl_buffer(context);
    HPCLOG_CL_CHECK(clSetKernelArg(kernel, 0, sizeof field, &field));
    HPCLOG_CL_CHECK(clSetKernelArg(kernel, 1, sizeof log, &log));
    HPCLOG_CL_CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &cells, &group, 0, NULL, NULL));
    const cl_int code = HPCLOG_CL_CHECK(hpclog_cl_finish(queue, log));
    clReleaseMemObject(log);
    clReleaseMemObject(field);
    return code != CL_SUCCESS;
}
