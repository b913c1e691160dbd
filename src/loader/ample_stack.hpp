// Reading line tables and parsing PTX need more stack than some threads of a program have.
#pragma once

#include <functional>
#include <vector>

namespace warpcheck::loader {

bool has_ample_stack();
// Runs the job on the calling thread, but on a stack of its own.
void run_on_new_stack(const std::function<void()>& job);
// While that runs: the return addresses on the thread's own stack. Otherwise null.
const std::vector<void*>* stack_left_behind();

template <class Job>
void with_ample_stack(Job job) {
  has_ample_stack() ? job() : run_on_new_stack(std::ref(job));
}

}  // namespace warpcheck::loader
