/* What we read of PyTorch's C++ objects. It is the same in every release that hpclog_torch accepts.
 * tests/testdata/torch_layouts.cpp compares it with PyTorch's own headers. */
#ifndef HPCLOG_TORCH_LAYOUTS_H
#define HPCLOG_TORCH_LAYOUTS_H

#include <stdint.h>

/* c10::IValue. One that holds a tensor is also that at::Tensor. */
struct torch_value {
    union {
        int64_t integer;
        struct torch_list *list;
        struct torch_object *object;
        void *pointer;
    };
    uint32_t tag;
};

/* std::vector<c10::IValue> */
struct torch_values {
    struct torch_value *begin, *end, *capacity;
};

/* c10::intrusive_ptr_target */
struct torch_counted {
    const void *methods;
    uint64_t references;
};

/* c10::detail::ListImpl */
struct torch_list {
    struct torch_counted base;
    struct torch_values items;
};

/* c10::ivalue::Object. For a class of C++, its one slot points to the instance. */
struct torch_object {
    struct torch_counted base;
    const void *type[8];
    struct torch_values slots;
};

/* c10d::ReduceOp */
struct torch_reduction {
    struct torch_counted base;
    uint8_t op;
};

/* A boxed kernel. It takes its arguments off the stack, and leaves its results there. */
typedef void kernel_function(void *functor, const void *op, uint64_t keys, struct torch_values *stack);

#endif
