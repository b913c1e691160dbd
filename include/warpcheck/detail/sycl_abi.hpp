// What the headers and the host library agree on for SYCL. The library links no SYCL: it calls the program's.
#pragma once

#include <memory>

#include <warpcheck/detail/config.hpp>

namespace warpcheck::detail {

// Each member that uses the device waits for its own work, and may throw.
class sycl_queue {
 public:
  virtual ~sycl_queue() = default;

  virtual bool is_same_as(const sycl_queue& other) const = 0;
  virtual bool shares_log_with(const sycl_queue& other) const = 0;
  virtual void wait() = 0;
  virtual void read_log(std::size_t offset, std::size_t bytes, void* to) = 0;
  virtual void clear_log() = 0;

  // Whether this is USM of the queue's context.
  virtual bool can_read(const void* memory) const = 0;
  virtual void read(void* to, const void* from, std::size_t bytes) = 0;
};

WC_DETAIL_EXPORT void watch_sycl_queue(std::shared_ptr<sycl_queue> queue, source_place place);
WC_DETAIL_EXPORT void unwatch_sycl_queue(sycl_queue& queue, source_place place);
WC_DETAIL_EXPORT void synchronize_sycl_queue(const std::shared_ptr<sycl_queue>& queue, source_place place);

}  // namespace warpcheck::detail
