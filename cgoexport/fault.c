/* The record of a signal, or of a call that ends the process: raw addresses only. The drain makes a report of it. */
#include "internal.h"

#include <fcntl.h>
#include <setjmp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#if defined(__x86_64__)
#define PROGRAM_COUNTER(context) (context)->uc_mcontext.gregs[REG_RIP]
#define STACK_POINTER(context) (context)->uc_mcontext.gregs[REG_RSP]
#else
#define PROGRAM_COUNTER(context) (context)->uc_mcontext.pc
#define STACK_POINTER(context) (context)->uc_mcontext.sp
#endif

enum { MAX_FRAMES = 128, STACK_NEEDED = 10 << 10 };

/* One thread reports at a time. The state is static because it is too large for a signal stack that the program chose. */
static struct {
    uint32_t lock;
    pid_t unwinding, dying;
    sigjmp_buf escape;
    uint64_t frames[MAX_FRAMES], interrupted;
    size_t count, maps_bytes;
    bool reached, has_left;
    char maps[16 << 10];
} report;

/* Unwinding a corrupt stack can itself fault. This jumps from that second fault back into unwind. */
void hl_escape_if_unwinding(const siginfo_t *info) {
    if (!load(&report.unwinding) || load(&report.unwinding) != hl_thread_id())
        return;
    if (info->si_code <= 0) /* it was sent, and is still due to the program */
        syscall(SYS_rt_tgsigqueueinfo, getpid(), hl_thread_id(), info->si_signo, info);
    siglongjmp(report.escape, 1);
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *frame, void *unused) {
    (void)unused;
    int exact;
    uint64_t address = _Unwind_GetIPInfo(frame, &exact);
    if (!report.reached) /* still in the handler */
        report.reached = exact && address == report.interrupted;
    else if (address)
        report.frames[report.count++] = address - !exact; /* a return address lies after its call */
    return report.count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* After a call through a bad pointer there is no code to unwind from, but the caller is known. */
static void step_out_of_bad_call(ucontext_t *context) {
#if defined(__x86_64__)
    PROGRAM_COUNTER(context) = *(greg_t *)STACK_POINTER(context) - 1;
    STACK_POINTER(context) += 8;
#else
    PROGRAM_COUNTER(context) = context->uc_mcontext.regs[30] - 4;
#endif
    report.frames[report.count++] = report.interrupted = (uint64_t)PROGRAM_COUNTER(context);
}

static void unwind(const siginfo_t *info, ucontext_t *context) {
    static uint64_t counter, pointer;
    counter = report.frames[0] = report.interrupted = (uint64_t)PROGRAM_COUNTER(context);
    pointer = (uint64_t)STACK_POINTER(context);
    report.count = 1;
    report.reached = false;
    if (sigsetjmp(report.escape, 1) == 0) {
        sigset_t faults, pending, before;
        sigemptyset(&faults);
        sigpending(&pending); /* an earlier handler may have raised the signal again */
        if (!sigismember(&pending, SIGSEGV))
            sigaddset(&faults, SIGSEGV);
        if (!sigismember(&pending, SIGBUS))
            sigaddset(&faults, SIGBUS);
        store(&report.unwinding, hl_thread_id());
        pthread_sigmask(SIG_UNBLOCK, &faults, &before);
        if (info->si_signo == SIGSEGV && info->si_code > 0 && (uint64_t)info->si_addr == counter)
            step_out_of_bad_call(context);
        _Unwind_Backtrace(note_frame, NULL);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    store(&report.unwinding, 0);
    PROGRAM_COUNTER(context) = (__typeof__(PROGRAM_COUNTER(context)))counter;
    STACK_POINTER(context) = (__typeof__(STACK_POINTER(context)))pointer;
}

static void note_mapping(uintptr_t start, uintptr_t end, const char *line, void *unused) {
    (void)unused;
    size_t length = strlen(line);
    for (size_t i = 0; i < report.count && report.maps_bytes + length < sizeof report.maps; i++) {
        if (report.frames[i] - start < end - start) {
            memcpy(report.maps + report.maps_bytes, line, length);
            report.maps_bytes += length;
            report.maps[report.maps_bytes++] = '\n';
            break;
        }
    }
}

static bool stack_suffices(void) {
    stack_t stack;
    return sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_ONSTACK) ||
           (char *)__builtin_frame_address(0) - (char *)stack.ss_sp > STACK_NEEDED;
}

static void record_details(struct statement s, const siginfo_t *info, ucontext_t *context, int last_error) {
    unwind(info, context);
    report.maps_bytes = 0;
    hl_each_mapping(note_mapping, NULL);
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    const hpclog_field fields[] = {
        hpclog_int(J_SIGNAL_KEY, info->si_signo),
        hpclog_int(J_CODE_KEY, info->si_code),
        hpclog_ptr(J_ADDRESS_KEY, info->si_addr),
        hpclog_str(J_THREAD_NAME_KEY, name),
        hpclog_int(J_ERRNO_KEY, info->si_errno),
        hpclog_int(J_LAST_ERROR_KEY, last_error),
        hpclog_int(J_SENDER_KEY, info->si_pid),
        hpclog_int(J_USER_KEY, info->si_uid),
        hpclog_uint(J_STACK_KEY, (uint64_t)STACK_POINTER(context)),
        hpclog_bool(J_IN_HANDLER_KEY, hl_is_in_handler((uintptr_t)STACK_POINTER(context), &context->uc_sigmask)),
        hpclog_strn(J_FRAMES_KEY, (const char *)report.frames, report.count * sizeof *report.frames),
        hpclog_strn(J_MAPS_KEY, report.maps, report.maps_bytes),
    };
    s.fields = fields;
    s.field_count = count_of(fields);
    if (!hl_record(NULL, &s) && s.kind == J_RECORD_FAULT_FATAL) {
        s.field_count = 4; /* the others need a drain */
        hl_print(&s);
    }
}

void hl_report_leaving(const char *call, uintptr_t return_address) {
    int saved_errno = errno;
    struct interruptions held;
    if (!stack_suffices() || load(&report.dying) == getpid())
        return;
    hl_hold_interruptions(&held);
    hl_lock(&report.lock);
    store(&report.has_left, true);
    struct trail trail = {report.frames, MAX_FRAMES, MAX_FRAMES, 0, 0};
    hl_follow_trail(&trail, return_address);
    report.count = trail.count, report.maps_bytes = 0;
    hl_each_mapping(note_mapping, NULL);
    const hpclog_field fields[] = {
        hpclog_str(J_CALL_KEY, call),
        hpclog_int(J_LAST_ERROR_KEY, saved_errno),
        hpclog_uint(J_STACK_KEY, (uintptr_t)__builtin_frame_address(0)),
        hpclog_strn(J_FRAMES_KEY, (const char *)report.frames, report.count * sizeof *report.frames),
        hpclog_strn(J_MAPS_KEY, report.maps, report.maps_bytes),
    };
    hl_record(NULL, &(struct statement){.channel = J_CRASH_CHANNEL, .file = J_OWN_FILE, .text = "", .literal = true, .kind = J_RECORD_LEAVING,
                                        .level = J_LEVEL_INFO, .fields = fields, .field_count = count_of(fields)});
    hl_unlock(&report.lock);
    hl_allow_interruptions(&held);
    errno = saved_errno;
}

/* A script's helpers fail all the time, and get no journal for that. */
void hpclog_private_failing(uintptr_t return_address) {
    int saved_errno = errno;
    if (stack_suffices() && hl_has_journal())
        hl_report_leaving(J_EXIT, return_address);
    errno = saved_errno;
}

static void clear_if_in_mpi(uintptr_t start, uintptr_t end, const char *line, void *address) {
    if (*(uintptr_t *)address - start < end - start && strstr(line, "/libmpi"))
        *(uintptr_t *)address = 0;
}

/* Open MPI gives up with _exit. Anybody else's may be in a signal handler or a child of vfork, and is not held up. */
void hpclog_private_failing_at_once(uintptr_t return_address) {
    uintptr_t elsewhere = return_address;
    if (stack_suffices() && !load(&report.has_left))
        hl_each_mapping(clear_if_in_mpi, &elsewhere);
    if (!elsewhere)
        hpclog_private_failing(return_address);
}

/* A whole job's end by SIGTERM must not make each shell in it start a journal. */
void hpclog_private_reaped(pid_t child, int wait_status, int64_t peak_bytes) {
    static hpclog_site site;
    char text[1];
    int saved_errno = errno;
    const hpclog_field fields[] = {hpclog_int(J_CHILD_KEY, child), hpclog_int(J_STATUS_KEY, wait_status), hpclog_int(J_PEAK_BYTES_KEY, peak_bytes)};
    if (hl_setting(J_HANG_VAR, text, sizeof text) && (wait_status != SIGTERM || hl_has_journal()))
        hl_record(&site, &(struct statement){.channel = J_CRASH_CHANNEL, .file = J_OWN_FILE, .text = "child failed", .literal = true, .level = J_LEVEL_INFO,
                                             .kind = J_RECORD_REAPED, .fields = fields, .field_count = count_of(fields)});
    errno = saved_errno;
}

/* A report needs a few descriptors. A process that dies for lack of them has no more use for its last ones. */
static void spare_descriptors(void) {
    enum { NEEDED = 4 };
    struct rlimit limit;
    const int probe = hl_open(AT_FDCWD, "/", O_PATH);
    if (probe >= 0)
        close(probe);
    else if (errno == EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        for (int fd = (int)limit.rlim_cur - 1; fd > STDERR_FILENO && fd >= (int)limit.rlim_cur - NEEDED; fd--)
            close(fd);
}

/* Without info, the record says how the thread's last fault turned out. */
void hl_report_fault(int kind, const siginfo_t *info, void *context) {
    const int last_error = errno;
    /* Only a fatal signal gets the level at which the thread waits for
     * the drain. The other kinds pass the rules whatever their level. */
    struct statement s = {.channel = J_CRASH_CHANNEL, .file = J_OWN_FILE, .text = "fatal signal", .literal = true, .kind = (uint8_t)kind,
                          .level = kind == J_RECORD_FAULT_FATAL ? J_LEVEL_FATAL : J_LEVEL_WARN};
    if (!stack_suffices())
        return;
    if (kind == J_RECORD_FAULT_FATAL && info)
        spare_descriptors();
    if (!info) {
        hl_record(NULL, &s);
        return;
    }
    struct interruptions held;
    hl_hold_interruptions(&held);
    hl_lock(&report.lock);
    /* Only the first fatal signal is reported. A second thread has waited for the lock until that report was written. */
    if (report.dying != getpid())
        record_details(s, info, context, last_error);
    if (kind == J_RECORD_FAULT_FATAL)
        report.dying = getpid();
    hl_unlock(&report.lock);
    hl_allow_interruptions(&held);
}
