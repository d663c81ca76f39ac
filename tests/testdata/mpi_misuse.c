/* Mistakes in the use of MPI whose cause is not where MPI gives up. The first argument names one. */
#include <limits.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *scenario;
static int rank;
static volatile sig_atomic_t told_to_end;

static int is(const char *name) { return strcmp(scenario, name) == 0; }
static void note(int number) { told_to_end = number; }

static void make_handles(void) {
    int sum = 0;
    for (int step = 0; step < 70000 && is("leaks_communicators"); step++) {
        MPI_Comm row, copy;
        MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &row); /* the lost communicator */
        MPI_Comm_dup(row, &copy);
        MPI_Comm_free(&copy);
    }
    for (int step = 0; step < 1100 && is("keeps_communicators"); step++) {
        MPI_Comm kept;
        MPI_Comm_dup(MPI_COMM_SELF, &kept);
    }
    for (int step = 0; step < 3000000 && is("leaks_requests") && rank == 1; step++) {
        MPI_Request lost, brief;
        MPI_Recv_init(&sum, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &lost); /* the lost request */
        MPI_Recv_init(&sum, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &brief);
        MPI_Request_free(&brief);
    }
    while (is("leaks_types") && rank == 1) {
        MPI_Datatype lost, brief;
        MPI_Type_contiguous(3, MPI_DOUBLE, &lost); /* the lost type */
        MPI_Type_vector(2, 1, 2, lost, &brief);
        MPI_Type_free(&brief);
    }
}

static void gather(void) {
    static char own[8], all[64];
    int counts[] = {8, 8}, starts[] = {0, 8};
    if (is("negative_count") && rank == 0)
        counts[1] = -5;
    if (is("overflowed_displacement") && rank == 0)
        starts[1] = INT_MIN + 100;
    if (is("meant_displacement"))
        starts[1] = -8;
    MPI_Gatherv(own, 8, MPI_CHAR, all + 8, counts, starts, MPI_CHAR, 0, MPI_COMM_WORLD); /* the gather */
}

int main(int count, char **words) {
    scenario = words[1];
    if (is("starts_early"))
        MPI_Comm_rank(MPI_COMM_WORLD, &rank); /* too early */
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    make_handles();
    gather();
    for (int step = 0; step < 10 && is("lags"); step++) {
        usleep(rank == 1 ? 200000 : 0);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (is("stops_in_order")) {
        signal(SIGTERM, note);
        MPI_Barrier(MPI_COMM_WORLD); /* the last barrier */
        printf("rank %d is at step 7\n", rank);
        fflush(stdout);
        fclose(fopen("ready", "w"));
        while (!told_to_end)
            usleep(5000);
        return 1;
    }
    MPI_Finalize();
    if (is("goes_on_late") && rank == 1)
        MPI_Barrier(MPI_COMM_WORLD); /* too late */
    return 0;
}
