/* The C library's ring writer, doing what putRecord does in ring_test.go. Its arguments are the
 * ring's size and, for a flight ring, any word. Each line of input has a record's size and the drain's tail. */
#include "../../../cgoexport/internal.h"

#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv) {
    static struct j_control control;
    static struct journal journal = {.control = &control};
    size_t size = argc > 1 ? strtoul(argv[1], NULL, 10) : 0, bytes;
    struct writer w = {.shared = calloc(1, sizeof *w.shared + size), .size = size, .journal = &journal, .overwrites = argc > 2};
    w.view = (hpclog_ring_){.shared_head = &w.shared->head, .thread = 4242ull << J_THREAD_SHIFT};
    for (uint64_t number = 0; scanf("%zu %" SCNu64, &bytes, &w.shared->tail) == 2; number++) {
        uint32_t rings = control.doorbell;
        bool written = bytes <= hl_room_at_hand(&w) || hl_make_room(&w, bytes);
        if (written) {
            uint8_t *record = memset(w.view.cursor, (uint8_t)number, bytes);
            hl_commit(&w, bytes, (uint32_t)(number % 1000 << 3 | number % 6));
            memcpy(record + 8, &number, 8); /* in place of the tick */
        }
        printf("%s %s %" PRIu64 "\n", written ? "true" : "false", control.doorbell != rings ? "true" : "false", w.shared->head);
    }
    for (size_t i = 0; i < size; i++)
        printf("%02x", ((uint8_t *)(w.shared + 1))[i]);
    puts("");
}
