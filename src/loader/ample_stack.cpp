#include "loader/ample_stack.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstdint>
#include <exception>

#include "loader/host_stack.hpp"

namespace warpcheck::loader {
namespace {

constexpr size_t kAmple = size_t{1} << 20;
constexpr size_t kNewStackSize = size_t{8} << 20;

struct StackBounds {
  uintptr_t lowest = 0;
  size_t size = 0;
};

struct Excursion {
  const std::function<void()>& job;
  std::vector<void*> outer_stack;
  std::exception_ptr error;
};
thread_local Excursion* excursion;

void run_excursion() {
  try {
    excursion->job();
  } catch (...) {
    excursion->error = std::current_exception();
  }
}

StackBounds bounds_of_this_thread() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(lowest), size};
}

}  // namespace

// A coroutine's or a signal handler's stack lies outside the thread's, and its size is unknown.
bool has_ample_stack() {
  static thread_local const StackBounds bounds = bounds_of_this_thread();
  const uintptr_t left = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - bounds.lowest;
  return excursion != nullptr || (left >= kAmple && left <= bounds.size);
}

void run_on_new_stack(const std::function<void()>& job) {
  Excursion own{job, capture_stack()};
  void* stack = mmap(nullptr, kNewStackSize, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) throw std::bad_alloc();
  ucontext_t outer;
  ucontext_t inner;
  getcontext(&inner);
  inner.uc_stack = {.ss_sp = stack, .ss_size = kNewStackSize};
  inner.uc_link = &outer;
  makecontext(&inner, run_excursion, 0);
  excursion = &own;
  swapcontext(&outer, &inner);
  excursion = nullptr;
  munmap(stack, kNewStackSize);
  if (own.error) std::rethrow_exception(own.error);
}

const std::vector<void*>* stack_left_behind() {
  return excursion != nullptr ? &excursion->outer_stack : nullptr;
}

}  // namespace warpcheck::loader
