/* The OMPT tool behind the channel omp: threads, parallel regions, work-sharing and barriers. */
#include "../../../cgoexport/layer/layer.h"

#include <link.h>
#include <omp-tools.h>
#include <strings.h>

static bool started;

static bool traced(void) {
    HPCLOG_SITE_("omp", HPCLOG_LEVEL_DEBUG);
    return HPCLOG_ON_;
}

static void write_at(const void *kind, const char *message, const void *address, const hpclog_field *fields, size_t count) {
    hl_log_at(kind, hl_place((uintptr_t)address),
              (struct statement){.channel = "omp", .level = J_LEVEL_DEBUG, .text = message, .literal = true, .fields = fields, .field_count = count});
}

/* A thread's open constructs. They are kept to time them, and because OMPT reports an end without its code address. */
enum { DEPTH = 16 };
static __thread struct {
    unsigned depth;
    struct construct {
        int64_t began;
        const void *address;
    } open[DEPTH];
} thread __attribute__((tls_model("initial-exec")));

/* Logs the begin or end of a span. name must be a constant, since its
 * address identifies the kind of record. fields must have room for two more. */
static void span(bool begins, const char *name, const void *address, hpclog_field *fields, size_t count) {
    if (!begins && thread.depth == 0)
        return;
    struct construct *c = &thread.open[(begins ? thread.depth++ : --thread.depth) % DEPTH];
    if (begins)
        *c = (struct construct){0, address};
    if (!traced() || (!begins && !c->began))
        return;
    int64_t now = hl_nanos(CLOCK_MONOTONIC);
    fields[count++] = hpclog_str(J_SPAN_KEY, begins ? "begin" : "end");
    if (begins)
        c->began = now;
    else
        fields[count++] = hpclog_int(J_DURATION_KEY, now - c->began);
    write_at(name + !begins, name, c->address, fields, count);
}

static void on_thread_begin(ompt_thread_t kind, ompt_data_t *data) {
    (void)data;
    if (traced())
        write_at(on_thread_begin, "thread begins", NULL,
                 (hpclog_field[]){hpclog_str("kind", kind == ompt_thread_initial ? "initial" : kind == ompt_thread_worker ? "worker" : "other")}, 1);
}

static void on_thread_end(ompt_data_t *data) {
    (void)data;
    if (traced())
        write_at(on_thread_end, "thread ends", NULL, NULL, 0);
}

static const char parallel[] = "parallel";

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region, unsigned threads, int flags, const void *address) {
    (void)task, (void)frame, (void)flags;
    static uint64_t regions;
    region->value = add(&regions, 1);
    span(true, parallel, address, (hpclog_field[4]){hpclog_uint("region", region->value), hpclog_int("threads", threads)}, 2);
}

static void on_parallel_end(ompt_data_t *region, ompt_data_t *task, int flags, const void *address) {
    (void)task, (void)flags;
    span(false, parallel, address, (hpclog_field[3]){hpclog_uint("region", region->value)}, 1);
}

/* Indexed by the numbers of ompt_work_t, since old headers lack
 * the newer names. Runtimes before LLVM 19 give 1 for every loop. */
static const char loop[] = "loop";
static const struct {
    const char *name, *schedule;
} kinds_of_work[] = {
    [1] = {loop, "unknown"},  [2] = {"sections", NULL},   [3] = {"single", NULL},   [4] = {"single, skipped", NULL},
    [5] = {"workshare", NULL}, [6] = {"distribute", NULL}, [7] = {"taskloop", NULL}, [8] = {"scope", NULL},
    [9] = {"workdistribute", NULL}, [10] = {loop, "static"}, [11] = {loop, "dynamic"}, [12] = {loop, "guided"}, [13] = {loop, "other"},
};

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t end, ompt_data_t *region, ompt_data_t *task, uint64_t count, const void *address) {
    (void)task;
    bool known = (size_t)kind < count_of(kinds_of_work) && kinds_of_work[kind].name, begins = end == ompt_scope_begin;
    hpclog_field fields[5] = {hpclog_uint("region", region ? region->value : 0)};
    size_t used = 1;
    /* A runtime does not repeat the schedule or the count at the end. */
    if (!known)
        fields[used++] = hpclog_int("kind", kind);
    else if (begins && kinds_of_work[kind].schedule)
        fields[used++] = hpclog_str("schedule", kinds_of_work[kind].schedule);
    if (begins)
        fields[used++] = hpclog_uint(J_COUNT_KEY, count);
    span(begins, known ? kinds_of_work[kind].name : "work", address, fields, used);
}

static void on_sync(ompt_sync_region_t kind, ompt_scope_endpoint_t end, ompt_data_t *region, ompt_data_t *task, const void *address) {
    (void)region, (void)task;
    static const char *const barriers[] = {[1] = "any", [2] = "implicit", [3] = "explicit", [4] = "runtime", [8] = "implicit", [9] = "implicit", [10] = "teams"};
    static const char *const others[] = {[5] = "taskwait", [6] = "taskgroup", [7] = "reduction"};
    bool begins = end == ompt_scope_begin;
    if ((size_t)kind < count_of(barriers) && barriers[kind])
        span(begins, "barrier", address, (hpclog_field[3]){hpclog_str("kind", barriers[kind])}, 1);
    else if ((size_t)kind < count_of(others) && others[kind])
        span(begins, others[kind], address, (hpclog_field[2]){{0}}, 0);
    else
        span(begins, "sync", address, (hpclog_field[3]){hpclog_int("kind", kind)}, 1);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
    (void)device, (void)data;
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    set(ompt_callback_thread_begin, (ompt_callback_t)on_thread_begin);
    set(ompt_callback_thread_end, (ompt_callback_t)on_thread_end);
    set(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin);
    set(ompt_callback_parallel_end, (ompt_callback_t)on_parallel_end);
    set(ompt_callback_work, (ompt_callback_t)on_work);
    set(ompt_callback_sync_region, (ompt_callback_t)on_sync);
    return 1;
}

static void finalize(ompt_data_t *data) { (void)data; }

HPCLOG_API_ ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    started = true;
    /* A runtime has room for one tool. It looks among the libraries, then in that variable, and then for Archer if the program has ThreadSanitizer. */
    __typeof__(&ompt_start_tool) next;
    *(void **)&next = dlsym(RTLD_NEXT, "ompt_start_tool");
    ompt_start_tool_result_t *other = next ? next(version, runtime) : NULL;
    const char *listed = getenv("OMP_TOOL_LIBRARIES");
    const bool gives_way = other || (listed && *listed ? !strstr(listed, "libhpclog-omp") : dlsym(RTLD_DEFAULT, "__tsan_init") != NULL);
    dlerror();
    if (gives_way) {
        hpclog_write("omp", J_LEVEL_INFO, J_OWN_FILE, 0, "the program has another OMPT tool, so OpenMP is not logged");
        return other;
    }
    hpclog_write_event("omp", J_LEVEL_DEBUG, J_OWN_FILE, 0, "runtime", (hpclog_field[]){hpclog_str("name", runtime), hpclog_int(J_VERSION_KEY, version)}, 2);
    return &tool;
}

static int is_libgomp(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size, (void)unused;
    return strstr(module->dlpi_name, "/libgomp") != NULL;
}

/* Says why OpenMP cannot be logged, if it cannot. Runs at start, in case
 * the program is killed, and at exit, in case it loads its runtime late. */
__attribute__((constructor, destructor)) static void say_if_deaf(void) {
    static bool said;
    int saved_errno = errno;
    /* A dlopen that finds nothing would search the disk, and be logged as a load: every process would get a journal. */
    bool may_be_gnu = !started && !said && !dlsym(RTLD_DEFAULT, "__kmpc_fork_call") && dl_iterate_phdr(is_libgomp, NULL);
    void *gnu = may_be_gnu ? dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD) : NULL;
    const char *setting = getenv("OMP_TOOL"), *why = NULL;
    if (gnu && !dlsym(gnu, "__kmpc_fork_call"))
        why = "libgomp has no OMPT, so OpenMP is not logged; with LD_PRELOAD=libomp.so.5 all but static loops would be";
    else if (!said && setting && strcasecmp(setting, "disabled") == 0 && dlsym(RTLD_DEFAULT, "__kmpc_fork_call"))
        why = "OMP_TOOL=disabled, so OpenMP is not logged";
    if (why)
        hpclog_write("omp", J_LEVEL_INFO, J_OWN_FILE, 0, why);
    said = said || why;
    dlerror();
    errno = saved_errno;
}
