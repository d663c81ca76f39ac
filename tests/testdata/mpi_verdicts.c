/* MPI programs on which a verdict could easily blame the wrong rank, or miss the right one. */
#include "scenario.h"

#include <hpclog.h>
#include <mpi.h>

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
