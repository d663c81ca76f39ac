/* Each kind of statement. */
#include "scenario.h"

#include <dirent.h>
#include <hpclog.h>
#include <wchar.h>

SCENARIO(levels) {
    HPCLOG_TRACE("a", "a trace");
    HPCLOG_DEBUG("a.b", "a.b debug");
    HPCLOG_INFO("ab", "ab info");
    HPCLOG_INFO("Mixed.Case", "mixed info");
    HPCLOG_WARN("a", "a warn");
    HPCLOG_ERROR("solver", "solver error");
}

SCENARIO(kinds) {
    int evaluated = 0;
    HPCLOG_INFO("off", "%d", ++evaluated);
    HPCLOG_INFO_IF(++evaluated, "off", "never");
    HPCLOG_INFO_IF(0, "test", "never %d", ++evaluated);
    HPCLOG_CHECK(++evaluated, "off", "never");
    HPCLOG_ASSERT(evaluated == 1, "test", "%d evaluations", evaluated);
    HPCLOG_WARN_IF(n == 0, "test", "if %s", "so");
    HPCLOG_CHECK(n > 1, "test", "check %d", n);
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "100% event", HPCLOG_INT("i", -1), HPCLOG_UINT("u", UINT64_MAX), HPCLOG_DOUBLE("d", 0.1),
                 HPCLOG_BOOL("b", 2), HPCLOG_PTR("p", (void *)16), HPCLOG_STR("s", "a b"), HPCLOG_STRN("n", "abc", 2), HPCLOG_STR("z", NULL));
    HPCLOG_EVENT("test", HPCLOG_LEVEL_DEBUG, "bare");
    REQUIRE(hpclog_enabled("test", HPCLOG_LEVEL_TRACE) && !hpclog_enabled("off", HPCLOG_LEVEL_INFO));
    hpclog_write("test", HPCLOG_LEVEL_INFO, "dir/x.py", 7, "plain %s");
    hpclog_write("off", HPCLOG_LEVEL_INFO, NULL, 0, "never");
    hpclog_field fields[] = {hpclog_int("step", 3)};
    hpclog_write_event("test", HPCLOG_LEVEL_INFO, NULL, 0, "plain event", fields, 1);
    REQUIRE(strcmp(hpclog_version(), HPCLOG_VERSION) == 0);
}

SCENARIO(limits) {
    HPCLOG_SPAN_BEGIN(loop, "test", HPCLOG_LEVEL_INFO, "loop");
    for (int i = 0; i < 10; i++) {
        HPCLOG_ONCE("once", HPCLOG_LEVEL_INFO, "call %d", i);
        HPCLOG_EVERY(4, "every", HPCLOG_LEVEL_INFO, "call %d", i);
        HPCLOG_AT_MOST_EVERY(3600, "rare", HPCLOG_LEVEL_INFO, "call %d", i);
        HPCLOG_AT_MOST_EVERY(0.001, "often", HPCLOG_LEVEL_INFO, "call %d", i);
        usleep(2000);
    }
    HPCLOG_SPAN_END(loop);
}

SCENARIO(fatal) { HPCLOG_FATAL("off", "last words %d", 1); }
SCENARIO(failed_assert) { HPCLOG_ASSERT(n == 1, "off", "last words %d", 2); }

/* Each statement twice: the second call takes the fast path. */
SCENARIO(odd_formats) {
    char *page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *volatile nothing = NULL;
    REQUIRE(mprotect(page + 4096, 4096, PROT_NONE) == 0);
    const char *unterminated = memcpy(page + 4093, "abc", 3);
    int written = -1;
    for (int round = 0; round < 2; round++) {
        HPCLOG_INFO("test", "%.3s %.*s", unterminated, 2, unterminated);
        HPCLOG_INFO("test", "%s|%.2s", nothing, nothing);
        errno = ENOENT;
        HPCLOG_INFO("test", "%m");
        HPCLOG_INFO("test", "a%n", &written);
        HPCLOG_INFO("test", "%.2Lf %ls %lc", 1.5L, L"wide", (wint_t)L'c');
        HPCLOG_INFO("test", "%2$s %1$d", 1, "two");
    }
    REQUIRE(written == -1);
}

SCENARIO(any_bytes) {
    for (int byte = 1; byte < 256; byte++) {
        char text[] = {'<', (char)byte, '>', 0};
        HPCLOG_INFO("test", "%s", text);
        HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "field", HPCLOG_STR("text", text), HPCLOG_DOUBLE("x", 1.0 / (byte - 9) * (byte - 9) / 7));
        hpclog_field field = hpclog_int(text, byte);
        hpclog_write_event(text, HPCLOG_LEVEL_INFO, text, byte, text, &field, 1);
    }
    HPCLOG_INFO("test", "nul %c, two\nlines, é, \xe2\x80\xa8\n", 0);
    HPCLOG_INFO("test", "\n[fake][2026-12-25T16:32:21.123456Z][r9 t1][fatal] [ a.c:1 ] posing");
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "", HPCLOG_STR("number", "12"), HPCLOG_STR("empty", ""), HPCLOG_PTR("p", &n));
}

SCENARIO(long_string) {
    char *text = calloc((size_t)n + 1, 1);
    memset(text, 'x', (size_t)n);
    for (int round = 0; round < 3; round++)
        HPCLOG_INFO("test", "%s|%d", text, round);
    free(text);
}

SCENARIO(keeps_errno) {
    for (int i = 0; i < 50000; i++) {
        errno = EDOM;
        HPCLOG_INFO("test", "record %d", i);
        HPCLOG_WARN_IF(i % 10000 == 0, "test", "warning");
        HPCLOG_ERROR_IF(i == 1, "test", "error");
        if (i == 2)
            hpclog_flush();
        REQUIRE(errno == EDOM);
    }
    exit(7);
}

SCENARIO(set_rank) {
    hpclog_set_rank(5, 8);
    COUNT("record", 0, 3);
}

SCENARIO(in_step_with_stdout) {
    for (int i = 0; i < n; i++) {
        HPCLOG_INFO("test", "record %d", i);
        dprintf(STDOUT_FILENO, "print %d\n", i);
    }
}

static int entries(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count - 2;
}

SCENARIO(untouched) {
    int descriptors = entries("/proc/self/fd");
    COUNT("record", 0, 100);
    hpclog_write("test", HPCLOG_LEVEL_INFO, NULL, 0, "plain");
    hpclog_flush();
    REQUIRE(entries("/proc/self/task") == 1 && entries("/proc/self/fd") == descriptors);
    REQUIRE(wait(NULL) == -1 && errno == ECHILD);
    struct sigaction action;
    for (int signal = 1; signal < 32; signal++)
        REQUIRE(sigaction(signal, NULL, &action) == 0 && (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN));
    pause_for_test();
}

SCENARIO(live) {
    for (int round = 0; round < n; round++) {
        HPCLOG_DEBUG("a", "a %d", round);
        HPCLOG_DEBUG("b", "b %d", round);
        pause_for_test();
    }
}

SCENARIO(flight) {
    COUNT("record", 0, n);
    HPCLOG_ERROR("test", "first error");
    COUNT("later", 0, 5);
    HPCLOG_ERROR("test", "second error");
    COUNT("unseen", 0, 5);
}

SCENARIO(benchmark) {
    for (int i = 0; i < n; i++)
        HPCLOG_INFO("test", "step %d residual %f solver %s", i, 1.0 / (i + 1), "cg");
}
