#include <hpclog_cl.h>

__kernel void locate(HPCLOG_KERNEL_PARAM) {
    if (get_global_id(0) == 113 && get_global_id(1) == (get_work_dim() > 1) && get_global_id(2) == (get_work_dim() > 2) * 5)
        HPCLOG_KERNEL_PRINT("test", "here"); /* the place */
}

void helper(int n, HPCLOG_KERNEL_PARAM) { HPCLOG_KERNEL_WARN1("test.inner", "helper %d", n); }

__kernel void values(HPCLOG_KERNEL_PARAM) {
    int evaluated = 0;
    HPCLOG_KERNEL_PRINT4("test", "%d %u %lx %.2f", -5, 4000000000u, 0x123456789abcUL, 2.5f);
    HPCLOG_KERNEL_PRINT2("test", "%g and %d", 3, 7.9);
    HPCLOG_KERNEL_PRINT1("test", "100%% of %s", 1);
    HPCLOG_KERNEL_PRINT1("Test.Off", "%d", evaluated += 10);
    HPCLOG_KERNEL_PRINT1("other", "%d", evaluated += 100);
    HPCLOG_KERNEL_PRINT1("test", "evaluated %d", ++evaluated);
    helper(evaluated, HPCLOG_KERNEL_ARG);
}

__kernel void million(HPCLOG_KERNEL_PARAM) { HPCLOG_KERNEL_CHECK1(get_global_id(0) > 2000000, "test", "cell %d", get_global_id(0)); }

__kernel void flood(HPCLOG_KERNEL_PARAM) { HPCLOG_KERNEL_PRINT1("test", "cell %d", get_global_id(0)); }

__kernel void fault(HPCLOG_KERNEL_PARAM) {
    for (int i = 0; i < 100; i++)
        HPCLOG_KERNEL_PRINT1("test", "record %d", i);
    HPCLOG_KERNEL_ARG[1L << 42] = 1;
}

__kernel void hang(HPCLOG_KERNEL_PARAM) {
    HPCLOG_KERNEL_WARN("test", "before the hang");
    while (HPCLOG_KERNEL_ARG[0])
        continue;
}

__kernel void asserts(HPCLOG_KERNEL_PARAM) {
    HPCLOG_KERNEL_ASSERT1(get_global_id(0) != 113, "test", "bad cell %d", get_global_id(0)); /* the assertion */
}
