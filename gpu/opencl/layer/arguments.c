/* What a call's record says of its arguments. */
#include "opencl_layer.h"

static const char *sizes(char *text, const size_t *sizes, cl_uint dimensions) {
    char *end = text;
    for (cl_uint i = 0; sizes && dimensions <= 3 && i < dimensions; i++)
        end += sprintf(end, i ? "x%zu" : "%zu", sizes[i]);
    return end == text ? "none" : text;
}

/* Shows a kernel argument of 1, 2, 4 or 8 bytes as a number or handle, and any other as its first 32 bytes. */
static const char *bytes(char *text, const uint8_t *value, size_t size) {
    uint64_t number = 0;
    if (!value)
        return "none";
    if (size == 1 || size == 2 || size == 4 || size == 8) {
        memcpy(&number, value, size);
        sprintf(text, "%#llx", (unsigned long long)number);
        return text;
    }
    char *end = text;
    for (size_t i = 0; i < least(size, 32); i++)
        end += sprintf(end, "%02x ", value[i]);
    strcpy(end - (size > 0), size > 32 ? " ..." : "");
    return text;
}

const char *hl_cl_kernel_name(char *text, size_t room, cl_kernel kernel) {
    size_t size = 0;
    char *name = kernel && hl_next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size) == CL_SUCCESS ? calloc(size + 1, 1) : NULL;
    if (name)
        hl_next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL);
    snprintf(text, room, "%s", name ? name : "unknown");
    free(name);
    return text;
}

void hl_cl_describe(const struct function *f, const word *a, cl_int code, struct description *d) {
    const char *const *key = f->keys;
    d->count = 0;
    d->fields[d->count++] = hpclog_str(J_CALL_KEY, f->name);
    for (size_t i = 0; f->letters[i]; i++) {
        hpclog_field *field = &d->fields[d->count];
        switch (f->letters[i]) {
        case 'p': *field = hpclog_ptr(*key, (void *)a[i]); break;
        case 'z': *field = hpclog_uint(*key, a[i]); break;
        case 'u': *field = hpclog_uint(*key, (cl_uint)a[i]); break;
        case 'x': *field = hpclog_ptr(*key, (void *)(word)(cl_uint)a[i]); break;
        case 's': *field = hpclog_str(*key, a[i] ? (const char *)a[i] : ""); break;
        case 'k': *field = hpclog_str(*key, hl_cl_kernel_name(d->texts[i], sizeof *d->texts, code == CL_INVALID_KERNEL ? NULL : (cl_kernel)a[i])); break;
        case 'n': *field = hpclog_str(*key, sizes(d->texts[i], (const size_t *)a[i], (cl_uint)a[2])); break;
        case 'v': /* after a failure, the size may be larger than the value, so it is not read */
            *field = hpclog_str(*key, code == CL_SUCCESS ? bytes(d->texts[i], (const uint8_t *)a[i], a[i - 1]) : "unread");
            break;
        default: continue;
        }
        d->count++, key++;
    }
}
