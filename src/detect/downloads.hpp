// What is wrong with the bytes that a copy takes to the host: results computed from undefined values, and
// elements that nothing wrote.
#pragma once

#include "detect/definedness.hpp"
#include "detect/element_size.hpp"
#include "detect/undefined_values.hpp"

namespace warpcheck::detect {

struct Download {
  const machine::Region& from;
  std::span<const uint64_t> rows;  // The offset at which each starts.
  uint64_t width = 0;
  std::string_view call;
  const machine::CallStack& issued_at;
};

void report_undefined_results(const Download& download, const Definedness<true>& bytes,
                              UndefinedValues& values, const Reporter& reporter);

void report_unwritten_elements(const Download& download, const Definedness<true>& bytes,
                               std::span<const Writer> writers, UndefinedValues& values, Reporter& reporter);

}  // namespace warpcheck::detect
