// Checks and views in SYCL kernels, and the host calls that collect their failures.
#pragma once

#ifndef SYCL_LANGUAGE_VERSION
#error "<warpcheck/sycl.hpp> needs a SYCL compiler, such as `icpx -fsycl`"
#endif

#include <warpcheck/detail/sycl_abi.hpp>
#include <warpcheck/detail/sycl_module.hpp>
#include <warpcheck/sweep.hpp>
#include <warpcheck/warpcheck.hpp>

namespace warpcheck {
namespace detail {

class linked_sycl_queue final : public sycl_queue {
 public:
  explicit linked_sycl_queue(sycl::queue queue) : queue_(std::move(queue)) {}

  bool is_same_as(const sycl_queue& other) const override { return queue_ == queue_of(other); }
  bool shares_log_with(const sycl_queue& other) const override {
    return queue_.get_context() == queue_of(other).get_context() &&
           queue_.get_device() == queue_of(other).get_device();
  }
  void wait() override { queue_.wait_and_throw(); }

  void read_log(std::size_t offset, std::size_t bytes, void* to) override {
    queue_.memcpy(to, sycl_log, bytes, offset).wait();
  }
  void clear_log() override {
    const std::vector<char> zeros(sizeof(wc_queue_log));
    queue_.memcpy(sycl_log, zeros.data(), zeros.size(), 0).wait();
  }

  bool can_read(const void* memory) const override {
    return sycl::get_pointer_type(memory, queue_.get_context()) != sycl::usm::alloc::unknown;
  }
  void read(void* to, const void* from, std::size_t bytes) override { queue_.memcpy(to, from, bytes).wait(); }

 private:
  static const sycl::queue& queue_of(const sycl_queue& other) {
    return static_cast<const linked_sycl_queue&>(other).queue_;
  }

  sycl::queue queue_;
};

template <int Rank>
sycl::range<Rank> sycl_range_of(const dims& size) {
  const auto x = static_cast<std::size_t>(size.x);
  [[maybe_unused]] const auto y = static_cast<std::size_t>(size.y);
  if constexpr (Rank == 1) {
    return {x};
  } else if constexpr (Rank == 2) {
    return {y, x};
  } else {
    return {static_cast<std::size_t>(size.z), y, x};
  }
}

// An accessor to a part of a buffer has the buffer's strides, which only its addresses tell.
template <class Accessor, int... Dimensions>
auto view_of_accessor(const Accessor& accessor, std::integer_sequence<int, Dimensions...> /*dimensions*/,
                      source_place place) {
  constexpr int rank = sizeof...(Dimensions);
  auto* first = &accessor[sycl::id<rank>()];
  const auto stride = [&](int dimension) {
    sycl::id<rank> next;
    next[dimension] = 1;
    return dimension == rank - 1 ? 1 : &accessor[next] - first;
  };
  return view<std::remove_pointer_t<decltype(first)>, rank>(first, {accessor.get_range()[Dimensions]...},
                                                            {stride(Dimensions)...}, place);
}

}  // namespace detail

// From now on, wc::take_findings, tests, sweeps, array comparisons and the program's exit wait for this queue
// and collect its device's failures. The library keeps the queue alive.
inline void watch(const sycl::queue& queue, detail::source_place place = detail::source_place::current()) {
  detail::watch_sycl_queue(std::make_shared<detail::linked_sycl_queue>(queue), place);
}

// Waits for the queue, keeps its failures for the next collection, and lets go of it.
inline void unwatch(const sycl::queue& queue, detail::source_place place = detail::source_place::current()) {
  detail::linked_sycl_queue linked(queue);
  detail::unwatch_sycl_queue(linked, place);
}

// Watches the queue, waits for it, and acts on its device's failures and the host's.
inline void synchronize(const sycl::queue& queue,
                        detail::source_place place = detail::source_place::current()) {
  detail::synchronize_sycl_queue(std::make_shared<detail::linked_sycl_queue>(queue), place);
}

// A view of an accessor or a local_accessor, inside a kernel, or of a host_accessor.
template <class Accessor>
auto view_of(const Accessor& accessor, detail::source_place place = detail::source_place::current()) {
  constexpr int rank = decltype(accessor.get_range())::dimensions;
  return detail::view_of_accessor(accessor, std::make_integer_sequence<int, rank>(), place);
}

inline shape_limits limits_of(const sycl::device& device) {
  const sycl::range<3> most = device.get_info<sycl::info::device::max_work_item_sizes<3>>();
  shape_limits limits;
  limits.block = {most[2], most[1], most[0]};
  limits.threads = static_cast<index_t>(device.get_info<sycl::info::device::max_work_group_size>());
  return limits;
}

// A sweep's case as SYCL orders dimensions, with the width last.
template <int Rank = 1>
sycl::nd_range<Rank> nd_range_of(const sweep_case& current) {
  if (current.dimensions != Rank || current.work_offset != 0 || current.is_non_uniform) {
    throw std::invalid_argument(
        "nd_range_of<Rank> needs a sweep of that many dimensions, with no work offsets or non-uniform "
        "groups");
  }
  return {detail::sycl_range_of<Rank>(current.threads()), detail::sycl_range_of<Rank>(current.launch.block)};
}

}  // namespace warpcheck
