/* A journal's folder: naming, finding, making and mapping it. hpclog run shares this with the library. */
#include "internal.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Refuses a folder that is not this user's alone, since another user could have put it there. */
int hl_open_folder(const struct journal *j) {
    int folder = hl_open(AT_FDCWD, j->path, O_RDONLY | O_DIRECTORY);
    struct stat info;
    if (folder < 0 || (fstat(folder, &info) == 0 && info.st_uid == geteuid() && !(info.st_mode & 077)))
        return folder;
    close(folder);
    errno = EPERM;
    return -1;
}

void hl_name_journal(char name[NAME_BYTES]) {
    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    char line[512] = "";
    int fd = hl_open(AT_FDCWD, "/proc/self/stat", O_RDONLY);
    if (fd >= 0) {
        if (read(fd, line, sizeof line - 1) < 0)
            line[0] = 0;
        close(fd);
    }
    const char *field = strrchr(line, ')');
    for (int number = 2; field && number < 22; number++)
        field = strchr(field + 1, ' ');
    snprintf(name, NAME_BYTES, "hpclog-%u-%lu-%d-%llu", geteuid(), (unsigned long)namespace.st_ino, getpid(),
             field ? strtoull(field, NULL, 10) : 0);
}

/* Returns an errno. */
static int map_control(struct journal *j, int create) {
    int folder = hl_open_folder(j);
    if (folder < 0)
        return errno;
    int file = hl_open(folder, "control", O_RDWR | create);
    /* The lock tells other processes that this one lives, and the mapping keeps it after
     * the close. They take a journal for complete once the file has its size, so lock first. */
    int error = file < 0 || flock(file, LOCK_SH) != 0 ? errno : hl_allocate(file, J_CONTROL_GROWTH);
    struct j_control *c = error ? MAP_FAILED : mmap(NULL, J_CONTROL_LIMIT, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (c == MAP_FAILED) {
        error = error ? error : errno;
        if (create)
            unlinkat(folder, "control", 0);
    } else {
        madvise(c, J_CONTROL_LIMIT, MADV_DONTFORK);
        if (replace(&c->version, 0, J_VERSION))
            c->guard = c->end_guard = J_MARKER;
        j->control = c;
    }
    if (file >= 0)
        close(file);
    close(folder);
    return error;
}

static int create_in(struct journal *j, const char *place) {
    mkdir(place, 0700);
    int parent = open(place, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return errno;
    int64_t room = hl_room(parent);
    close(parent);
    if (room < J_MIN_JOURNAL_BYTES)
        return ENOSPC;
    if (mkdir(j->path, 0700) != 0 && errno != EEXIST)
        return errno;
    int error = map_control(j, O_CREAT);
    if (error)
        rmdir(j->path);
    return error;
}

const char *hl_describe_error(int error) { return error == EPERM ? "not a private folder" : strerror(error); }

/* Returns an errno. */
int hl_find_journal(struct journal *j, const char *name, bool create) {
    char chosen[PATH_BYTES - NAME_BYTES - 1] = "";
    if (hl_setting(J_JOURNAL_DIR_VAR, j->path, sizeof j->path) || hl_clean(hl_given_journal_dir, j->path, sizeof j->path)) {
        if (j->path[0] != '/' && getcwd(chosen, sizeof chosen - 1))
            strcat(chosen, "/");
        strncat(chosen, j->path, sizeof chosen - strlen(chosen) - 1);
    }
    const char *places[] = {chosen, J_FIRST_JOURNAL_FOLDER, J_SECOND_JOURNAL_FOLDER};
    int error = 0;
    /* Another writer may have had to pass over the first choice. */
    for (int creating = 0; creating <= create; creating++) {
        for (size_t i = !chosen[0]; i < count_of(places); i++) {
            snprintf(j->path, sizeof j->path, "%s/%s", places[i], name);
            if (!(error = creating ? create_in(j, places[i]) : map_control(j, 0)))
                return 0;
            if (creating && i == 0)
                hl_say("HPCLOG_JOURNAL_DIR: no journal in %s: %s; trying /dev/shm and /tmp", chosen, hl_describe_error(error));
        }
    }
    return error;
}

bool hl_map_table(struct journal *j) {
    int folder = hl_open_folder(j), file = folder < 0 ? -1 : hl_open(folder, "table", O_RDONLY);
    if (file >= 0) {
        void *place = hl_table_place(), *table = mmap(place, sizeof *j->table, PROT_READ, MAP_SHARED | (place ? MAP_FIXED : 0), file, 0);
        j->table = table == MAP_FAILED ? NULL : table;
        close(file);
    }
    if (folder >= 0)
        close(folder);
    return j->table;
}

const char hl_ended_early[] = "the drain ended as it started", hl_removed[] = "the journal was removed";

/* Waits for a drain that has been started. Returns why there is none, or NULL. */
const char *hl_await_table(struct journal *j) {
    const int slice_millis = 20, slices = 500;
    for (int slice = 0; slice <= slices; slice++) {
        uint32_t progress = load(&j->control->progress);
        int folder = slice ? hl_open_folder(j) : -1;
        bool drain_ended = folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0;
        if (folder >= 0)
            close(folder);
        if (hl_map_table(j))
            return NULL;
        if (drain_ended)
            return hl_ended_early;
        hl_futex_wait(&j->control->progress, progress, slice_millis);
    }
    return "the drain did not start within 10 s";
}

/* Removes a journal that no drain has taken. */
void hl_abandon(struct journal *j) {
    int folder = hl_open_folder(j);
    if (folder >= 0 && faccessat(folder, "table", F_OK, 0) != 0) {
        const char *names[] = {"control", "lock", "settings", "new.settings", "table.new"};
        for (size_t i = 0; i < count_of(names); i++)
            unlinkat(folder, names[i], 0);
        rmdir(j->path);
    }
    if (folder >= 0)
        close(folder);
    munmap(j->control, J_CONTROL_LIMIT);
    j->control = NULL;
}
