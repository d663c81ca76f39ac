/* Each rank runs a kernel on its slab. One cell of rank 2 is bad, and hpclog why
 * names the rank, the work-item and the line.
 *
 *     mpicc slabs.c -lhpclog -lOpenCL -o slabs
 *     mpirun -n 4 hpclog run --record all -- ./slabs PREFIX/include
 *     hpclog why hpclog-logs */
#include <hpclog_cl.h>
#include <mpi.h>
#include <stdio.h>

static const char *source =
    "#include <hpclog_cl.h>\n"
    "#line 1 \"slabs.cl\"\n"
    "__kernel void root(__global float *x, HPCLOG_KERNEL_PARAM) {\n"
    "    const int cell = get_global_id(0);\n"
    "    HPCLOG_KERNEL_CHECK1(x[cell] >= 0, \"slab\", \"no root of %g\", x[cell]);\n"
    "    x[cell] = sqrt(x[cell]);\n"
    "}\n";

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const size_t cells = 64, group = 16;
    float slab[64], sum = 0;
    for (size_t i = 0; i < cells; i++)
        slab[i] = rank == 2 && i == 21 ? -1 : 4;

    cl_platform_id platform;
    cl_device_id device;
    if (HPCLOG_CL_CHECK(clGetPlatformIDs(1, &platform, NULL)) || HPCLOG_CL_CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)))
        MPI_Abort(MPI_COMM_WORLD, 1);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    char options[4096];
    snprintf(options, sizeof options, "-I %s", argc > 1 ? argv[1] : "/usr/local/include");
    if (HPCLOG_CL_CHECK(clBuildProgram(program, 1, &device, options, NULL, NULL)))
        MPI_Abort(MPI_COMM_WORLD, 1);

    cl_kernel kernel = clCreateKernel(program, "root", NULL);
    cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof slab, slab, NULL), log = hpclog_cl_buffer(context);
    HPCLOG_CL_CHECK(clSetKernelArg(kernel, 0, sizeof x, &x));
    HPCLOG_CL_CHECK(clSetKernelArg(kernel, 1, sizeof log, &log));
    HPCLOG_CL_CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &cells, &group, 0, NULL, NULL));
    HPCLOG_CL_CHECK(hpclog_cl_finish(queue, log));
    HPCLOG_CL_CHECK(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, sizeof slab, slab, 0, NULL, NULL));
    clReleaseMemObject(log);
    clReleaseMemObject(x);

    for (size_t i = 0; i < cells; i++)
        sum += slab[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("sum %g\n", sum);
    return MPI_Finalize();
}
