/* MPI programs on which a verdict could easily blame the wrong rank, or miss the right one. */
#include "scenario.h"

#include <hpclog.h>
#include <mpi.h>
#include <sys/stat.h>

#define WORLD MPI_COMM_WORLD
static int rank, mine = 1, all;

static void begin(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Barrier(WORLD);
}

static void end(void) {
    MPI_Barrier(WORLD);
    MPI_Finalize();
}

/* The ranks keep in step until the file stop is there. The file ready says that they have begun to. */
static void keep_step(void) {
    for (int step = 0; mine; step++) {
        usleep(20000);
        mine = access("stop", F_OK) != 0;
        MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_MIN, WORLD);
        mine = all;
        if (step == 5 && rank == 0)
            close(creat("ready", 0666));
    }
}

SCENARIO(steady) {
    begin();
    keep_step();
    end();
}

static void on_term(int signal) { _exit(signal == SIGTERM ? all : 99); }

/* Each rank answers a SIGTERM with the status n. */
SCENARIO(handles_term) {
    begin();
    all = n;
    signal(SIGTERM, on_term);
    MPI_Barrier(WORLD);
    close(creat("ready", 0666));
    for (;;)
        pause();
}

SCENARIO(ignores_term) {
    signal(SIGTERM, SIG_IGN);
    scenario_steady(0);
}

/* Rank 1 is stopped inside its receive, for which rank 0 has posted the send. Its pid is in the file stopped. */
SCENARIO(suspends) {
    MPI_Request request;
    begin();
    if (rank == 0) {
        while (access("stopped", F_OK) != 0)
            usleep(10000);
        MPI_Isend(&mine, 1, MPI_INT, 1, 0, WORLD, &request);
        MPI_Recv(&all, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        REQUIRE(system("(sleep 0.5; kill -STOP $PPID; echo $PPID >pid; mv pid stopped) &") == 0);
        MPI_Recv(&all, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&mine, 1, MPI_INT, 0, 0, WORLD);
    }
    end();
}

static void carry_on(MPI_Comm *comm, int *code, ...) { (void)comm, (void)code; }

SCENARIO(handles_error) {
    MPI_Errhandler handler;
    begin();
    MPI_Comm_create_errhandler(carry_on, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    for (int step = 0; step < 500; step++)
        MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Send(&mine, -1, MPI_INT, 0, 0, WORLD);
    end();
}

/* Rank 2 has a child that gives itself rank n, and then crashes. */
SCENARIO(child_sets_rank) {
    begin();
    pid_t child = rank == 2 ? fork() : 1;
    if (child == 0) {
        hpclog_set_rank(n, 4);
        HPCLOG_WARN("test", "the child");
        _exit(0);
    }
    if (rank == 2) {
        waitpid(child, NULL, 0);
        *(volatile int *)(intptr_t)(rank - 2) = 1; /* the parent's fault */
    }
    end();
}

/* Rank 1 logs a fatal record and goes on. With n, rank 2 crashes later. */
SCENARIO(outlives_fatal) {
    begin();
    if (rank == 1)
        hpclog_write("test", HPCLOG_LEVEL_FATAL, __FILE__, __LINE__, "beyond repair");
    MPI_Barrier(WORLD);
    if (rank == 2 && n)
        *(volatile int *)(intptr_t)(rank - 2) = 2; /* the later fault */
    end();
}

SCENARIO(crashes_after_fatal) {
    begin();
    if (rank == 2) {
        hpclog_write("test", HPCLOG_LEVEL_FATAL, __FILE__, __LINE__, "beyond repair");
        *(volatile int *)(intptr_t)(rank - 2) = 3; /* the real end */
    }
    end();
}

/* Each rank looks for a message between two pieces of work, and none ever comes. */
SCENARIO(polls_between_work) {
    begin();
    for (int step = 0; access("stop", F_OK) != 0; step++) {
        usleep(50000);
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &all, MPI_STATUS_IGNORE);
        if (step == 30)
            close(creat("ready", 0666));
    }
    end();
}

SCENARIO(fails_after_finalize) {
    begin();
    end();
    exit(rank == 2 ? 3 : 0);
}

/* MPI refuses rank 1's first try. */
SCENARIO(retries_collective) {
    begin();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    REQUIRE(rank != 1 || MPI_Bcast(&mine, 1, MPI_INT, 99, WORLD) != MPI_SUCCESS);
    MPI_Bcast(&mine, 1, MPI_INT, 0, WORLD);
    end();
}

/* Rank 1 takes rank 0's message, and rank 2 sends none. */
SCENARIO(half_answered) {
    begin();
    if (rank == 0)
        MPI_Sendrecv(&mine, 1, MPI_INT, 1, 0, &all, 1, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE); /* the exchange */
    if (rank == 1)
        MPI_Recv(&all, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    pause();
}

/* Of the ranks that are to report to rank 0, rank 2 does not. */
SCENARIO(one_does_not_report) {
    begin();
    for (int i = 0; i < 3 && rank == 0; i++)
        MPI_Recv(&all, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank % 2)
        MPI_Send(&mine, 1, MPI_INT, 0, 0, WORLD);
    MPI_Finalize();
}

/* Rank 2 keeps the lock on rank 0's window, which rank 1 wants. */
SCENARIO(keeps_lock) {
    MPI_Win window;
    begin();
    MPI_Win_create(&mine, sizeof mine, 1, MPI_INFO_NULL, WORLD, &window);
    for (int turn = 2; turn > 0; turn--) {
        if (rank == turn) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
            MPI_Get(&all, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
            MPI_Win_flush(0, window);
        }
        MPI_Barrier(WORLD);
    }
}

/* The ranks outlive a SIGTERM. Once the file stop is there, rank 2 gives up. */
SCENARIO(aborts_long_after_term) {
    signal(SIGTERM, SIG_IGN);
    begin();
    keep_step();
    if (rank == 2)
        MPI_Abort(WORLD, 4);
    end();
}

SCENARIO(all_open_a_fifo) {
    begin();
    mkfifo("input.fifo", 0600);
    REQUIRE(open("input.fifo", O_RDONLY) >= 0); /* the fifo */
}

/* With n, only rank 2 does. It sleeps in turns, so that the test has a core left. */
SCENARIO(spins_until_stop) {
    begin();
    for (volatile long turn = 1; (!n || rank == 2) && (turn % 3000000 || (usleep(1000), access("stop", F_OK) != 0)); turn++) { } /* the spin */
    end();
}

SCENARIO(agrees_for_ever) {
    begin();
    for (all = 0; !all; usleep(3000)) {
        MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &mine, MPI_STATUS_IGNORE); /* the probe */
        MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_MAX, WORLD); /* the vote */
    }
}

SCENARIO(asks_its_user) {
    begin();
    REQUIRE(rank != 0 || read(STDIN_FILENO, &mine, 1) == 1);
    end();
}
