/* The CUDA layer. The driver starts it through CUDA_INJECTION64_PATH, and CUPTI
 * tells it of each call. It makes no CUDA call of its own. */
#ifndef HPCLOG_CUDA_LAYER_H
#define HPCLOG_CUDA_LAYER_H

#include "../../../cgoexport/layer/layer.h"

#include <cupti_callbacks.h>

#pragma GCC visibility push(hidden)

static inline struct place caller(void) { return hl_place_outside((const char *const[]){"libcuda", "libcupti", NULL}); }

/* Calls are matched by name, which stays the same across CUDA's versions except for a suffix such as _v2. */
static inline bool is(const char *call, const char *name) {
    size_t length = strlen(name);
    call += strspn(call, "_");
    return strncmp(call, name, length) == 0 && (call[length] == 0 || call[length] == '_');
}

#define IS_ANY(call, ...) is_any(call, (const char *const[]){__VA_ARGS__, NULL})
static inline bool is_any(const char *call, const char *const *names) {
    while (*names && !is(call, *names))
        names++;
    return *names;
}

/* calls.c */
void CUPTIAPI hl_cuda_callback(void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *details);

/* memory.c, for a call that begins or has succeeded */
void hl_cuda_follow_memory(const CUpti_CallbackData *);

/* waits.c, at the start and the end of each call */
void hl_cuda_follow_waits(const CUpti_CallbackData *, int code);

/* subscribe.c */
int hl_cuda_device_of(CUcontext); /* -1 if it is not known */

#pragma GCC visibility pop

#endif
