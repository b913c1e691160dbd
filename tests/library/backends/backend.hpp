// What the behavioural suite needs from a language. One source file for each defines it.
#pragma once

#include <string>
#include <vector>

#include <warpcheck/compare.hpp>
#include <warpcheck/shape.hpp>

namespace backend {

enum class language { cuda, opencl, sycl };
extern const language in_use;

struct job {
  std::string kernel;
  warpcheck::shape shape;
  int n = 0;
  std::size_t out_size = 1;  // It starts as zeros.
  std::vector<int> in{0};
};

// Does not wait.
void start(const job& work);
// The language's form of wc::synchronize.
void synchronize();
// These two are about the last job's `out`.
std::vector<int> output();
warpcheck::array_comparison compare_output(const std::vector<int>& expected);

}  // namespace backend
