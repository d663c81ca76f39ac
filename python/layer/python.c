/* Asks Python what a call is, and in which file a frame is. */
#include "torch.h"

struct python python;

HPCLOG_API_ void torch_begin(const struct python *given) { python = *given; }

/* Our Python catches its own faults, so an exception from it is that of a signal's handler, as KeyboardInterrupt is.
 * It cannot pass through PyTorch. Python raises it anew in the program's next line. */
static __thread PyObject *postponed[3];
static __thread int questions_open;

static int raise_postponed(void *unused) {
    (void)unused;
    if (!postponed[0] || questions_open)
        return 0;
    PyErr_Restore(postponed[0], postponed[1], postponed[2]);
    postponed[0] = NULL;
    return -1;
}

/* A call that went unlogged would put this rank's count out of step, so an interrupted question is asked again. */
static PyObject *persist(PyObject *(*how)(PyObject *, PyObject *), PyObject *whom, PyObject *what) {
    PyObject *result = NULL;
    questions_open++;
    for (int tries = 0; tries < 2 && !(result = how(whom, what)); tries++)
        if (postponed[0])
            PyErr_Clear();
        else
            PyErr_Fetch(&postponed[0], &postponed[1], &postponed[2]);
    questions_open--;
    if (postponed[0])
        Py_AddPendingCall(raise_postponed, NULL);
    return result;
}

/* Takes the reference to the key. */
static bool look_up(PyObject *dict, PyObject *key, void *answer, size_t answer_bytes) {
    if (!key) {
        PyErr_Clear();
        return false;
    }
    PyObject *value = persist(PyObject_GetItem, dict, key);
    const bool found = value && PyBytes_Size(value) == (ssize_t)answer_bytes;
    if (found)
        memcpy(answer, PyBytes_AsString(value), answer_bytes);
    Py_DecRef(key), Py_DecRef(value);
    return found;
}

bool ask(PyObject *dict, const void *question, size_t question_bytes, void *answer, size_t answer_bytes) {
    return look_up(dict, PyBytes_FromStringAndSize(question, (ssize_t)question_bytes), answer, answer_bytes);
}

enum file file_of(PyObject *frame) {
    PyObject *code = PyFrame_GetCode(frame);
    uint8_t file = PROGRAMS_FILE;
    look_up(python.files, PyObject_GetAttr(code, python.file_attribute), &file, sizeof file);
    Py_DecRef(code);
    return file;
}

PyObject *main_threads_frame(void) {
    PyObject *frame = persist(PyObject_CallObject, python.main_frame, NULL);
    if (frame && PyObject_IsTrue(frame))
        return frame;
    Py_DecRef(frame);
    return NULL;
}
