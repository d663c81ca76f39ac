/* Which signals get a crash report, and what runs after it. */
#include "stacks.h"

#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SIGNALS = 32, LAYERS = 4 };

/* Each time that hpclog takes a signal back from another handler, it uses a new
 * function with its own earlier action. The other handler may call or restore
 * the one before, and would otherwise be called again without end. */
static struct sigaction earlier[LAYERS][SIGNALS];
static uint32_t earlier_lock, layers_used[SIGNALS], catching;

/* The process whose handlers the table above describes. A vfork child shares the
 * table, but has handlers of its own. */
static pid_t owner;

/* Under hpclog run, sigaction is wrapped, and this is the one behind it. */
static sigaction_function *set_action = sigaction;
static uint32_t wrapped;

/* Only so many faults are recorded, since a program that recovers from them may have millions. */
static uint32_t suspicions_left = 64;

/* The last thread that went into a handler of the program's, and has not come back. */
static struct {
    pid_t thread;
    int signal;
    uintptr_t frame;
    bool on_signal_stack;
} suspect;

static bool on_signal_stack(void) {
    stack_t stack;
    return sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_ONSTACK);
}

/* A handler that has jumped away has left its stack and, as a rule, its signal mask. */
bool hl_is_in_handler(uintptr_t stack_pointer, const sigset_t *mask) {
    return load(&suspect.thread) == hl_thread_id() && suspect.frame - stack_pointer < SIGNAL_STACK_BYTES &&
           (suspect.on_signal_stack || sigismember(mask, suspect.signal));
}

bool hl_catches_signals(void) { return load(&catching); }

static bool is_function(const struct sigaction *action) { return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN; }

/* Whether the signal comes again when the handler returns. */
static bool repeats(const siginfo_t *info) {
    int signal = info->si_signo;
    return (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL) && info->si_code > 0 &&
           !(signal == SIGBUS && info->si_code == BUS_MCEERR_AO);
}

/* Lets the default action end the process, with the status and core that it would have had. */
static void die(siginfo_t *info, void *context) {
    hl_report_fault(J_RECORD_FAULT_FATAL, info, context);
    load(&set_action)(info->si_signo, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (!repeats(info))
        syscall(SYS_tgkill, getpid(), hl_thread_id(), info->si_signo);
}

/* Reads the action for a signal that has come. Another thread may be setting it. */
static struct sigaction take_earlier(int layer, int signal, bool serving) {
    struct interruptions held;
    bool own = getpid() == load(&owner);
    hl_hold_interruptions(&held);
    if (own)
        hl_lock(&earlier_lock);
    const struct sigaction action = earlier[layer][signal], by_default = {.sa_handler = SIG_DFL};
    bool resets = serving && is_function(&action) && (action.sa_flags & SA_RESETHAND);
    if (resets && own)
        earlier[layer][signal] = by_default;
    else if (resets)
        load(&set_action)(signal, &by_default, NULL);
    if (own)
        hl_unlock(&earlier_lock);
    hl_allow_interruptions(&held);
    return action;
}

static void call_earlier(const struct sigaction *action, siginfo_t *info, void *context) {
    int signal = info->si_signo;
    sigset_t mask, before;
    sigorset(&mask, &((ucontext_t *)context)->uc_sigmask, &action->sa_mask);
    if (!(action->sa_flags & SA_NODEFER))
        sigaddset(&mask, signal);
    pthread_sigmask(SIG_SETMASK, &mask, &before);
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(signal, info, context);
    else
        action->sa_handler(signal);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool is_pending(int signal) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, signal);
}

static void handle(int layer, int signal, siginfo_t *info, void *context) {
    hl_escape_if_unwinding(info);
    int saved_errno = errno;
    const struct sigaction action = take_earlier(layer, signal, true);
    if (!is_function(&action)) {
        if (action.sa_handler == SIG_DFL || repeats(info))
            die(info, context);
        errno = saved_errno;
        return;
    }

    /* The earlier handler may recover, or end the process in a way that we do not see. */
    bool suspected = load(&suspicions_left) && (int32_t)add(&suspicions_left, (uint32_t)-1) >= 0;
    if (suspected) {
        hl_report_fault(J_RECORD_FAULT, info, context);
        suspect.signal = signal, suspect.frame = (uintptr_t)__builtin_frame_address(0), suspect.on_signal_stack = on_signal_stack();
        store(&suspect.thread, hl_thread_id());
    } else if (load(&suspect.thread) && exchange(&suspect.thread, 0)) {
        hl_report_fault(J_RECORD_FAULT_RECOVERED, NULL, NULL); /* or the last recorded fault would stay a suspect */
    }
    errno = saved_errno;
    call_earlier(&action, info, context);
    saved_errno = errno;
    struct sigaction now;
    load(&set_action)(signal, NULL, &now);
    bool now_default = now.sa_handler == SIG_DFL || take_earlier(layer, signal, false).sa_handler == SIG_DFL;
    if (now_default && is_pending(signal))
        die(info, context); /* it has raised the signal again, as Open MPI's does */
    else if (now.sa_handler == SIG_DFL && repeats(info))
        hl_report_fault(J_RECORD_FAULT_FATAL, info, context);
    else if (suspected)
        hl_report_fault(J_RECORD_FAULT_RECOVERED, NULL, NULL);
    if (suspected)
        store(&suspect.thread, 0);
    errno = saved_errno;
}

/* A handler that calls exit has not recovered. */
void hpclog_private_exiting(void) {
    sigset_t mask;
    if (load(&suspect.thread) && pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && hl_is_in_handler((uintptr_t)__builtin_frame_address(0), &mask))
        hl_report_fault(J_RECORD_FAULT_FATAL, NULL, NULL);
}

int hpclog_private_catches(int signal) { return signal > 0 && signal < SIGNALS && load(&layers_used[signal]); }

#define LAYER(n) \
    static void handle_##n(int signal, siginfo_t *info, void *context) { handle(n, signal, info, context); }
LAYER(0) LAYER(1) LAYER(2) LAYER(3)
static void (*const handlers[LAYERS])(int, siginfo_t *, void *) = {handle_0, handle_1, handle_2, handle_3};

static bool is_ours(const struct sigaction *action) {
    for (int layer = 0; layer < LAYERS; layer++)
        if (action->sa_sigaction == handlers[layer])
            return true;
    return false;
}

/* Only under earlier_lock. */
static int install(int signal, uint32_t layer, const struct sigaction *behind) {
    earlier[layer][signal] = *behind;
    if (behind->sa_handler == SIG_IGN && signal != SIGSEGV && signal != SIGBUS && signal != SIGFPE && signal != SIGILL)
        return load(&set_action)(signal, behind, NULL); /* it stays ignored, so that children inherit that */
    struct sigaction ours = {.sa_sigaction = handlers[layer], .sa_flags = SA_SIGINFO | (behind->sa_flags & (SA_RESTART | SA_ONSTACK))};
    if (!is_function(behind) || signal == SIGSEGV) /* otherwise the program's handler keeps the stack that it chose */
        ours.sa_flags |= SA_ONSTACK;
    sigfillset(&ours.sa_mask);
    return load(&set_action)(signal, &ours, NULL);
}

static void catch_signal(int signal) {
    struct sigaction now;
    sigaction(signal, NULL, &now); /* if libhpclog-preload wraps sigaction, this call sets wrapped */
    load(&set_action)(signal, NULL, &now);
    if (is_ours(&now) || layers_used[signal] == LAYERS)
        return;
    uint32_t layer = load(&wrapped) ? 0 : layers_used[signal];
    hl_lock(&earlier_lock);
    install(signal, layer, &now);
    hl_unlock(&earlier_lock);
    store(&layers_used[signal], layer + 1);
}

static int swap_action(int signal, const struct sigaction *action, struct sigaction *old, bool in_front) {
    int result = load(&set_action)(signal, NULL, old);
    if (is_ours(old))
        *old = earlier[0][signal];
    if (result != 0 || !action || is_ours(action))
        return result;
    return in_front ? install(signal, 0, action) : load(&set_action)(signal, action, NULL);
}

/* Keeps our handler in front of the program's. The program sees only its own handlers. */
int hpclog_private_sigaction(sigaction_function *real, int signal, const struct sigaction *action, struct sigaction *old) {
    store(&set_action, real);
    store(&wrapped, 1);
    if (!hpclog_private_catches(signal))
        return real(signal, action, old);
    /* A bad pointer must fault while signals can still be handled. */
    struct sigaction wanted = action ? *action : (struct sigaction){0}, before = {0};
    int result;
    if (getpid() == load(&owner)) {
        struct interruptions held;
        hl_hold_interruptions(&held);
        hl_lock(&earlier_lock);
        result = swap_action(signal, action ? &wanted : NULL, &before, true);
        hl_unlock(&earlier_lock);
        hl_allow_interruptions(&held);
    } else {
        result = swap_action(signal, action ? &wanted : NULL, &before, false);
    }
    if (old)
        *old = before;
    return result;
}

void hl_own_signals(void) { store(&owner, getpid()); }

static bool is_named(const char *item, size_t length, const char *name) {
    return length == strlen(name) && strncasecmp(item, name, length) == 0;
}

/* Returns the signals of one item as bits, or 0. sys.ParseSignals does the same in Go. */
static uint32_t parse_item(const char *item, size_t length) {
    static const char names[SIGNALS][8] = {J_REPORTABLE_SIGNALS};
    if (is_named(item, length, "default"))
        return J_DEFAULT_SIGNALS;
    unsigned long number = strspn(item, "0123456789") == length ? strtoul(item, NULL, 10) : 0;
    size_t prefix = length > 3 && strncasecmp(item, "SIG", 3) == 0 ? 3 : 0;
    for (unsigned long signal = 1; signal < SIGNALS; signal++)
        if (names[signal][0] && (signal == number || is_named(item + prefix, length - prefix, names[signal])))
            return 1u << signal;
    return 0;
}

/* Changes wanted as the list says. Without an origin, a bad item gets no message. */
static int parse_list(const char *origin, const char *list, uint32_t *wanted) {
    const char *separators = ",;\"' \t\r\n\v\f";
    int result = 0;
    for (size_t length; (length = strcspn(list += strspn(list, separators), separators)); list += length) {
        uint32_t signals = parse_item(list, length);
        *wanted |= signals;
        if (is_named(list, length, "none")) {
            *wanted = 0;
        } else if (!signals && origin) {
            hl_say("%s: \"%.*s\" is not a signal that ends a process and can be caught "
                   "(write, for example, SEGV,FPE or 8,11 or default or none)", origin, (int)least(length, 64), list);
            result = -EINVAL;
        }
    }
    return result;
}

/* The items of later apply after those of list. */
static int catch_list(const char *origin, const char *list, const char *later) {
    uint32_t wanted = 0;
    int result = parse_list(origin, list, &wanted);
    parse_list(NULL, later ? later : "", &wanted);
    if (!wanted)
        return result;
    struct interruptions held;
    hl_hold_interruptions(&held);
    hl_lock(&hl_setup_lock);
    hl_give_signal_stack(&(char *){NULL}, SIGNAL_STACK_BYTES);
    hl_own_signals();
    store(&catching, 1);
    for (int signal = 1; signal < SIGNALS; signal++)
        if (wanted >> signal & 1)
            catch_signal(signal);
    hl_unlock(&hl_setup_lock);
    hl_allow_interruptions(&held);
    return result;
}

int hpclog_catch_signals(const char *signals) {
    int saved_errno = errno;
    char text[1];
    bool from_environment = !signals && hl_setting(J_SIGNALS_VAR, text, sizeof text);
    int result = from_environment ? catch_list(J_SIGNALS_VAR, getenv(J_SIGNALS_VAR), NULL)
                                  : catch_list("hpclog_catch_signals", signals ? signals : "default", NULL);
    errno = saved_errno;
    return result;
}

void hl_catch_from_environment(void) {
    const char *list = secure_getenv(J_SIGNALS_VAR);
    if (list)
        catch_list(J_SIGNALS_VAR, list, NULL);
}

int hl_catch_configured(const char *list) { return catch_list("hpclog_configure: signals", list, secure_getenv(J_SIGNALS_VAR)); }

/* Before a dlclose takes the handlers' code away. */
void hl_release_signals(void) {
    for (int signal = 1; signal < SIGNALS; signal++) {
        struct sigaction now;
        for (int layer = LAYERS - 1; layer >= 0 && load(&layers_used[signal]); layer--)
            if (load(&set_action)(signal, NULL, &now) == 0 && now.sa_sigaction == handlers[layer])
                load(&set_action)(signal, &earlier[layer][signal], NULL);
    }
}
