/* The part of the channel torch that runs at each call. After a training step the caches are cold, and Python then takes
 * ten times as long. So ../startup/hpclog_torch is asked only once for each kind of call, and a dict keeps its answer. */
#ifndef HPCLOG_TORCH_H
#define HPCLOG_TORCH_H

#include "../../cgoexport/layer/layer.h"

/* The interpreter that loads this library has these. They are the same in every release, so no header of its is needed. */
typedef struct PyObject PyObject;
typedef struct {
    const char *name;
    PyObject *(*function)(PyObject *self, PyObject *given, PyObject *named);
    int flags;
    const char *doc;
} PyMethodDef;
enum { METH_VARARGS = 1, METH_KEYWORDS = 2 };
extern PyObject *PyExc_RuntimeError;
int Py_IsInitialized(void), PyGILState_Ensure(void), Py_AddPendingCall(int (*)(void *), void *);
void PyGILState_Release(int), Py_IncRef(PyObject *), Py_DecRef(PyObject *);
void PyErr_Clear(void), PyErr_Fetch(PyObject **, PyObject **, PyObject **), PyErr_Restore(PyObject *, PyObject *, PyObject *);
int PyErr_ExceptionMatches(PyObject *), PyObject_IsTrue(PyObject *), PyFrame_GetLineNumber(PyObject *);
PyObject *PyEval_GetFrame(void), *Py_BuildValue(const char *, ...);
/* Python 3.8 lacks these two. It has no PyTorch that we know, but must load us to report an exception. */
__attribute__((weak)) PyObject *PyFrame_GetBack(PyObject *), *PyFrame_GetCode(PyObject *);
PyObject *PyObject_GetAttr(PyObject *, PyObject *), *PyObject_GetItem(PyObject *, PyObject *), *PyTuple_GetItem(PyObject *, ssize_t);
PyObject *PyObject_Call(PyObject *, PyObject *, PyObject *), *PyObject_CallObject(PyObject *, PyObject *), *PyObject_CallFunctionObjArgs(PyObject *, ...);
PyObject *PyCFunction_NewEx(PyMethodDef *, PyObject *self, PyObject *module), *PyInstanceMethod_New(PyObject *);
PyObject *PyBytes_FromStringAndSize(const char *, ssize_t), *PyCapsule_New(void *, const char *, void (*)(PyObject *));
PyObject *PyDict_GetItemString(PyObject *, const char *);
char *PyBytes_AsString(PyObject *);
int PyCapsule_SetDestructor(PyObject *, void (*)(PyObject *));
ssize_t PyBytes_Size(PyObject *), PyTuple_Size(PyObject *);

#pragma GCC visibility push(hidden)

enum { MOST_WORDS = 6, MOST_NUMBERS = 6 };
enum outcome { RETURNED, FAILED, REFUSED };
enum phase { STARTS, WAITS, WAITS_A_WHILE };

/* An operation. Python has its words, under the number of its kind. */
struct call {
    int64_t kind, numbers[MOST_NUMBERS];
};

/* What Python has given us. It keeps all of it alive. */
extern struct python {
    PyObject *calls, *forms, *files; /* dicts that work out what they lack */
    PyObject *file_attribute, *main_frame, *wait, *queue_callback;
    int (*backward_pass)(void); /* -1 outside one */
    int32_t (*count_of_tensor)(const void *, int64_t *), (*type_of_tensor)(const void *, int32_t *);
    size_t object_header_bytes;
    uint8_t type_bytes[256];
} python;

/* All but leave_call and follow_work need the GIL. */

/* Copies the bytes that the dict has for the question's bytes. It fails if they are not of that size. */
bool ask(PyObject *dict, const void *question, size_t question_bytes, void *answer, size_t answer_bytes);
enum file { PROGRAMS_FILE, PASSED_FILE, API_FILE } file_of(PyObject *frame);
PyObject *main_threads_frame(void); /* a new reference, or NULL */

/* Shows that the thread is in the call, until leave_call. */
void enter_call(const struct call *, enum phase);
void leave_call(enum outcome);

/* Each prepares to see the wait for an operation: in Work.wait, or at the end of the backward pass. */
void follow_work(const void *work, const struct call *);
void follow_gradients(const struct call *);

#pragma GCC visibility pop

#endif
