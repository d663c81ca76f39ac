/* A kernel only starts an operation. This sees the wait for it: in Work.wait, or at the end of a backward pass. */
#include "torch.h"

#include <pthread.h>

/* Operations that nobody has waited for yet, the newest last. To hold a Work itself would keep its tensors alive. */
enum { MOST_WORKS = 1024 };
static struct {
    const void *work;
    struct call call;
} started[MOST_WORKS];
static size_t started_count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void forget(size_t index) { memmove(&started[index], &started[index + 1], (--started_count - index) * sizeof *started); }

static bool take(const void *work, struct call *call) {
    for (size_t i = started_count; i-- > 0;)
        if (started[i].work == work) {
            *call = started[i].call;
            forget(i);
            return true;
        }
    return false;
}

void follow_work(const void *work, const struct call *call) {
    pthread_mutex_lock(&mutex);
    if (!take(work, &(struct call){0}) && started_count == MOST_WORKS) /* an older Work may have had this address */
        forget(0);
    started[started_count].work = work;
    started[started_count++].call = *call;
    pthread_mutex_unlock(&mutex);
}

static PyObject *wait_for_work(PyObject *unused, PyObject *given, PyObject *named) {
    (void)unused;
    struct call call;
    const ssize_t count = PyTuple_Size(given);
    pthread_mutex_lock(&mutex);
    /* pybind11 keeps the pointer first in its objects. */
    const bool known = count > 0 && Py_IsInitialized() && take(*(void **)((char *)PyTuple_GetItem(given, 0) + python.object_header_bytes), &call);
    pthread_mutex_unlock(&mutex);
    if (known) {
        PyObject *timeout = count > 1 ? PyTuple_GetItem(given, 1) : named ? PyDict_GetItemString(named, "timeout") : NULL;
        const int timed = timeout ? PyObject_IsTrue(timeout) : 0;
        if (timed < 0)
            PyErr_Clear(); /* PyTorch will refuse it */
        enter_call(&call, timed ? WAITS_A_WHILE : WAITS);
    }
    PyObject *result = PyObject_Call(python.wait, given, named);
    if (known)
        leave_call(result ? RETURNED : PyErr_ExceptionMatches(PyExc_RuntimeError) ? FAILED : REFUSED);
    return result;
}

/* Returns what takes the place of Work.wait. */
HPCLOG_API_ PyObject *torch_wait_method(const char *doc) {
    static PyMethodDef method = {"wait", wait_for_work, METH_VARARGS | METH_KEYWORDS, NULL};
    method.doc = strdup(doc);
    return PyInstanceMethod_New(PyCFunction_NewEx(&method, NULL, NULL));
}

/* The last operation of the latest backward pass. */
static struct call gradients;
static int gradients_pass = -1;

static bool call_after_pass(PyMethodDef *method, PyObject *self) {
    PyObject *callback = PyCFunction_NewEx(method, self, NULL), *result = callback ? PyObject_CallFunctionObjArgs(python.queue_callback, callback, NULL) : NULL;
    if (!result)
        PyErr_Clear();
    Py_DecRef(callback), Py_DecRef(result);
    return result;
}

/* If DDP's wait fails, PyTorch drops our second callback without calling it, and with that its token. */
static void token_dropped(PyObject *token) {
    (void)token;
    leave_call(FAILED);
}

static PyObject *after_gradients(PyObject *token, PyObject *given, PyObject *named) {
    (void)given, (void)named;
    PyCapsule_SetDestructor(token, NULL);
    leave_call(RETURNED);
    return Py_BuildValue("");
}

static PyObject *before_gradients(PyObject *self, PyObject *given, PyObject *named) {
    (void)self, (void)given, (void)named;
    static PyMethodDef after = {"after_gradients", after_gradients, METH_VARARGS | METH_KEYWORDS, NULL};
    PyObject *token = PyCapsule_New(&after, NULL, token_dropped);
    if (!token)
        return NULL;
    if (call_after_pass(&after, token))
        enter_call(&gradients, WAITS);
    Py_DecRef(token);
    return Py_BuildValue("");
}

/* DDP asks for its own callback after its last reduction, and waits in that. So ours comes just before. */
void follow_gradients(const struct call *call) {
    static PyMethodDef before = {"before_gradients", before_gradients, METH_VARARGS | METH_KEYWORDS, NULL};
    const int pass = python.backward_pass();
    if (pass == -1)
        return;
    if (pass != gradients_pass)
        call_after_pass(&before, NULL);
    gradients = *call, gradients_pass = pass;
}
