/* The host's part of hpclog_cuda.cuh and hpclog_cl.h. Include one of those. */
#ifndef HPCLOG_GPU_H
#define HPCLOG_GPU_H

#include "hpclog.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Logs that call, the text of an expression, gave code. A NULL name means an OpenCL code. */
HPCLOG_API_ void hpclog_gpu_failed(const char *channel, const char *call, int code, const char *name, const char *file, int line);

/* Returns memory of the journal for a device to map, or NULL after a message.
 * A key from 0 up gives the same memory each time. Memory of a negative key is
 * the caller's until hpclog_device_close, which takes NULL too. */
HPCLOG_API_ void *hpclog_device_open(int layout, int key);
HPCLOG_API_ void hpclog_device_close(void *memory);

/* Each CUDA source file has its own device variable, and so adds one of these to a list. */
typedef struct hpclog_device_module {
    int (*attach)(void *words);
    struct hpclog_device_module *next;
} hpclog_device_module;
HPCLOG_API_ hpclog_device_module **hpclog_device_modules(void);

#ifdef __cplusplus
}
#endif

#define HPCLOG_ON_HOST_(level, condition, channel, ...)                                                                   \
    do {                                                                                                                  \
        HPCLOG_SITE_(channel, level);                                                                                     \
        if (HPCLOG_ON_)                                                                                                   \
            hpclog_site_printf_with(&hpclog_site_, sizeof condition > 1 ? hpclog_str("failed", condition) : hpclog_field_(HPCLOG_NULL_, 0), \
                                    "(host): " __VA_ARGS__);                                                              \
        if (level == HPCLOG_LEVEL_FATAL)                                                                                  \
            abort();                                                                                                      \
    } while (0)

#ifdef __CUDA_ARCH__
#define HPCLOG_KERNEL_LOG_ HPCLOG_ON_CUDA_
#else
#define HPCLOG_KERNEL_LOG_ HPCLOG_ON_HOST_
#endif

/* (channel, format, values...), after the condition if there is one. PRINT logs
 * at level info, and WARN at warn. CHECK logs an error if its condition is false,
 * and goes on. ERROR, and ASSERT if its condition is false, log and trap.
 * HPCLOG_KERNEL_NO_CHECKS removes CHECK and ASSERT, and HPCLOG_KERNEL_NO_TRAP the trap. */
#define HPCLOG_KERNEL_PRINT(channel, ...) HPCLOG_KERNEL_LOG_(2, "", channel, __VA_ARGS__)
#define HPCLOG_KERNEL_WARN(channel, ...) HPCLOG_KERNEL_LOG_(3, "", channel, __VA_ARGS__)
#define HPCLOG_KERNEL_CHECK(holds, channel, ...) HPCLOG_KERNEL_UNLESS_(holds, HPCLOG_KERNEL_LOG_(4, #holds, channel, __VA_ARGS__))
#define HPCLOG_KERNEL_ERROR(channel, ...) HPCLOG_KERNEL_LOG_(HPCLOG_KERNEL_WORST_, "", channel, __VA_ARGS__)
#define HPCLOG_KERNEL_ASSERT(holds, channel, ...) HPCLOG_KERNEL_UNLESS_(holds, HPCLOG_KERNEL_LOG_(HPCLOG_KERNEL_WORST_, #holds, channel, __VA_ARGS__))

#endif
