/* The OpenCL layer, which the ICD loader puts between a program and any vendor's driver. */
#ifndef HPCLOG_OPENCL_LAYER_H
#define HPCLOG_OPENCL_LAYER_H

#include "../../../cgoexport/layer/layer.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>

#pragma GCC visibility push(hidden)

/* Every argument and result of an OpenCL function fits in a word. */
typedef uintptr_t word;

/* What a function does that needs special handling. The letters are those of the table in gpu/internal/codes/gen. */
enum effect {
    NONE = '-', MAKES_MEMORY = 'm', RETAINS = 'r', RELEASES = 'f', MAKES_SVM = 's', FREES_SVM = 'v', FREES_SVMS = 'V',
    BUILDS = 'b', QUERIES = 'q', SEARCHES = 'd', LAUNCHES = 'l', AWAITS_EVENTS = 'e',
    AWAITS_QUEUE = 'w' /* always, or if its first number says that it blocks */
};

/* A wrapped function. letters has a letter of that table for each
 * parameter, and keys a name for each parameter that is logged. */
struct function {
    const char *name, *letters, *const *keys;
    size_t slot;
    char effect;
};

extern cl_icd_dispatch hl_next;

/* arguments.c */
enum { MAX_ARGUMENTS = 14 };
struct description {
    hpclog_field fields[MAX_ARGUMENTS + 5];
    size_t count;
    char texts[MAX_ARGUMENTS][128];
};
const char *hl_cl_kernel_name(char *text, size_t room, cl_kernel);
void hl_cl_describe(const struct function *, const word *arguments, cl_int code, struct description *);

/* builds.c */
void hl_cl_explain_build(FILE *out, cl_program);

#pragma GCC visibility pop

#endif
