/* A program that tells what reaches it from outside. It knows nothing of hpclog. */
#include "scenario.h"

static void tell(int number, siginfo_t *info, void *context) {
    char line[32];
    int length = sprintf(line, "got %d %d\n", number, info->si_code == SI_QUEUE ? info->si_value.sival_int : 0);
    REQUIRE(write(STDOUT_FILENO, line, (size_t)length) == length && context);
}

static void wait_for_the_end(void) {
    char line;
    printf("pid %d\npaused\n", getpid()), fflush(stdout);
    REQUIRE(read(STDIN_FILENO, &line, 1) >= 0);
}

/* With n, it first leaves its process group if it may. */
SCENARIO(tells) {
    if (n)
        setpgid(0, 0);
    for (int number = 1; number <= SIGRTMAX; number++)
        sigaction(number, &(struct sigaction){.sa_sigaction = tell, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    wait_for_the_end();
}

/* It stops as any program does, and tells only of SIGCONT. */
SCENARIO(stops) {
    sigaction(SIGCONT, &(struct sigaction){.sa_sigaction = tell, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    wait_for_the_end();
}

static volatile sig_atomic_t asked;
static void ask(int number) { asked = number; }

/* The handler serves once, so a second signal kills it in the middle of its checkpoint. */
SCENARIO(checkpoint) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ask, .sa_flags = (int)SA_RESETHAND}, NULL);
    puts("paused"), fflush(stdout);
    while (!asked)
        usleep(1000);
    for (int slept = 0; slept < n; slept += 10)
        usleep(10000);
    puts("checkpoint written");
}
