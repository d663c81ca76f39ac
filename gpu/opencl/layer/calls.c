/* The steps that every OpenCL call takes, and the entry points for the ICD loader. */
#include "opencl_layer.h"

#include <CL/cl_ext.h>

cl_icd_dispatch hl_next;
static cl_icd_dispatch ours;

static bool traced(void) {
    HPCLOG_SITE_("opencl", HPCLOG_LEVEL_DEBUG);
    return HPCLOG_ON_;
}

/* Calls the next layer or driver with 14 words. The caller removes arguments from the stack, so extra ones do no harm. */
static word pass_on(const struct function *f, const word *a) {
    word (*next)(word, word, word, word, word, word, word, word, word, word, word, word, word, word);
    memcpy(&next, (const char *)&hl_next + f->slot, sizeof next);
    return next(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13]);
}

static struct place caller(void) { return hl_place_outside((const char *const[]){"libOpenCL", NULL}); }

/* A failure that only says a device or property does not exist is no error. Too small a buffer is one,
 * and gives the same CL_INVALID_VALUE, so the query is repeated without a buffer to tell them apart. */
static bool is_probe(const struct function *f, const word *a, cl_int code) {
    if (f->effect == SEARCHES)
        return code == CL_DEVICE_NOT_FOUND || code == CL_PLATFORM_NOT_FOUND_KHR || (code == CL_INVALID_DEVICE_TYPE && a[1] == CL_DEVICE_TYPE_CUSTOM);
    if (f->effect != QUERIES || code != CL_INVALID_VALUE)
        return code == CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    size_t size;
    return (cl_int)pass_on(f, (word[MAX_ARGUMENTS]){a[0], a[1], 0, 0, (word)&size}) == CL_INVALID_VALUE;
}

static void report(const struct function *f, const word *a, word result, cl_int code) {
    struct description d;
    char number[24], *message = NULL;
    size_t size;
    snprintf(number, sizeof number, "code %d", code);
    const char *name = hl_opencl_name(code) ?: number;
    hl_cl_describe(f, a, code, &d);
    d.fields[d.count++] = hpclog_str(J_ERROR_KEY, name);
    d.fields[d.count++] = hpclog_int(J_CODE_KEY, code);
    FILE *out = open_memstream(&message, &size);
    if (out) {
        fprintf(out, "%s failed: %s", f->name, name);
        if (code == CL_BUILD_PROGRAM_FAILURE || code == CL_COMPILE_PROGRAM_FAILURE || code == CL_LINK_PROGRAM_FAILURE)
            hl_cl_explain_build(out, (cl_program)(f->effect == BUILDS ? a[0] : result));
        fclose(out);
    }
    hl_error_at("opencl", caller(), message ?: name, d.fields, d.count, code == CL_MEM_OBJECT_ALLOCATION_FAILURE);
    free(message);
}

static void follow_before(const struct function *f, const word *a) {
    if (f->effect == RELEASES || f->effect == FREES_SVM)
        hl_block_released(caller(), a[f->effect == FREES_SVM]);
    for (cl_uint i = 0; f->effect == FREES_SVMS && a[2] && i < (cl_uint)a[1]; i++)
        hl_block_released(caller(), ((const word *)a[2])[i]);
}

static void follow_after(const struct function *f, const word *a, word result) {
    size_t bytes = 0;
    cl_mem parent = NULL;
    if (f->effect == MAKES_MEMORY) {
        hl_next.clGetMemObjectInfo((cl_mem)result, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL);
        if (!parent)
            hl_next.clGetMemObjectInfo((cl_mem)result, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
        hl_block_made(caller(), (struct allocation){"opencl", result, bytes, .parent = (word)parent});
    } else if (f->effect == MAKES_SVM) {
        hl_block_made(caller(), (struct allocation){"svm", result, .bytes = a[2]});
    } else if (f->effect == RETAINS) {
        hl_block_retained(a[0]);
    }
}

static bool waits(const struct function *f, const word *a) {
    const char *blocking = f->effect == AWAITS_QUEUE ? strchr(f->letters, 'u') : NULL;
    return (blocking ? (cl_bool)a[blocking - f->letters] : f->effect == AWAITS_QUEUE || f->effect == AWAITS_EVENTS) && hl_watches_hangs();
}

/* A transfer waits for the kernels before it only in a queue that keeps their order. */
static bool has_emptied_queue(const struct function *f, const word *a) {
    cl_command_queue_properties properties = 0;
    if (f->effect == AWAITS_QUEUE && f->letters[1])
        hl_next.clGetCommandQueueInfo((cl_command_queue)a[0], CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    return f->effect == AWAITS_QUEUE && !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

static void note_launch(const word *a) {
    char name[128];
    hl_cl_kernel_name(name, sizeof name, (cl_kernel)a[1]);
    hl_note_launch((struct queue){0, a[0]}, name, strlen(name));
}

static word call(const struct function *f, word *a) {
    cl_int own_code = CL_SUCCESS, *code = &own_code;
    const size_t last = strlen(f->letters) - 1;
    const bool makes = f->letters[last] == '!' || f->effect == MAKES_SVM, logged = traced(), followed = hl_follows_blocks();
    if (f->letters[last] == '!')
        code = (cl_int *)(a[last] = a[last] ?: (word)&own_code);
    if (followed)
        follow_before(f, a);
    const bool shown = waits(f, a);
    if (shown)
        hl_begin_gpu_wait("opencl", f->name, caller());
    int64_t took = logged ? hl_nanos(CLOCK_MONOTONIC) : 0;
    word result = pass_on(f, a);
    int saved_errno = errno;
    took = logged ? hl_nanos(CLOCK_MONOTONIC) - took : 0;
    if (f->effect == MAKES_SVM)
        own_code = result ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE;
    else if (!makes && f->effect != FREES_SVM)
        own_code = (cl_int)result;
    if (shown)
        hl_end_gpu_wait(*code == CL_SUCCESS && has_emptied_queue(f, a) ? &(struct queue){0, a[0]} : NULL);
    if (f->effect == LAUNCHES && *code == CL_SUCCESS && hl_watches_hangs())
        note_launch(a);

    if (*code != CL_SUCCESS && !is_probe(f, a, *code)) {
        report(f, a, result, *code);
    } else if (logged) {
        struct description d;
        hl_cl_describe(f, a, *code, &d);
        if (makes)
            d.fields[d.count++] = hpclog_ptr("result", (void *)result);
        if (*code != CL_SUCCESS)
            d.fields[d.count++] = hpclog_str("answer", hl_opencl_name(*code));
        d.fields[d.count++] = hpclog_int(J_DURATION_KEY, took);
        hl_log_at(f->name + (*code != CL_SUCCESS), caller(),
                  (struct statement){.channel = "opencl", .level = J_LEVEL_DEBUG, .text = f->name, .literal = true, .fields = d.fields, .field_count = d.count});
    }
    if (followed && *code == CL_SUCCESS)
        follow_after(f, a, result);
    errno = saved_errno;
    return result;
}

#define PARAMETER(i) word a##i
#define ARGUMENT(i) a##i
#define WRAP(name, count, effect, letters, ...)                                                                     \
    static word wrap_##name(LIST_##count(PARAMETER)) {                                                              \
        static const char *const keys[] = {__VA_ARGS__};                                                            \
        static const struct function f = {#name, letters, keys, offsetof(cl_icd_dispatch, name), effect};           \
        return call(&f, (word[MAX_ARGUMENTS]){LIST_##count(ARGUMENT)});                                             \
    }
#include "wrappers.inc"

HPCLOG_API_ cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (name != CL_LAYER_API_VERSION || (value && room < sizeof version))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (size)
        *size = sizeof version;
    return CL_SUCCESS;
}

static bool in_use; /* a loader has set hl_next, which a second copy of the loader must not overwrite */

/* The loader passes on the calls that have no entry in our table. */
HPCLOG_API_ cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *next, cl_uint *our_entries, const cl_icd_dispatch **dispatch) {
    if (exchange(&in_use, true))
        return CL_INVALID_VALUE;
    *our_entries = least(entries, (cl_uint)(sizeof ours / sizeof(void *)));
    memcpy(&hl_next, next, *our_entries * sizeof(void *));
#undef WRAP
#define WRAP(name, ...) memcpy(&ours.name, &(void *){hl_next.name ? (void *)wrap_##name : NULL}, sizeof(void *));
#include "wrappers.inc"
    *dispatch = &ours;
    return CL_SUCCESS;
}

/* The Khronos loader skips a layer that lacks the next two functions. No property is defined yet. */
HPCLOG_API_ cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch *next, cl_uint *our_entries,
                                             const cl_icd_dispatch **dispatch, const cl_ulong *properties) {
    (void)properties;
    return clInitLayer(entries, next, our_entries, dispatch);
}

HPCLOG_API_ cl_int clDeinitLayer(void) {
    store(&in_use, false);
    return CL_SUCCESS;
}
