// Compiles only if python/layer/layouts.h and _hooks.py agree with the headers of a PyTorch. It needs -fno-access-control.
#include "../../python/layer/layouts.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/distributed/c10d/Types.hpp>

static_assert(sizeof(c10::IValue) == sizeof(torch_value) && offsetof(c10::IValue, payload) == 0);
static_assert(sizeof(c10::Stack) == sizeof(torch_values));
static_assert(offsetof(c10::detail::ListImpl, list) == offsetof(torch_list, items));
static_assert(offsetof(c10::ivalue::Object, slots_) == offsetof(torch_object, slots));
static_assert(offsetof(c10d::ReduceOp, op_) == offsetof(torch_reduction, op) && sizeof(c10d::ReduceOp::op_) == 1);
static_assert(sizeof(c10::DispatchKeySet) == sizeof(uint64_t) && std::is_trivially_copyable_v<c10::DispatchKeySet>);
static_assert(std::is_same_v<c10::BoxedKernel::InternalBoxedKernelFunction, void(c10::OperatorKernel *, const c10::OperatorHandle &, c10::DispatchKeySet, c10::Stack *)>);

static_assert(sizeof(c10::DispatchKey) == 2 && sizeof(c10::ScalarType) == 1);
static_assert(offsetof(c10::OperatorHandle, operatorDef_) == 0 && offsetof(c10::Dispatcher::OperatorDef, op) == 0);
static_assert(offsetof(c10::KernelFunction, boxed_kernel_func_.functor_) == 0 && offsetof(c10::KernelFunction, boxed_kernel_func_.boxed_kernel_func_) == 8);
static_assert(offsetof(c10::KernelFunction, unboxed_kernel_func_) == 16 && offsetof(c10::KernelFunction, sym_unboxed_kernel_func_) == 24);
