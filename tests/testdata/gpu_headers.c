/* Uses the host's side of the GPU headers, for each compiler and standard. */
#include <hpclog_cl.h>
#include <hpclog_cuda.cuh>

int main(int argc, char **argv) {
    HPCLOG_KERNEL_PRINT("test", "print");
    HPCLOG_KERNEL_WARN1("test", "warn %d", argc);
    HPCLOG_KERNEL_CHECK(argv, "test", "check");
    HPCLOG_KERNEL_ASSERT2(argv, "test", "assert %d %d", argc, argc);
    if (argc > 1) {
        HPCLOG_CL_CHECK(hpclog_cl_finish(HPCLOG_NULL_, hpclog_cl_buffer(HPCLOG_NULL_)));
        HPCLOG_CUDA_CHECK(hpclog_cuda_start());
        HPCLOG_KERNEL_ERROR("test", "error");
    }
    return 0;
}
