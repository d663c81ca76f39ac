/* MPI's start and end. A program may use MPI_Init, sessions, or both. */
#include "mpi_layer.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <sys/prctl.h>

uint32_t hl_mpi_users;

static bool initialized; /* by MPI_Init */
/* Session handles are kept as words, since the mpi.h of this build may be too old to have MPI_Session. */
static word sessions[16];

static word session_of(const struct call *c) {
    word pointer = c->arguments[c->f->session];
#ifdef OPEN_MPI
    if (pointer && c->fortran)
        return ((word(*)(int))FIND("PMPI_Session_f2c", REQUIRED))(*(int *)pointer);
#endif
    return pointer ? (word)*(MPI_Comm *)pointer : 0; /* a session handle has the size of an MPI_Comm */
}

MPI_Group hl_mpi_world_group(void) {
    MPI_Group group = MPI_GROUP_NULL;
    if (load(&initialized))
        PMPI(Comm_group)(MPI_COMM_WORLD, &group);
    for (size_t i = 0; i < count_of(sessions) && group == MPI_GROUP_NULL; i++)
        if (load(&sessions[i]))
            ((int (*)(word, const char *, MPI_Group *))FIND("PMPI_Group_from_session_pset", REQUIRED))(sessions[i], "mpi://WORLD", &group);
    return group;
}

static void tell_library(void) {
    char version[8192] = ""; /* MPICH's limit, which is the highest */
    int length;
    Dl_info library = {0};
    PMPI(Get_library_version)(version, &length);
    for (char *tab; (tab = strchr(version, '\t'));)
        *tab = ' ';
    dladdr((void *)PMPI(Get_library_version), &library);
    const hpclog_field path = hpclog_str(J_PATH_KEY, library.dli_fname ?: ""), first_line = hpclog_strn(NULL, version, strcspn(version, "\n"));
    hl_record(NULL, &(struct statement){.channel = J_OWN_CHANNEL, .file = J_OWN_FILE, .kind = J_RECORD_LIBRARY, .level = J_LEVEL_INFO, .text = "%s",
                                        .arguments = &first_line, .argument_count = 1, .fields = &path, .field_count = 1});
}

static void learn_world(void) {
    MPI_Group group = hl_mpi_world_group();
    if (group == MPI_GROUP_NULL)
        return;
    PMPI(Group_rank)(group, &hl_world.rank);
    PMPI(Group_size)(group, &hl_world.size);
    PMPI(Group_free)(&group);
    hl_world.handle = (word)MPI_COMM_WORLD, hl_world.peer_count = hl_world.size;
    hl_mpi_add_self();
    if (hl_world.size > 1)
        hpclog_set_rank(hl_world.rank, hl_world.size);
}

/* Yama lets only ancestors read a process's stacks, and whom the process names. This must come
 * before MPI starts: a process can name only one, and MPI may name everybody, to copy messages. */
void hl_mpi_admit_agent(void) {
    int saved_errno = errno;
    const struct journal *j = hl_current();
    if (!hl_world.size && j && j->control && load(&j->control->agent))
        prctl(PR_SET_PTRACER, load(&j->control->agent));
    errno = saved_errno;
}

void hl_mpi_user_began(const struct call *c) {
    int saved_errno = errno;
    if (c->f->session) {
        for (size_t i = 0; i < count_of(sessions) && !replace(&sessions[i], 0, session_of(c)); i++)
            continue;
    } else {
        store(&initialized, true);
        hl_mpi_begin_handlers();
    }
    hl_mpi_learn_common_types();
    int level = MPI_THREAD_MULTIPLE; /* the default for a session */
    if (!c->f->session)
        PMPI(Query_thread)(&level);
    if (level == MPI_THREAD_MULTIPLE && hl_mpi_is_mpich())
        store(&hl_mpi_locks, true);
    if (!hl_world.size)
        learn_world();
#ifdef OPEN_MPI
    /* Open MPI's signal handler calls backtrace, whose first call needs malloc
     * and would hang after a crash in malloc. So make the first call now. */
    backtrace(&(void *){NULL}, 1);
#endif
    if (c->traced && hl_world.rank == 0)
        tell_library();
    if (c->traced)
        store(&c->calls->finalized, 0);
    add(&hl_mpi_users, 1);
    errno = saved_errno;
}

/* Runs before the finalizing call, which overwrites the session's handle. */
void hl_mpi_user_ends(const struct call *c) {
    if (!c->f->session)
        store(&initialized, false);
    for (size_t i = 0; i < count_of(sessions) && c->f->session && !replace(&sessions[i], session_of(c), 0); i++)
        continue;
}
