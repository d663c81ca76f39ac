/* Error handlers. A handler may end the process or jump away, and then the wrapper never learns of
 * the error. So our handlers run first: they log the error, and then do what MPI would have done. */
#include "mpi_layer.h"

/* A handler as MPI calls it. Open MPI passes the failed function's name; in Fortran only two arguments are set. */
typedef void handler_function(void *handle, int *code, const char *name, void *end);

/* Our replacements for MPI_ERRORS_ARE_FATAL: one for communicators, one for windows. */
static MPI_Errhandler stand_ins[2];

static const char *name_if_passed(const char *name) {
#ifdef OPEN_MPI
    return name;
#else
    return (void)name, NULL;
#endif
}

static void log_in_handler(const char *name, int code, bool fatal) {
    struct call *c = hl_thread.call;
    if (c && hl_mpi_call_was_left(NULL, (uintptr_t)__builtin_dwarf_cfa()))
        c = NULL;
    hl_thread.in_handler = true;
    if (!c || !c->failed || fatal)
        hl_mpi_log_error(c, name, code, fatal);
    hl_thread.in_handler = false;
}

static void stand_in(enum kind kind, void *handle, int *code, const char *name) {
    if (hl_thread.asking || hl_thread.doomed_by)
        return;
    log_in_handler(name_if_passed(name), *code, true);
    hpclog_flush();
    hl_mpi_be_fatal(kind, handle, *code, name);
}

static void on_communicator(void *comm, int *code, const char *name) { stand_in(COMMUNICATOR, comm, code, name); }
static void on_window(void *window, int *code, const char *name) { stand_in(WINDOW, window, code, name); }

/* The program's own handlers. MPI passes nothing that tells them apart,
 * so each gets a separate function of ours in front: see fronts. */
static handler_function *own_handlers[32];

static void call_own(size_t index, void *handle, int *code, const char *name, void *end) {
    if (hl_thread.asking)
        return;
    log_in_handler(NULL, *code, false);
    struct call *c = exchange(&hl_thread.call, NULL); /* MPI calls in the handler are logged as the program's */
    const struct function *in_fortran = exchange(&hl_thread.in_fortran, NULL);
    bool in_local = exchange(&hl_thread.in_local, false);
    ((void (*)(void *, int *, ...))(void *)own_handlers[index])(handle, code, name, end);
    hl_thread.call = c, hl_thread.in_fortran = in_fortran, hl_thread.in_local = in_local;
}

#define EIGHT(each, high) each(high, 0) each(high, 1) each(high, 2) each(high, 3) each(high, 4) each(high, 5) each(high, 6) each(high, 7)
#define ALL(each) EIGHT(each, 0) EIGHT(each, 1) EIGHT(each, 2) EIGHT(each, 3)
#define FRONT(high, low) \
    static void front_##high##low(void *handle, int *code, const char *name, void *end) { call_own(8 * high + low, handle, code, name, end); }
#define LISTED(high, low) front_##high##low,
ALL(FRONT)
static handler_function *const fronts[count_of(own_handlers)] = {ALL(LISTED)};

static handler_function *front_for(handler_function *own) {
    for (size_t i = 0; own && i < count_of(fronts) && own != fronts[i]; i++)
        if (replace(&own_handlers[i], NULL, own) || load(&own_handlers[i]) == own)
            return fronts[i];
    return own;
}

static MPI_Errhandler handler_of(enum kind kind, word handle) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    kind == WINDOW ? PMPI(Win_get_errhandler)((MPI_Win)handle, &handler) : PMPI(Comm_get_errhandler)((MPI_Comm)handle, &handler);
    return handler;
}

static void set_handler(enum kind kind, word handle, MPI_Errhandler handler) {
    kind == WINDOW ? PMPI(Win_set_errhandler)((MPI_Win)handle, handler) : PMPI(Comm_set_errhandler)((MPI_Comm)handle, handler);
}

static bool replace_fatal(enum kind kind, word handle) {
    MPI_Errhandler now = handler_of(kind, handle);
    bool fatal = now == MPI_ERRORS_ARE_FATAL;
    if (fatal)
        set_handler(kind, handle, stand_ins[kind]);
    PMPI(Errhandler_free)(&now);
    return fatal;
}

/* In MPICH, an object on which no handler was set "follows" MPI_COMM_WORLD: it uses that handler, or from MPI
 * 4.1 on MPI_COMM_SELF's if one is set. So only MPI_COMM_WORLD needs our handler. New communicators inherit
 * ours and so stop following; lead makes up for that by passing the program's later changes on to them. */
static bool objects_follow, self_may_lead;
bool hl_mpi_self_leads, hl_mpi_hears_all;

/* Replaces the fatal handler by ours, on an object that has not inherited a handler. */
void hl_mpi_watch_errors(enum kind kind, word handle) {
    if (stand_ins[kind] && !objects_follow)
        replace_fatal(kind, handle);
}

void hl_mpi_begin_handlers(void) {
    int version, subversion;
    PMPI(Get_version)(&version, &subversion);
    objects_follow = hl_mpi_is_mpich();
    self_may_lead = 100 * version + subversion >= 401;
    PMPI(Comm_create_errhandler)((void *)on_communicator, &stand_ins[COMMUNICATOR]);
    PMPI(Win_create_errhandler)((void *)on_window, &stand_ins[WINDOW]);
    hl_mpi_hears_all = replace_fatal(COMMUNICATOR, (word)MPI_COMM_WORLD);
    hl_world.follows = hl_mpi_hears_all && objects_follow;
    hl_mpi_watch_errors(COMMUNICATOR, (word)MPI_COMM_SELF);
}

static void follow(struct group *g, word handler) {
    if (g->follows)
        set_handler(COMMUNICATOR, g->handle, (MPI_Errhandler)handler);
}

static void lead(struct group *g, MPI_Errhandler handler) {
    g->follows = false;
    hl_mpi_self_leads = hl_mpi_self_leads || (self_may_lead && g->handle == (word)MPI_COMM_SELF);
    hl_thread.asking = true; /* another thread may be freeing one of the communicators */
    if (g->handle == (word)(hl_mpi_self_leads ? MPI_COMM_SELF : MPI_COMM_WORLD))
        hl_mpi_each_group(follow, (word)handler);
#if MPI_VERSION >= 4
    if (handler == MPI_ERRORS_ABORT && (g == &hl_world || g->handle == (word)MPI_COMM_SELF))
        store(&hl_mpi_hears_all, false);
#endif
    hl_thread.asking = false;
}

/* Returns the fatal handler in place of got. The program will free
 * the result, so it is fetched from MPI, which counts the reference. */
static MPI_Errhandler swap_for_fatal(enum kind kind, word handle, MPI_Errhandler got) {
    set_handler(kind, handle, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler fatal = handler_of(kind, handle);
    set_handler(kind, handle, got);
    PMPI(Errhandler_free)(&got);
    return fatal;
}

/* Hides our stand-in: the program sets and gets MPI_ERRORS_ARE_FATAL as it would without the layer. */
static int set_or_get(struct call *c, void *real) {
    const enum kind kind = c->f->kind;
    word *argument = &c->arguments[c->f->handler], object = c->arguments[c->f->object];
    word handle = c->fortran ? hl_mpi_handle_at(c, kind, object) : (word)(MPI_Comm)object;
    struct group *g = kind != COMMUNICATOR ? NULL : handle == hl_world.handle ? &hl_world : hl_mpi_find_group(kind, handle);
    if (c->f->special == SET_HANDLER) {
        MPI_Errhandler handler = c->fortran ? FROM_FORTRAN(Errhandler, *(int *)*argument) : (MPI_Errhandler)*argument;
        int number = TO_FORTRAN(Errhandler, stand_ins[kind]);
        if (handler == MPI_ERRORS_ARE_FATAL)
            handler = stand_ins[kind], *argument = c->fortran ? (word)&number : (word)handler;
        int result = hl_mpi_pass_on(c->f, real, c->arguments, c->fortran);
        if (result == MPI_SUCCESS && g && objects_follow)
            lead(g, handler);
        return result;
    }
    int result = hl_mpi_pass_on(c->f, real, c->arguments, c->fortran);
    if (result != MPI_SUCCESS || !*argument || hl_thread.doomed_by)
        return result;
    MPI_Errhandler got = c->fortran ? FROM_FORTRAN(Errhandler, *(int *)*argument) : *(MPI_Errhandler *)*argument;
    if (got != stand_ins[kind] && !(g && g->follows && got != MPI_ERRORS_ARE_FATAL))
        return result;
    got = swap_for_fatal(kind, handle, got);
    if (c->fortran)
        *(int *)*argument = TO_FORTRAN(Errhandler, got);
    else
        *(MPI_Errhandler *)*argument = got;
    return result;
}

int hl_mpi_handler_call(const struct function *f, void *real, word *arguments, bool fortran) {
    if (f->special == NEW_HANDLER)
        arguments[f->handler] = (word)front_for((handler_function *)arguments[f->handler]);
    struct call c = {.f = f, .arguments = arguments, .fortran = fortran};
    bool before = hl_mpi_enter_local();
    return hl_mpi_leave_local(before, f->special != NEW_HANDLER && stand_ins[f->kind] ? set_or_get(&c, real) : hl_mpi_pass_on(f, real, arguments, fortran));
}
