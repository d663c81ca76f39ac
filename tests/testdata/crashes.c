/* Crashes. With -DLINKED the program also logs, and calls hpclog itself. */
#include "scenario.h"

#include <setjmp.h>
#ifdef LINKED
#include <hpclog.h>
#endif

static int *volatile nowhere;

__attribute__((noinline)) static void write_through_null(void) {
    nowhere[2] = 1; /* the faulting line */
}

static void catch_again(void) {
#ifdef LINKED
    REQUIRE(hpclog_catch_signals(NULL) == 0);
#endif
}

SCENARIO(null) {
#ifdef LINKED
    COUNT("record", 0, n);
#endif
    write_through_null();
}

SCENARIO(read_only) { *(volatile char *)mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1; }

SCENARIO(past_the_file) { exit(*(volatile char *)mmap(NULL, 1, PROT_READ, MAP_SHARED, open("empty", O_RDWR | O_CREAT, 0600), 0)); }

SCENARIO(bad_call) {
    ((void (*)(void))nowhere)();
    exit(1);
}

SCENARIO(wrecked_stack) {
    memset((char *)__builtin_frame_address(0) + n, 0x5a, 256);
    write_through_null();
}

__attribute__((noinline)) static int recurse(volatile int depth) { return depth < 0 ? 0 : recurse(depth + 1) + depth; }
static void *overflow(void *unused) { return recurse(0) ? unused : NULL; }
SCENARIO(overflow) { overflow(NULL); }
SCENARIO(overflow_in_thread) { in_threads(1, overflow); }

static void *nothing(void *unused) { return unused; }

/* With threads, malloc holds its lock as it aborts. */
SCENARIO(abort_in_malloc) {
    in_threads(1, nothing);
    volatile char *volatile block = malloc(2000);
    for (int i = 0; i < 2100; i++)
        block[i] = (char)0xff;
    block = malloc(4000);
}

static void allocate(int number) { nowhere = malloc(5000 * (size_t)number); }

SCENARIO(handler_deadlocks) {
    signal(SIGABRT, allocate);
    catch_again();
    scenario_abort_in_malloc(0);
}

static void only_return(int number) { (void)number; }

SCENARIO(handler_returns_to_abort) {
    signal(SIGABRT, only_return);
    catch_again();
    abort();
}

static pthread_barrier_t together;
static void *fault_together(void *unused) {
    pthread_barrier_wait(&together);
    write_through_null();
    return unused;
}

SCENARIO(in_threads) {
    pthread_barrier_init(&together, NULL, (unsigned)n);
    in_threads(n, fault_together);
}

SCENARIO(wait) { pause_for_test(); }

static void say_and_die(int number) {
    REQUIRE(write(STDERR_FILENO, "own handler\n", 12) == 12);
    signal(number, SIG_DFL);
    raise(number);
}
static void exit_at_once(int number) { _exit(number + 30); }
static void exit_properly(int number) { exit(number + 30); }
static void call_abort(int number) {
    if (number)
        abort();
}

SCENARIO(own_handler) {
    void (*const handlers[])(int) = {say_and_die, exit_at_once, exit_properly, call_abort};
    REQUIRE(signal(SIGSEGV, handlers[n]) != SIG_ERR);
    catch_again();
    write_through_null();
}

static sigjmp_buf safety;
static void jump_back(int number) { siglongjmp(safety, number); }

SCENARIO(recovers) {
    signal(SIGSEGV, jump_back);
    catch_again();
    for (volatile int i = 0; i < n; i++)
        if (!sigsetjmp(safety, 1))
            write_through_null();
}

/* PoCL replaces the handlers when it is asked for devices. */
SCENARIO(after_opencl) {
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW), *platform, *device;
    REQUIRE(library && ((int (*)(int, void *, void *))dlsym(library, "clGetPlatformIDs"))(1, &platform, NULL) == 0);
    REQUIRE(((int (*)(void *, uint64_t, int, void *, void *))dlsym(library, "clGetDeviceIDs"))(platform, 0xffffffff, 1, &device, NULL) == 0);
    catch_again();
    write_through_null();
}

#ifdef LINKED
/* With small rings, a record of this size goes to the common one, which is written with signals blocked. */
SCENARIO(bad_string) {
    static char large[100000];
    memset(large, 'x', sizeof large - 1);
    char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const hpclog_field fields[] = {hpclog_str("first", large), hpclog_strn("second", page, 10)};
    hpclog_write_event("test", HPCLOG_LEVEL_WARN, "", 0, "large", fields, 2);
}

SCENARIO(catch_list) { exit(-hpclog_catch_signals(arguments[2])); }

SCENARIO(print_caught) {
    struct sigaction action;
    for (int signal = 1; signal < 32; signal++)
        if (sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            printf("SIG%s\n", signal == SIGIO ? "IO" : sigabbrev_np(signal));
}
#endif
