// What the host learns of failures, and what it does about them. Needs no CUDA.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

// The rest of <functional> would add half again to what this library costs a compile.
#if defined(__GLIBCXX__) && __has_include(<bits/std_function.h>)
#include <bits/std_function.h>
#else
#include <functional>
#endif

#include <warpcheck/shape.hpp>

namespace warpcheck {

// One failing site. What does not apply is empty or 0.
struct finding {
  std::string kind;  // "assertion", "out-of-bounds", "invalid-launch", "api-error", ...
  std::string message;
  std::string report;  // The full text, as it would be printed.
  std::uint64_t count = 0;
  std::string category;
  bool is_fatal = false;  // From a test's ASSERT_ or FAIL.

  std::string file;
  int line = 0;
  std::string function;

  bool on_device = false;
  std::string kernel;
  dims block{0, 0, 0};  // These two, and the values below, are those of the first thread to fail.
  dims thread{0, 0, 0};
  dims global_id{0, 0, 0};  // In OpenCL and SYCL, where `block` is the group's id and `thread` the local one.

  std::string expression;  // "rows[i] >= 0"
  std::string values;      // "-3 >= 0"

  int argument = 0;           // From 1.
  std::string argument_name;  // As the launch spelled it, with the path to a member: "graph.edges".
  std::string label;
  std::vector<index_t> index;
  std::vector<index_t> extents;
};

struct category_count {
  std::string category;  // Empty for the findings that have none.
  std::uint64_t failures = 0;
  std::uint64_t sites = 0;
};

// Most failures first.
WC_DETAIL_EXPORT std::vector<category_count> count_by_category(const std::vector<finding>& findings);
WC_DETAIL_EXPORT std::string category_table(const std::vector<finding>& findings);

// what() is the report of its findings, with a table if they have categories.
class WC_DETAIL_EXPORT error : public std::runtime_error {
 public:
  explicit error(std::vector<finding> findings);

  const std::vector<finding>& findings() const noexcept { return findings_; }

 private:
  std::vector<finding> findings_;
};

// A check failed, or a kernel faulted.
class WC_DETAIL_EXPORT kernel_error : public error {
 public:
  using error::error;
};

// CUDA refused a call or a launch.
class WC_DETAIL_EXPORT cuda_error : public error {
 public:
  cuda_error(int code, std::vector<finding> findings) : error(std::move(findings)), code_(code) {}

  // A `cudaError_t`.
  int code() const noexcept { return code_; }

 private:
  int code_;
};

// OpenCL refused a call, a build or a launch.
class WC_DETAIL_EXPORT opencl_error : public error {
 public:
  opencl_error(int code, std::vector<finding> findings) : error(std::move(findings)), code_(code) {}

  // A `cl_int`.
  int code() const noexcept { return code_; }

 private:
  int code_;
};

enum class failure_action { throw_error, log, abort };
using failure_handler = std::function<void(const finding&)>;

// Each setter returns the setting it replaces. The environment variable gives the first.

// WARPCHECK_ON_FAILURE=throw|log|abort
WC_DETAIL_EXPORT failure_action set_failure_action(failure_action action);
// While there is a handler, it gets each finding in place of the action, on the thread that collects it.
WC_DETAIL_EXPORT failure_handler set_failure_handler(failure_handler handler);
// WARPCHECK_SYNC=1: waits for every launch, so that a failure is tied to its own.
WC_DETAIL_EXPORT bool set_synchronous_launches(bool enabled);
// WARPCHECK_TRAP=1: a failure is recorded and then traps, so that a debugger stops in the failing thread.
WC_DETAIL_EXPORT bool set_trap_on_failure(bool enabled);
// WARPCHECK_DETAILS=10: how many findings with a category, and how many mismatches of an array, are shown.
WC_DETAIL_EXPORT std::size_t set_detail_limit(std::size_t limit);

// Waits for every device that may have run a check, and acts on what failed there and on the host.
WC_DETAIL_EXPORT void synchronize_all();

// The same, but hands the findings over without acting on them.
[[nodiscard]] WC_DETAIL_EXPORT std::vector<finding> take_findings();

}  // namespace warpcheck
