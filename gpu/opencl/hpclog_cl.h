/* hpclog for OpenCL: checks of API calls on the host, and logging from kernels.
 * Include it on both sides. In a kernel it is OpenCL C 1.2.
 *
 *     __kernel void scale(__global float *x, HPCLOG_KERNEL_PARAM) {
 *         int i = get_global_id(0);
 *         HPCLOG_KERNEL_CHECK1(x[i] >= 0, "solver", "x is %g", x[i]);
 *     }
 *
 * A function that logs needs HPCLOG_KERNEL_PARAM among its parameters, and is
 * called with HPCLOG_KERNEL_ARG. A macro's number is how many values follow the
 * format. They are numbers: a kernel has no %s. */
#ifndef HPCLOG_CL_H
#define HPCLOG_CL_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#define HPCLOG_CL_KERNEL_
#define HPCLOG_ON_DEVICE_ static inline
#define HPCLOG_WORDS_ __global volatile unsigned *
#define HPCLOG_TEXT_ __constant const char *
#define HPCLOG_ADD_(word, amount) atomic_add(word, amount)
#define HPCLOG_SWAP_IF_ZERO_(word, value) atomic_cmpxchg(word, 0u, value)
#define HPCLOG_FENCE_() mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

#include "hpclog_device.h"

#ifdef HPCLOG_CL_KERNEL_

#define HPCLOG_KERNEL_PARAM HPCLOG_WORDS_ hpclog_words_
#define HPCLOG_KERNEL_ARG hpclog_words_

static inline void hpclog_cl_begin_(unsigned *record) {
    record[HPCLOG_RECORD_SHAPE_] = get_work_dim() << 16;
    for (unsigned d = 0; d < 3; d++) {
        unsigned *where = record + HPCLOG_RECORD_WHERE_ + 4 * d;
        where[0] = get_group_id(d), where[1] = get_num_groups(d), where[2] = get_local_id(d), where[3] = get_local_size(d);
    }
}

static inline void hpclog_cl_value_(unsigned *record, unsigned kind, ulong bits) {
    const unsigned at = record[HPCLOG_RECORD_SHAPE_] >> 20;
    record[HPCLOG_RECORD_SHAPE_] += 1 << 20;
    record[HPCLOG_RECORD_KINDS_] |= kind << 4 * at;
    record[HPCLOG_RECORD_VALUES_ + 2 * at] = (unsigned)bits;
    record[HPCLOG_RECORD_VALUES_ + 2 * at + 1] = (unsigned)(bits >> 32);
}

#ifdef cl_khr_fp64
#define HPCLOG_CL_REAL_(x) hpclog_cl_value_(hpclog_record_, HPCLOG_KIND_DOUBLE_, as_ulong((double)(x)))
#else
#define HPCLOG_CL_REAL_(x) hpclog_cl_value_(hpclog_record_, HPCLOG_KIND_FLOAT_, as_uint((float)(x)))
#endif
/* One, in the type of x, has a half only if that is a floating type. x is evaluated once. */
#define HPCLOG_CL_VALUE_(x) ((1 ? 1 : (x)) / 2 != 0 ? HPCLOG_CL_REAL_(x) : hpclog_cl_value_(hpclog_record_, HPCLOG_KIND_INTEGER_, (long)(x)))

/* OpenCL C has no trap. PoCL removes the code that leads to __builtin_trap, and a compiler may do so for a null pointer. */
#define HPCLOG_CL_TRAP_() (*(HPCLOG_WORDS_)(size_t)8 = 0)

#define HPCLOG_CL_LOG_(level, condition, channel, format, values)                                       \
    do {                                                                                                \
        HPCLOG_TEXT_ hpclog_text_ = HPCLOG_KERNEL_TEXT_(channel, condition, format);                    \
        if (hpclog_kernel_keeps_(hpclog_words_, level, hpclog_text_)) {                                 \
            unsigned hpclog_record_[HPCLOG_DEVICE_RECORD_WORDS_] = {0};                                 \
            hpclog_cl_begin_(hpclog_record_);                                                           \
            values;                                                                                     \
            hpclog_kernel_write_(hpclog_words_, __LINE__ << 3 | level, __func__, hpclog_text_, hpclog_record_); \
        }                                                                                               \
        if (level == 5)                                                                                 \
            HPCLOG_CL_TRAP_();                                                                          \
    } while (0)

#define HPCLOG_CL_LOG0_(level, text, channel, format) HPCLOG_CL_LOG_(level, text, channel, format, (void)0)
#define HPCLOG_CL_LOG1_(level, text, channel, format, a) HPCLOG_CL_LOG_(level, text, channel, format, HPCLOG_CL_VALUE_(a))
#define HPCLOG_CL_LOG2_(level, text, channel, format, a, b) \
    HPCLOG_CL_LOG_(level, text, channel, format, HPCLOG_CL_VALUE_(a); HPCLOG_CL_VALUE_(b))
#define HPCLOG_CL_LOG3_(level, text, channel, format, a, b, c) \
    HPCLOG_CL_LOG_(level, text, channel, format, HPCLOG_CL_VALUE_(a); HPCLOG_CL_VALUE_(b); HPCLOG_CL_VALUE_(c))
#define HPCLOG_CL_LOG4_(level, text, channel, format, a, b, c, d) \
    HPCLOG_CL_LOG_(level, text, channel, format, HPCLOG_CL_VALUE_(a); HPCLOG_CL_VALUE_(b); HPCLOG_CL_VALUE_(c); HPCLOG_CL_VALUE_(d))

#else /* on the host */

#include "hpclog_gpu.h"

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

/* Logs a call that failed, with its function, the code's name and this line, and gives the code back. */
#define HPCLOG_CL_CHECK(call) hpclog_cl_check_(call, #call, __FILE__, __LINE__)

static inline cl_int hpclog_cl_check_(cl_int code, const char *call, const char *file, int line) {
    if (code != CL_SUCCESS)
        hpclog_gpu_failed("opencl", call, code, HPCLOG_NULL_, file, line);
    return code;
}

static inline void CL_CALLBACK hpclog_cl_released_(cl_mem buffer, void *memory) {
    (void)buffer;
    hpclog_device_close(memory);
}

/* Returns the buffer to pass as HPCLOG_KERNEL_PARAM, for the kernels of one
 * device. Release it as any other. If it returns NULL it has said why, and
 * kernels that are given NULL log nothing. */
static inline cl_mem hpclog_cl_buffer(cl_context context) {
    cl_int code = CL_SUCCESS;
    void *memory = hpclog_device_open(HPCLOG_DEVICE_LAYOUT_, -1);
    cl_mem buffer = memory ? clCreateBuffer(context, CL_MEM_USE_HOST_PTR, HPCLOG_DEVICE_BYTES_, memory, &code) : HPCLOG_NULL_;
    if (hpclog_cl_check_(code, "clCreateBuffer", __FILE__, __LINE__) == CL_SUCCESS && buffer)
        clSetMemObjectDestructorCallback(buffer, hpclog_cl_released_, memory);
    else
        hpclog_device_close(memory);
    return buffer;
}

static inline cl_int hpclog_cl_exchange_(cl_command_queue queue, cl_mem buffer, cl_map_flags flags, size_t from, size_t to) {
    cl_int code;
    void *words = clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, from, to - from, 0, HPCLOG_NULL_, HPCLOG_NULL_, &code);
    if (code == CL_SUCCESS && flags == CL_MAP_READ)
        hpclog_flush();
    return code != CL_SUCCESS ? code : clEnqueueUnmapMemObject(queue, buffer, words, 0, HPCLOG_NULL_, HPCLOG_NULL_);
}

/* Is clFinish, after which the kernels' records are written. A device that
 * works on a copy of the buffer hands them over only here. */
static inline cl_int hpclog_cl_finish(cl_command_queue queue, cl_mem buffer) {
    cl_int code = clFinish(queue);
    if (code == CL_SUCCESS && buffer)
        code = hpclog_cl_exchange_(queue, buffer, CL_MAP_READ, 4 * HPCLOG_DEVICE_HEAD_, HPCLOG_DEVICE_BYTES_);
    if (code == CL_SUCCESS && buffer)
        code = hpclog_cl_exchange_(queue, buffer, CL_MAP_WRITE_INVALIDATE_REGION, 0, 4 * HPCLOG_DEVICE_HEAD_);
    return code == CL_SUCCESS ? clFinish(queue) : code;
}

#define HPCLOG_CL_LOG1_ HPCLOG_ON_HOST_
#define HPCLOG_CL_LOG2_ HPCLOG_ON_HOST_
#define HPCLOG_CL_LOG3_ HPCLOG_ON_HOST_
#define HPCLOG_CL_LOG4_ HPCLOG_ON_HOST_

#endif

/* PRINT logs at level info, and WARN at warn. CHECK logs an error if its
 * condition is false, and goes on. ERROR, and ASSERT if its condition is false,
 * log and trap. HPCLOG_KERNEL_NO_CHECKS removes CHECK and ASSERT, and
 * HPCLOG_KERNEL_NO_TRAP the trap. */
#ifdef HPCLOG_CL_KERNEL_ /* hpclog_gpu.h has these five for the host */
#define HPCLOG_KERNEL_PRINT(channel, message) HPCLOG_CL_LOG0_(2, "", channel, message)
#define HPCLOG_KERNEL_WARN(channel, message) HPCLOG_CL_LOG0_(3, "", channel, message)
#define HPCLOG_KERNEL_CHECK(holds, channel, message) HPCLOG_KERNEL_UNLESS_(holds, HPCLOG_CL_LOG0_(4, #holds, channel, message))
#define HPCLOG_KERNEL_ERROR(channel, message) HPCLOG_CL_LOG0_(HPCLOG_KERNEL_WORST_, "", channel, message)
#define HPCLOG_KERNEL_ASSERT(holds, channel, message) HPCLOG_KERNEL_UNLESS_(holds, HPCLOG_CL_LOG0_(HPCLOG_KERNEL_WORST_, #holds, channel, message))
#endif
#define HPCLOG_KERNEL_PRINT1(channel, format, a) HPCLOG_CL_LOG1_(2, "", channel, format, a)
#define HPCLOG_KERNEL_PRINT2(channel, format, a, b) HPCLOG_CL_LOG2_(2, "", channel, format, a, b)
#define HPCLOG_KERNEL_PRINT3(channel, format, a, b, c) HPCLOG_CL_LOG3_(2, "", channel, format, a, b, c)
#define HPCLOG_KERNEL_PRINT4(channel, format, a, b, c, d) HPCLOG_CL_LOG4_(2, "", channel, format, a, b, c, d)
#define HPCLOG_KERNEL_WARN1(channel, format, a) HPCLOG_CL_LOG1_(3, "", channel, format, a)
#define HPCLOG_KERNEL_WARN2(channel, format, a, b) HPCLOG_CL_LOG2_(3, "", channel, format, a, b)
#define HPCLOG_KERNEL_WARN3(channel, format, a, b, c) HPCLOG_CL_LOG3_(3, "", channel, format, a, b, c)
#define HPCLOG_KERNEL_WARN4(channel, format, a, b, c, d) HPCLOG_CL_LOG4_(3, "", channel, format, a, b, c, d)
#define HPCLOG_KERNEL_CHECK1(holds, channel, format, a) HPCLOG_KERNEL_UNLESS_(holds, HPCLOG_CL_LOG1_(4, #holds, channel, format, a))
#define HPCLOG_KERNEL_CHECK2(holds, channel, format, a, b) HPCLOG_KERNEL_UNLESS_(holds, HPCLOG_CL_LOG2_(4, #holds, channel, format, a, b))
#define HPCLOG_KERNEL_CHECK3(holds, channel, format, a, b, c) HPCLOG_KERNEL_UNLESS_(holds, HPCLOG_CL_LOG3_(4, #holds, channel, format, a, b, c))
#define HPCLOG_KERNEL_CHECK4(holds, channel, format, a, b, c, d) HPCLOG_KERNEL_UNLESS_(holds, HPCLOG_CL_LOG4_(4, #holds, channel, format, a, b, c, d))
#define HPCLOG_KERNEL_ERROR1(channel, format, a) HPCLOG_CL_LOG1_(HPCLOG_KERNEL_WORST_, "", channel, format, a)
#define HPCLOG_KERNEL_ERROR2(channel, format, a, b) HPCLOG_CL_LOG2_(HPCLOG_KERNEL_WORST_, "", channel, format, a, b)
#define HPCLOG_KERNEL_ERROR3(channel, format, a, b, c) HPCLOG_CL_LOG3_(HPCLOG_KERNEL_WORST_, "", channel, format, a, b, c)
#define HPCLOG_KERNEL_ERROR4(channel, format, a, b, c, d) HPCLOG_CL_LOG4_(HPCLOG_KERNEL_WORST_, "", channel, format, a, b, c, d)
#define HPCLOG_KERNEL_ASSERT1(holds, channel, format, a) HPCLOG_KERNEL_UNLESS_(holds, HPCLOG_CL_LOG1_(HPCLOG_KERNEL_WORST_, #holds, channel, format, a))
#define HPCLOG_KERNEL_ASSERT2(holds, channel, format, a, b) HPCLOG_KERNEL_UNLESS_(holds, HPCLOG_CL_LOG2_(HPCLOG_KERNEL_WORST_, #holds, channel, format, a, b))
#define HPCLOG_KERNEL_ASSERT3(holds, channel, format, a, b, c) HPCLOG_KERNEL_UNLESS_(holds, HPCLOG_CL_LOG3_(HPCLOG_KERNEL_WORST_, #holds, channel, format, a, b, c))
#define HPCLOG_KERNEL_ASSERT4(holds, channel, format, a, b, c, d) HPCLOG_KERNEL_UNLESS_(holds, HPCLOG_CL_LOG4_(HPCLOG_KERNEL_WORST_, #holds, channel, format, a, b, c, d))

#endif
