/* MPI programs of four ranks whose verdict must give a cause. Where one rank is wrong, it is rank 2. */
#include "scenario.h"

#include <assert.h>
#include <mpi.h>

#define WORLD MPI_COMM_WORLD
static int rank, size, cells[64], totals[64];
static double fluxes[64];

static void sum(void) { MPI_Allreduce(cells, totals, 1, MPI_INT, MPI_SUM, WORLD); /* the sum */ }

static void begin(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    sum();
}

static void end(void) {
    sum();
    MPI_Finalize(); /* the end */
}

__attribute__((noinline)) static void give_up(const char *why, int abort) {
    fprintf(abort ? stdout : stderr, "giving up: %s\n", why);
    if (abort)
        MPI_Abort(WORLD, 4); /* the abort */
    exit(3); /* the exit */
}

SCENARIO(exits) {
    begin();
    if (rank == 2)
        usleep(200000), give_up("no grid.nc", 0); /* who exits */
    end();
}

SCENARIO(aborts) {
    begin();
    if (rank == 2)
        usleep(200000), give_up("the mass is negative", 1); /* who aborts */
    end();
}

SCENARIO(asserts) {
    begin();
    usleep(200000);
    assert(rank != 2 && "the mesh is closed"); /* the assertion */
    end();
}

SCENARIO(spins) {
    begin();
    for (volatile int left = rank == 2; left;) continue; /* the loop */
    end();
}

__attribute__((noinline)) static void read_input(int from) {
    REQUIRE(read(from, cells, 1) == 1); /* the read */
}

SCENARIO(reads) {
    int ends[2];
    begin();
    if (rank == 2 && pipe(ends) == 0)
        read_input(ends[0]); /* who reads */
    end();
}

SCENARIO(locks) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    begin();
    for (int i = 0; i < 2 && rank == 2; i++)
        pthread_mutex_lock(&lock); /* the lock */
    end();
}

SCENARIO(starts_late) {
    const char *launched = getenv("PMI_RANK") ?: getenv("OMPI_COMM_WORLD_RANK");
    while (atoi(launched) == 2)
        pause(); /* before MPI */
    begin();
    end();
}

/* Each rank trades with both neighbours in a ring. */
static void trade(int with_gap) {
    MPI_Request requests[4];
    int up = (rank + 1) % size, down = (rank + size - 1) % size, count = 0;
    MPI_Irecv(&totals[0], 1, MPI_INT, up, 30, WORLD, &requests[count++]);
    MPI_Irecv(&totals[1], 1, MPI_INT, down, 31, WORLD, &requests[count++]); /* the open request */
    MPI_Isend(cells, 1, MPI_INT, down, 30, WORLD, &requests[count++]);
    if (!with_gap)
        MPI_Isend(cells, 1, MPI_INT, up, 31, WORLD, &requests[count++]);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

SCENARIO(skips_a_send) {
    begin();
    for (int step = 0; step <= n; step++)
        trade(step == n && rank == 2);
    end();
}

/* n is the number of ints. Few are sent at once, and with many the sender waits too. */
SCENARIO(wrong_tag) {
    static int many[1 << 18];
    begin();
    if (rank == 1)
        MPI_Send(many, n, MPI_INT, 2, 40, WORLD); /* the tag that is sent */
    if (rank == 2)
        MPI_Recv(many, n, MPI_INT, 1, 41, WORLD, MPI_STATUS_IGNORE); /* the tag that is awaited */
    end();
}

SCENARIO(too_long) {
    MPI_Request request;
    begin();
    if (rank == 1)
        MPI_Send(cells, 50, MPI_INT, 2, 5, WORLD); /* the long send */
    if (rank == 2 && n == 0)
        usleep(200000), MPI_Recv(totals, 5, MPI_INT, 1, 5, WORLD, MPI_STATUS_IGNORE); /* the short receive */
    if (rank == 2 && n == 1) {
        MPI_Irecv(totals, 5, MPI_INT, 1, 5, WORLD, &request); /* the short request */
        usleep(200000), MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    end();
}

SCENARIO(wrong_type) {
    begin();
    if (rank == 1 && n == 0)
        MPI_Send(cells, 6, MPI_INT, 2, 5, WORLD); /* the ints */
    if (rank == 2 && n == 0)
        MPI_Recv(fluxes, 6, MPI_DOUBLE, 1, 5, WORLD, MPI_STATUS_IGNORE); /* the doubles */
    MPI_Bcast(cells, 2, rank == 2 && n == 1 ? MPI_FLOAT : MPI_INT, 0, WORLD); /* the odd type */
    end();
}

SCENARIO(leaves_undone) {
    MPI_Request request;
    begin();
    trade(0);
    if (rank == 2) {
        MPI_Send(cells, 1, MPI_INT, 0, 50, WORLD); /* the unwanted message */
        MPI_Isend(cells, 1, MPI_INT, 1, 51, WORLD, &request); /* the forgotten request */
    }
    if (rank == 1)
        MPI_Recv(cells, 1, MPI_INT, 2, 51, WORLD, MPI_STATUS_IGNORE);
    end();
}

SCENARIO(finalizes_early) {
    MPI_Comm ocean;
    begin();
    MPI_Comm_dup(WORLD, &ocean); /* the copy */
    if (n)
        MPI_Comm_set_name(ocean, "ocean");
    if (rank == 2)
        MPI_Finalize(), exit(0); /* the early end */
    MPI_Barrier(ocean);
    end();
}

SCENARIO(skips_a_write) {
    MPI_File file;
    begin();
    MPI_File_open(WORLD, "restart.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    while (rank == 2)
        pause();
    MPI_File_set_size(file, 64);
    MPI_File_close(&file);
    end();
}

SCENARIO(grows) {
    begin();
    for (int i = 0; i < 25 && rank == 2; i++)
        memset(mmap(NULL, 8 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 8 << 20), usleep(60000);
    if (rank == 2)
        raise(SIGKILL);
    end();
}

/* The rest are healthy. */

SCENARIO(checkpoints) {
    begin();
    for (int step = 1;; step++) {
        if (rank == 0 && step % 20 == 0)
            close(creat("checkpoint", 0666)), sleep(30);
        sum();
    }
}

/* Rank n is slow, if there is such a rank. */
SCENARIO(steps) {
    begin();
    for (int step = 0; step < 10; step++)
        usleep(rank == n ? 150000 : 30000), trade(0), sum();
    end();
}

/* Rank 0 waits for ranks 1 and 2, and has a later request for rank 1 open. Rank 1 waits for rank 0, and rank 2 for the file stop. */
SCENARIO(waits_for_a_slow_rank) {
    MPI_Request requests[3];
    int index;
    begin();
    if (rank == 0) {
        MPI_Irecv(&totals[0], 1, MPI_INT, 2, 1, WORLD, &requests[0]);
        MPI_Irecv(&totals[1], 1, MPI_INT, 1, n ? 1 : 2, WORLD, &requests[1]);
        MPI_Irecv(&totals[2], 1, MPI_INT, 1, n ? 2 : 1, WORLD, &requests[2]);
        n ? MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) : MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        MPI_Send(cells, 1, MPI_INT, 1, 3, WORLD);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    } else if (rank == 1) {
        MPI_Send(cells, 1, MPI_INT, 0, 1, WORLD);
        MPI_Recv(cells, 1, MPI_INT, 0, 3, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(cells, 1, MPI_INT, 0, 2, WORLD);
    } else if (rank == 2) {
        while (access("stop", F_OK) != 0)
            usleep(10000);
        MPI_Send(cells, 1, MPI_INT, 0, 1, WORLD);
    }
    end();
}

static int tidy_up(MPI_Comm comm, int key, void *request, void *unused) {
    (void)comm, (void)key, (void)unused;
    MPI_Recv(totals, 1, MPI_INT, rank ^ 1, 8, WORLD, MPI_STATUS_IGNORE);
    return MPI_Wait(request, MPI_STATUS_IGNORE);
}

SCENARIO(tidies_up_in_finalize) {
    static MPI_Request request;
    int key;
    begin();
    MPI_Isend(cells, 1, MPI_INT, rank ^ 1, 8, WORLD, &request);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, tidy_up, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &request);
    end();
}

static void *listen_for_stop(void *unused) {
    int word;
    MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 99, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

/* Rank 0 deals out tasks to ranks 1 and 2 until the file stop is there, and has none for rank 3.
 * Each rank has a thread that waits for a message all the while. */
SCENARIO(farm) {
    pthread_t listener;
    MPI_Status asker;
    begin();
    pthread_create(&listener, NULL, listen_for_stop, NULL);
    for (int left = size - 2, more; rank == 0 && left > 0; left -= !more) {
        MPI_Recv(cells, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &asker);
        more = access("stop", F_OK) != 0;
        MPI_Send(&more, 1, MPI_INT, asker.MPI_SOURCE, 2, WORLD);
    }
    if (rank == 0)
        MPI_Send(&(int){0}, 1, MPI_INT, 3, 2, WORLD);
    for (int more = rank > 0; more; usleep(50000)) {
        if (rank < 3)
            MPI_Send(cells, 1, MPI_INT, 0, 1, WORLD);
        MPI_Recv(&more, 1, MPI_INT, 0, 2, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Send(cells, 1, MPI_INT, (rank + 1) % size, 99, WORLD);
    pthread_join(listener, NULL);
    end();
}

SCENARIO(spins_beside_a_listener) {
    begin();
    pthread_create(&(pthread_t){0}, NULL, listen_for_stop, NULL);
    for (volatile int left = rank == 2; left;) continue; /* the main thread's loop */
    end();
}
