// Runs a test over the sizes and launch shapes that break kernels, and shrinks a failure. Needs no CUDA.
#pragma once

#include <chrono>
#include <optional>

#include <warpcheck/compare.hpp>
#include <warpcheck/findings.hpp>

namespace warpcheck {

struct sweep_case {
  dims size;           // Width, height and depth. Those that the sweep does not have are 1.
  index_t offset = 0;  // Elements by which the body should move its pointers off their alignment.
  shape launch;        // It covers the size, unless the sweep has grid_stride().
  shape first_launch;  // The sweep's first block, covering the size.

  int dimensions = 1;
  index_t work_offset = 0;      // OpenCL's first global id, along each of the sweep's dimensions.
  bool is_non_uniform = false;  // OpenCL's range ends with the size, in groups that are not whole.

  index_t count() const { return size.x * size.y * size.z; }

  // Along each axis, and never 0.
  dims threads() const {
    const auto along = [this](index_t dims::* axis) {
      const index_t whole = launch.grid.*axis * (launch.block.*axis);
      return is_non_uniform && size.*axis > 0 && size.*axis < whole ? size.*axis : whole;
    };
    return {along(&dims::x), along(&dims::y), along(&dims::z)};
  }
};

// True if no case failed.
struct sweep_result {
  std::vector<sweep_case> passed;  // Both smallest first, with those that shrinking tried.
  std::vector<sweep_case> failed;
  std::vector<finding> findings;  // Of the smallest failing case.
  std::string pattern;            // "n % 128 != 0": true of every failing case and no other. May be empty.
  std::string replay;             // A shell command.
  std::string report;

  explicit operator bool() const { return failed.empty(); }
};

namespace detail {

using sweep_body = std::function<void(const sweep_case&)>;

struct sweep_plan {
  int dimensions = 1;
  std::vector<dims> tiles;
  std::vector<dims> extra_sizes;
  std::vector<dims> blocks;
  std::vector<index_t> offsets{0};
  std::vector<index_t> work_offsets{0};
  std::vector<std::function<bool(const sweep_case&)>> constraints;
  shape_limits limits;
  bool any_block = false;
  bool grid_stride = false;
  bool huge_sizes = false;
  bool non_uniform_groups = false;
  index_t most_elements = index_t{1} << 18;
  std::size_t most_cases = 200;
  std::optional<std::chrono::duration<double>> time_limit;
};

WC_DETAIL_EXPORT std::vector<sweep_case> cases_of(const sweep_plan& plan);
WC_DETAIL_EXPORT sweep_result run_sweep(const sweep_plan& plan, const sweep_body& body, source_place place,
                                        bool reports);

}  // namespace detail

// wc::sweep().block(128).run([](const wc::sweep_case& c) { ... });
// Settings that allow no case throw std::invalid_argument.
class sweep {
  using place = detail::source_place;

 public:
  explicit sweep(int dimensions = 1) { plan_.dimensions = dimensions; }

  // Each call of these three adds one more.
  sweep& block(dims threads) { return add(plan_.blocks, threads); }
  sweep& tile(dims elements) { return add(plan_.tiles, elements); }
  sweep& size(dims elements) { return add(plan_.extra_sizes, elements); }

  // For a kernel that claims to work with every block: one thread, parts of warps, primes and the largest.
  sweep& any_block() { return set(plan_.any_block, true); }
  // For a kernel that loops over its elements: adds grids that are too small to cover them.
  sweep& grid_stride() { return set(plan_.grid_stride, true); }
  sweep& offsets(std::vector<index_t> elements = {0, 1, 2, 3}) {
    return set(plan_.offsets, std::move(elements));
  }
  // These two are for OpenCL, where wc::opencl::sweep_for sets them.
  sweep& work_offsets(std::vector<index_t> first_ids = {0, 1, 1009}) {
    return set(plan_.work_offsets, std::move(first_ids));
  }
  sweep& non_uniform_groups(bool adds = true) { return set(plan_.non_uniform_groups, adds); }
  // Adds a few sizes either side of 2^31 elements, whatever max_elements() says.
  sweep& huge_sizes() { return set(plan_.huge_sizes, true); }

  // `within(wc::limits_of(kernel))`
  sweep& within(shape_limits limits) { return set(plan_.limits, limits); }
  sweep& where(std::function<bool(const sweep_case&)> allows) {
    return add(plan_.constraints, std::move(allows));
  }

  sweep& max_elements(index_t count) { return set(plan_.most_elements, count); }
  // Shrinking may run three times as many again.
  sweep& max_cases(std::size_t count) { return set(plan_.most_cases, count); }
  // No case starts after this time, the first excepted. Shrinking may take as long again.
  sweep& max_time(std::chrono::duration<double> time) { return set(plan_.time_limit, std::optional(time)); }

  // Smallest first, and the same on every run.
  [[nodiscard]] std::vector<sweep_case> cases() const { return detail::cases_of(plan_); }

  // A case fails by a finding, an exception or a GoogleTest failure. The smallest fails the running test;
  // outside a test it meets the failure action, which by default throws.
  sweep_result run(const detail::sweep_body& body, place at = place::current()) const {
    return detail::run_sweep(plan_, body, at, true);
  }

  // The same, but a failure is only returned.
  [[nodiscard]] sweep_result search(const detail::sweep_body& body, place at = place::current()) const {
    return detail::run_sweep(plan_, body, at, false);
  }

 private:
  template <class T>
  sweep& add(std::vector<T>& list, T value) {
    list.push_back(std::move(value));
    return *this;
  }
  template <class T>
  sweep& set(T& setting, T value) {
    setting = std::move(value);
    return *this;
  }

  detail::sweep_plan plan_;
};

// Makes a sweep's body of `compute`, which returns a case's result as an array. That must match its result
// with the sweep's first block.
template <class Compute>
static auto same_for_every_shape(Compute compute, tolerance allowed = {},
                                 detail::source_place place = detail::source_place::current()) {
  return [compute, allowed, place](const sweep_case& current) {
    sweep_case first = current;
    first.launch = current.first_launch;
    first.is_non_uniform = false;
    const auto expected = compute(first);
    detail::expect_arrays(place, "this shape's result, the first shape's, tolerance", compute(current),
                          expected, allowed);
  };
}

}  // namespace warpcheck
