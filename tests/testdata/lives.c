/* The ways in which a process lives and ends. */
#include "scenario.h"

#include <glob.h>
#include <hpclog.h>
#include <libgen.h>
#include <sys/time.h>

SCENARIO(count) { COUNT("record", 0, n); }

SCENARIO(count_and_kill) {
    COUNT("record", 0, n);
    raise(SIGKILL);
}

SCENARIO(count_and_exit_at_once) {
    COUNT("record", 0, n);
    _exit(3);
}

SCENARIO(two_halves) {
    COUNT("record", 0, n / 2);
    hpclog_flush();
    pause_for_test();
    COUNT("record", n / 2, n);
}

SCENARIO(unflushed_halves) {
    COUNT("record", 0, n / 2);
    pause_for_test();
    COUNT("record", n / 2, n);
    pause_for_test();
}

SCENARIO(late_records) {
    HPCLOG_INFO("test", "first");
    hpclog_flush();
    pause_for_test();
    COUNT("record", 0, n);
    pause_for_test();
}

SCENARIO(long_records) {
    static char text[5001];
    memset(text, 'a' + atoi(getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("OMPI_COMM_WORLD_RANK")), 5000);
    for (int i = 0; i < n; i++)
        HPCLOG_INFO("test", "%s", text);
}

SCENARIO(warn) {
    COUNT("record", 0, n);
    for (int i = 0; i < n; i++)
        HPCLOG_WARN("test", "warning %d", i);
}

SCENARIO(slowly) {
    for (int i = 0; i < n; i++) {
        HPCLOG_INFO("test", "record %d", i);
        if (i % 50 == 0)
            usleep(5000);
    }
}

static volatile int64_t *returned;

static void *log_without_end(void *index) {
    for (int64_t i = 0;; i++) {
        HPCLOG_INFO("test", "%d %ld end", (int)(intptr_t)index, i);
        returned[(intptr_t)index * 8] = i + 1;
    }
    return NULL;
}

/* The file "returned" tells how many calls of each thread have returned. */
SCENARIO(load) {
    returned = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, open("returned", O_RDWR), 0);
    in_threads(4, log_without_end);
}

/* The same for one thread of rank n, which also leaves its pid there. */
SCENARIO(load_of_rank) {
    returned = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, open("returned", O_RDWR), 0);
    returned[n * 8 + 1] = getpid();
    for (int64_t i = 0;; i++) {
        HPCLOG_INFO("test", "%ld end", i);
        returned[n * 8] = i + 1;
        if (i % 64 == 0)
            usleep(1000);
    }
}

static void *allocate_without_end(void *block) {
    for (;; usleep(100)) {
        HPCLOG_MEM_ALLOCATED("host", block, 64);
        HPCLOG_MEM_FREED("host", block);
    }
    return NULL;
}

SCENARIO(load_and_allocate) {
    static pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, allocate_without_end, &returned) == 0);
    scenario_load(0);
}

static int per_thread;
static void *log_some(void *index) {
    for (int i = 0; i < per_thread; i++)
        HPCLOG_INFO("test", "thread%d %d", (int)(intptr_t)index, i);
    return NULL;
}

SCENARIO(threads) {
    per_thread = n;
    in_threads(4, log_some);
}

static pthread_barrier_t all_have_logged;
static void *log_and_stay(void *index) {
    log_some(index);
    pthread_barrier_wait(&all_have_logged);
    return NULL;
}

SCENARIO(crowd) {
    per_thread = 200;
    pthread_barrier_init(&all_have_logged, NULL, (unsigned)n);
    in_threads(n, log_and_stay);
    pause_for_test();
}

static int next_number;
static void *log_one(void *unused) {
    HPCLOG_INFO("test", "record %d", next_number++);
    return unused;
}

SCENARIO(short_threads) {
    for (int i = 0; i < n; i++)
        in_threads(1, log_one);
    pause_for_test();
}

SCENARIO(exec) {
    COUNT("before", 0, n);
    execl(arguments[0], arguments[0], "count", arguments[2], NULL);
}

SCENARIO(exec_other) {
    COUNT("record", 0, n);
    execlp("true", "true", NULL);
}

static void await(pid_t child) {
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void log_on_both_sides(const char *side, int from, int to) {
    for (int i = from; i < to; i++)
        HPCLOG_INFO("test", "%s %d", side, i);
}

SCENARIO(fork) {
    log_on_both_sides("parent", 0, n / 2);
    pid_t child = fork();
    log_on_both_sides(child ? "parent" : "child", child ? n / 2 : 0, n);
    if (child) {
        await(child);
        REQUIRE(wait(NULL) == -1); /* no drain is our child */
    }
}

SCENARIO(fork_among_threads) {
    pthread_t thread;
    per_thread = 200000;
    pthread_create(&thread, NULL, log_some, NULL);
    for (int i = 0; i < n; i++) {
        pid_t child = fork();
        if (!child) {
            HPCLOG_INFO("test", "child %d", i);
            exit(0);
        }
        await(child);
    }
    pthread_join(thread, NULL);
}

SCENARIO(child) {
    COUNT("parent", 0, n / 2);
    hpclog_flush();
    pid_t child = fork();
    if (!child)
        execl(arguments[0], arguments[0], "count", arguments[2], NULL);
    await(child);
    COUNT("parent", n / 2, n);
}

SCENARIO(daemon) {
    COUNT("parent", 0, n);
    REQUIRE(daemon(1, 0) == 0);
    COUNT("record", 0, n);
    close(creat("done", 0600));
}

SCENARIO(closefrom) {
    COUNT("record", 0, n / 2);
    closefrom(0);
    int own = creat("own", 0600);
    COUNT("record", n / 2, n);
    in_threads(1, log_some);
    REQUIRE(own == 0 && dup(own) == 1);
}

/* Prints by how much the address space has grown since the second round. */
SCENARIO(plugin) {
    long before = 0;
    for (int round = 0; round < n; round++) {
        before = round == 2 ? address_space_kib() : before;
        void *plugin = dlopen(arguments[3], RTLD_NOW);
        REQUIRE(plugin);
        HPCLOG_INFO("test", "record %d", 2 * round);
        ((void (*)(int))dlsym(plugin, "plugin_log"))(2 * round + 1);
        REQUIRE(dlclose(plugin) == 0 && !dlopen(arguments[3], RTLD_NOW | RTLD_NOLOAD));
    }
    HPCLOG_INFO("test", "record %d", 2 * n);
    printf("%ld\n", address_space_kib() - before);
}

/* Its arguments end with a pattern for the journal's files. */
SCENARIO(removes_journal) {
    glob_t files;
    COUNT("record", 0, 1);
    REQUIRE(glob(arguments[3], 0, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    REQUIRE(rmdir(dirname(files.gl_pathv[0])) == 0);
    COUNT("record", 1, n);
    per_thread = 5;
    in_threads(1, log_some);
}

static int at_both_ends;
__attribute__((constructor)) static void before_main(void) {
    at_both_ends = getenv("AT_BOTH_ENDS") != NULL;
    HPCLOG_INFO_IF(at_both_ends, "ends", "record 0");
}
static void at_exit(void) { HPCLOG_INFO("ends", "record 2"); }
__attribute__((destructor)) static void after_main(void) { HPCLOG_INFO_IF(at_both_ends, "ends", "record 3"); }

SCENARIO(ends) {
    atexit(at_exit);
    HPCLOG_INFO("ends", "record 1");
}

static volatile sig_atomic_t handled;
static void log_in_handler(int signal) {
    HPCLOG_INFO_IF(signal == SIGALRM, "test", "handler %d", handled);
    handled++;
}

SCENARIO(handlers) {
    signal(SIGALRM, log_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    COUNT("record", 0, n);
    signal(SIGALRM, SIG_IGN);
    printf("%d\n", handled);
}

/* Overwrites n bytes of a journal file. Further arguments: seed, file and offset. */
/* The test stops the drain between the two pauses, so that all 1,000 records are still in the ring. */
SCENARIO(scribble) {
    HPCLOG_INFO("first", "starts the drain");
    hpclog_flush();
    pause_for_test();
    COUNT("record", 0, 1000);
    srandom((unsigned)atoi(arguments[3]));
    char line[512];
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);) {
        if (!strstr(line, "rw-s") || !strstr(line, arguments[4]))
            continue;
        char *start = (char *)strtoul(line, NULL, 16) + atoi(arguments[5]);
        for (int i = 0; i < n; i++)
            start[i] = (char)random();
    }
    pause_for_test();
    hpclog_flush();
    COUNT("after", 0, 100000);
}

/* Prints the lowest level that is kept for each further argument as a channel. */
SCENARIO(kept_levels) {
    for (char **channel = arguments + 2; *channel; channel++) {
        int level = HPCLOG_LEVEL_TRACE;
        while (!hpclog_enabled(*channel, level))
            level++;
        printf("%d\n", level);
    }
}
