/* Failed GPU calls, and the memory through which kernels log. */
#include "internal.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hpclog_gpu.h"

const char *hl_opencl_name(int code) {
    switch (code) {
#include "opencl_codes.inc"
    }
    return NULL;
}

void hpclog_gpu_failed(const char *channel, const char *call, int code, const char *name, const char *file, int line) {
    /* The function is the name before the first parenthesis. An expression without one is a code saved from an earlier call. */
    const char *end = strchr(call, '('), *start;
    for (end = end ? end : call + strlen(call); end > call && end[-1] == ' ';)
        end--;
    for (start = end; start > call && !strchr(" =:", start[-1]);)
        start--;
    char number[24], message[256];
    snprintf(number, sizeof number, "code %d", code);
    name = name ? name : hl_opencl_name(code) ? hl_opencl_name(code) : number;
    snprintf(message, sizeof message, "%.*s failed: %s", (int)least(end - start, 128), start, name);
    const hpclog_field fields[] = {hpclog_strn(J_CALL_KEY, start, (size_t)(end - start)), hpclog_str(J_ERROR_KEY, name), hpclog_int(J_CODE_KEY, code)};
    hpclog_write_event(channel, J_LEVEL_ERROR, file, line, message, fields, count_of(fields));
}

static struct device {
    void *memory;
    const struct journal *journal;
    pid_t pid;
    int key;
    bool used;
} devices[J_MAX_DEVICES];

/* Returns an errno. */
static int map_device(struct journal *j, struct device *d) {
    char name[24];
    int folder = hl_open_folder(j), file = -1, error = folder < 0 ? errno : hl_room(folder) < J_DEVICE_BYTES ? ENOSPC : EEXIST;
    for (int index = 0; error == EEXIST && index < J_MAX_DEVICES; index++) {
        snprintf(name, sizeof name, "device.%d", index);
        file = hl_open(folder, name, O_RDWR | O_CREAT | O_EXCL);
        error = file < 0 ? errno : hl_allocate(file, J_DEVICE_BYTES);
    }
    void *memory = error ? NULL : mmap(NULL, J_DEVICE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    if (memory == MAP_FAILED)
        error = errno;
    if (!error) {
        *d = (struct device){memory, j, j->pid, -1, false};
        add(&j->control->rings_added, 1);
    } else if (file >= 0) {
        unlinkat(folder, name, 0);
    }
    if (file >= 0)
        close(file);
    if (folder >= 0)
        close(folder);
    return error == EEXIST ? EMFILE : error;
}

static struct device *choose_device(const struct journal *j, int key) {
    struct device *released = NULL, *empty = NULL;
    for (struct device *d = devices; d < devices + J_MAX_DEVICES; d++) {
        if (d->journal != j || d->pid != j->pid)
            empty = d;
        else if (key >= 0 && d->key == key)
            return d;
        else if (!load(&d->used))
            released = d;
    }
    return released ? released : empty;
}

void *hpclog_device_open(int layout, int key) {
    int saved_errno = errno, error = EMFILE;
    struct journal *j = hl_journal(true);
    void *memory = NULL;
    if (layout == J_DEVICE_LAYOUT && j->control) {
        struct interruptions held;
        hl_hold_interruptions(&held);
        hl_lock(&hl_setup_lock);
        struct device *d = choose_device(j, key);
        if (d && ((d->journal == j && d->pid == j->pid) || !(error = map_device(j, d))))
            memory = d->memory, d->key = key, d->used = true;
        hl_unlock(&hl_setup_lock);
        hl_allow_interruptions(&held);
    }
    if (memory)
        hl_sync(j, false); /* wait for the drain to write the rules into the memory */
    else
        hl_say("kernels cannot log: %s", layout != J_DEVICE_LAYOUT ? "the program needs a newer libhpclog"
                                         : !j->control             ? "there is no drain"
                                         : error == EMFILE         ? "too many buffers are open"
                                                                   : strerror(error));
    errno = saved_errno;
    return memory;
}

void hpclog_device_close(void *memory) {
    for (struct device *d = devices; memory && d < devices + J_MAX_DEVICES; d++)
        if (d->memory == memory)
            store(&d->used, false);
}

hpclog_device_module **hpclog_device_modules(void) {
    static hpclog_device_module *first;
    return &first;
}
