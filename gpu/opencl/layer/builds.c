/* Why an OpenCL program did not build: the compiler's log, and the source lines that it refers to. */
#include "opencl_layer.h"

static char *ask(cl_program program, cl_device_id device) {
    size_t size = 0;
    char *text = NULL;
    for (int round = 0; round < 2; round++) {
        cl_int code = device ? hl_next.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, text, &size)
                             : hl_next.clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, text, &size);
        if (code != CL_SUCCESS || !(text = text ? text : calloc(size + 1, 1)))
            break;
    }
    return text;
}

/* Prints line number wanted of file, honouring #line. After a directive with a name, file must end in
 * that name. Before one, any file but a header is taken for the compiler's own name for the source. */
static void quote(FILE *out, const char *source, const char *file, long wanted) {
    char name[256] = "";
    const char *found = NULL, *next;
    long number = 1;
    for (const char *line = source; *line; line = next) {
        char start[300];
        next = strchrnul(line, '\n');
        snprintf(start, sizeof start, "%.*s", (int)(next - line), line);
        next += *next != 0;
        if (sscanf(start, " # line %ld \"%255[^\"]", &number, name) >= 1)
            continue;
        size_t length = strlen(file), own = strlen(name);
        bool is_header = length > 2 && strcmp(file + length - 2, ".h") == 0;
        if (number++ == wanted && (own ? length >= own && strcmp(file + length - own, name) == 0 : !is_header))
            found = line;
    }
    if (found)
        fprintf(out, "\n%5ld | %.*s", wanted, (int)least(strcspn(found, "\r\n"), 200), found);
}

/* Compilers write file:line:column, before or after the word error. */
static void copy_log(FILE *out, char *log, const char *source) {
    char *rest;
    for (char *line = strtok_r(log, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        fprintf(out, "\n%s", line);
        long number, column;
        for (char *colon = strstr(line, "error") && source ? line : NULL; colon && (colon = strchr(colon + 1, ':'));) {
            if (colon[1] != ' ' && sscanf(colon, ":%ld:%ld", &number, &column) == 2) {
                *colon = 0;
                quote(out, source, line, number);
                break;
            }
        }
    }
}

void hl_cl_explain_build(FILE *out, cl_program program) {
    cl_device_id devices[64];
    size_t size = 0;
    if (!program || hl_next.clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, &size) != CL_SUCCESS)
        return;
    char *source = ask(program, NULL), *last = NULL;
    for (size_t i = 0; i < size / sizeof *devices; i++) {
        char *log = ask(program, devices[i]), name[256] = "a device";
        if (log && *log && !(last && strcmp(log, last) == 0)) { /* skip a repeated log: a node's devices are mostly alike */
            free(last);
            last = strdup(log);
            hl_next.clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof name, name, NULL);
            fprintf(out, "\nfor %s:", name);
            copy_log(out, log, source);
        }
        free(log);
    }
    free(last);
    free(source);
}
