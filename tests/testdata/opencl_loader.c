/* Starts a layer as the Khronos loader does, twice over, and makes a call that fails. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdlib.h>

static cl_int finish(cl_command_queue queue) { return queue ? CL_SUCCESS : CL_INVALID_COMMAND_QUEUE; }

int main(void) {
    void *layer = dlopen(getenv("OPENCL_LAYERS"), RTLD_NOW);
    cl_int (*start)(cl_uint, const cl_icd_dispatch *, cl_uint *, const cl_icd_dispatch **, const cl_ulong *) = dlsym(layer, "clInitLayerWithProperties");
    cl_int (*stop)(void) = dlsym(layer, "clDeinitLayer");
    const cl_icd_dispatch driver = {.clFinish = finish}, *calls;
    cl_uint count;
    for (int i = 0; i < 2; i++)
        if (!start || !stop || start(sizeof driver / sizeof(void *), &driver, &count, &calls, NULL) || !calls->clFinish(NULL) || stop())
            return 1;
    return 0;
}
