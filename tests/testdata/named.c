/* Statements whose names are known only at run time. */
#include "scenario.h"

#include <hpclog.h>

/* The same buffers hold other names at each call. */
SCENARIO(reused_buffers) {
    char channel[16], file[16], key[16];
    for (int i = 0; i < n; i++) {
        sprintf(channel, "test.%d", i % 2), sprintf(file, "f%d.py", i % 3), sprintf(key, "k%d", i % 5);
        hpclog_field field = i % 7 ? hpclog_int(key, i) : hpclog_str(key, "text");
        hpclog_write_event(channel, i % 11 ? HPCLOG_LEVEL_INFO : HPCLOG_LEVEL_DEBUG, file, i % 13, "message", &field, 1);
    }
}

SCENARIO(define) {
    char key[] = "step";
    hpclog_field field = hpclog_int(key, 0);
    hpclog_site *site = hpclog_define("test", HPCLOG_LEVEL_INFO, "dir/a.py", 0, "solve", &field, 1);
    hpclog_site *off = hpclog_define("off", HPCLOG_LEVEL_INFO, NULL, 0, NULL, NULL, 0);
    REQUIRE(site && off && site != off && site == hpclog_define("test", HPCLOG_LEVEL_INFO, "dir/a.py", 0, "solve", &field, 1));
    for (field.value.integer = 0; field.value.integer < n; field.value.integer++) {
        hpclog_write_defined(site, "cut here", 3, &field);
        hpclog_write_defined(off, "never", SIZE_MAX, NULL);
    }
    field = hpclog_double(key, 0.5);
    hpclog_write_defined(site, "another kind", SIZE_MAX, &field);
    hpclog_flush(); /* or the child could write the file first, and the parent would append to it */
    if (fork() == 0) {
        field = hpclog_int(key, -1);
        hpclog_write_defined(site, "child", SIZE_MAX, &field);
        exit(0);
    }
    wait(NULL);
}

static void *make_up_names(void *thread) {
    for (int i = 0; i < 10000; i++) {
        char key[32];
        sprintf(key, "key%d", i * 4 + (int)(intptr_t)thread % 2);
        hpclog_write_event("test", HPCLOG_LEVEL_INFO, NULL, 0, key, (hpclog_field[]){hpclog_int(key, i)}, 1);
    }
    return NULL;
}

SCENARIO(endless_names) {
    in_threads(4, make_up_names);
    REQUIRE(!hpclog_define("test", HPCLOG_LEVEL_INFO, "one_too_many.py", 1, "with a name that is longer than any of those keys", NULL, 0));
    COUNT("record", 0, 3);
}
