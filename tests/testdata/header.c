/* Uses every macro, for each compiler and standard. */
#include <hpclog.h>

int main(int argc, char **argv) {
    HPCLOG_SPAN_BEGIN(span, "test", HPCLOG_LEVEL_INFO, "span", HPCLOG_INT("i", argc));
    HPCLOG_TRACE("test", "trace");
    HPCLOG_DEBUG("test", "debug %d", argc);
    HPCLOG_INFO_IF(argc > 0, "test", "info %s", "text");
    HPCLOG_WARN("test", "warn");
    HPCLOG_ERROR_IF(argc < 0, "test", "error");
    HPCLOG_FATAL_IF(argc < 0, "test", "fatal");
    HPCLOG_CHECK(argv, "test", "check");
    HPCLOG_ASSERT(argv, "test", "assert");
    HPCLOG_ONCE("test", HPCLOG_LEVEL_INFO, "once");
    HPCLOG_EVERY(2, "test", HPCLOG_LEVEL_INFO, "every");
    HPCLOG_AT_MOST_EVERY(1, "test", HPCLOG_LEVEL_INFO, "at most");
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "bare");
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "event", HPCLOG_INT("i", argc), HPCLOG_UINT("u", argc), HPCLOG_DOUBLE("d", argc),
                 HPCLOG_BOOL("b", argc), HPCLOG_PTR("p", argv), HPCLOG_STR("s", argv[0]), HPCLOG_STRN("n", argv[0], 1));
    HPCLOG_MEM_ALLOCATED("host", argv, argc);
    HPCLOG_MEM_FREED("host", argv);
    HPCLOG_MEM_FREED("device 0", 0ull);
    if (argc < 0)
        return !hpclog_dlsym(hpclog_dlopen("libm.so.6", RTLD_NOW), "cos");
    HPCLOG_SPAN_END(span);
#ifdef __cplusplus
    HPCLOG_SCOPE("test", HPCLOG_LEVEL_DEBUG, "scope");
    HPCLOG_STREAM("off", HPCLOG_LEVEL_INFO, "stream " << (argc = 0));
#endif
#ifdef MISUSE
    MISUSE;
#endif
    return argc - 1;
}
