/* The calls that have led to the current one, also where Go has called C. */
#include "internal.h"

#include <unwind.h>

#if defined(__x86_64__)
enum { FRAME_POINTER = 6 };
#else
enum { FRAME_POINTER = 29 };
#endif

struct search {
    struct trail *trail;
    uintptr_t from;
    const uintptr_t *go_frame;
};

/* Go switches to C's stack in the same file of assembly that has _cgo_topofstack. */
static bool is_go_calling(uintptr_t address) {
    enum { NEAR = 8 << 10 };
    return hl_is_in_go() && address - (uintptr_t)_cgo_topofstack + NEAR < 2 * NEAR;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *context) {
    struct search *s = context;
    struct trail *t = s->trail;
    uintptr_t address = _Unwind_GetIP(frame);
    if (!address || (t->count == 0 && address != s->from))
        return _URC_NO_REASON;
    t->frames[t->count++] = address - 1; /* a return address lies after its call */
    if (is_go_calling(address))
        s->go_frame = (const uintptr_t *)_Unwind_GetGR(frame, FRAME_POINTER);
    return s->go_frame || t->count == t->most_in_c ? _URC_END_OF_STACK : _URC_NO_REASON;
}

void hl_follow_trail(struct trail *t, uintptr_t return_address) {
    enum { LARGEST_GO_STACK = 1 << 30 };
    struct search s = {t, return_address, NULL};
    _Unwind_Backtrace(visit, &s);
    t->in_c = t->count;
    /* Go has no tables for the unwinder, but each of its frames starts with a link to the next, and a return address. */
    const uintptr_t top = s.go_frame ? (uintptr_t)_cgo_topofstack() : 0;
    for (const uintptr_t *frame = s.go_frame; frame && t->count < t->most && top - (uintptr_t)(frame + 2) < LARGEST_GO_STACK;) {
        t->frames[t->count++] = frame[1] - 1;
        frame = frame[0] > (uintptr_t)frame ? (const uintptr_t *)frame[0] : NULL;
    }
}
