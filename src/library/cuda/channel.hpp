// The way from one CUDA device's failed checks to the host.
//
// Records go straight to host memory, where they outlive the context, and where a synchronisation that finds
// none needs no copy. Counts stay in each module's device variable, where atomics are fast.
#pragma once

#include <chrono>
#include <memory>

#include <warpcheck/detail/cuda_abi.hpp>

#include "library/decoder.hpp"

namespace warpcheck::library::cuda {

using Api = detail::cuda_api;
using Module = detail::cuda_module;

bool is_cpu_device();

// The source files that hold checks. Callable from any thread.
class ModuleList {
 public:
  void add(const Module* module);
  void remove(const Module* module);
  std::vector<const Module*> modules() const;
  // Grows whenever the list changes.
  uint64_t version() const { return version_; }

 private:
  mutable std::mutex mutex_;
  std::vector<const Module*> modules_;
  std::atomic<uint64_t> version_ = 1;
};

// Where a member takes an Api, the channel's device must be current. Each `int` result is a cudaError_t.
class Channel {
 public:
  explicit Channel(const ModuleList& modules) : modules_(modules) {}

  LaunchHistory& history() { return history_; }

  // Points every module at the log. Cheap when there is nothing to do.
  void connect(const Api& api);
  bool is_connected(const Api& api);

  // Takes all records. If there are any, it waits for the device, so that their counts are final.
  // `is_idle` says that the device has been waited for since connect().
  int collect(const Api& api, bool is_idle, Failures& failures);

  // Takes what is in host memory, without calling CUDA.
  void salvage(Failures& failures);

  void forget(const Module* module);

 private:
  using Clock = std::chrono::steady_clock;
  using Log = detail::record_log<detail::bank_sites>;
  using EarlyLog = detail::record_log<detail::early_sites>;

  // How sure it is that a module's early log has nothing more to give.
  enum class Early { unread, read_while_busy, done };

  struct Link {
    const Module* module = nullptr;
    detail::module_state* state = nullptr;  // On the device.
    wc_word table = 0;
    Early early = Early::unread;
    std::unique_ptr<EarlyLog> early_copy;  // In case the context ends before the next collection.
  };

  int open(const Api& api);
  int link_modules(const Api& api);
  int write_control(const Api& api, const Link& link);
  int read_early_log(const Api& api, Link& link);
  int drain(const Api& api, bool is_idle, Failures& failures);
  int drain_table(const Api& api, wc_slot* table, size_t size, std::vector<wc_slot>& slots);
  int drain_bank(const Api& api, Log& log, Failures& failures);
  int drain_early_log(const Api& api, Link& link, Failures& failures);
  void take_host_copies(Failures& failures);

  const ModuleList& modules_;
  LaunchHistory history_;

  // These let a launch see without the lock that all is in order.
  std::atomic<uint64_t> connected_version_ = 0;
  std::atomic<bool> traps_ = false;
  std::atomic<Log*> mapped_logs_ = nullptr;
  std::atomic<Clock::time_point> last_seen_mapped_;

  std::mutex mutex_;  // For the rest.
  CUstream_st* stream_ = nullptr;
  Log* logs_ = nullptr;  // One for each bank. Never freed.
  Log* logs_on_device_ =
      nullptr;  // Null if the device cannot map host memory: early logs then serve for good.
  size_t bank_ = 0;
  wc_word next_table_ = 1;
  std::vector<Link> links_;
};

// Lets this thread make calls that a stream capture, its own or another thread's, would otherwise forbid.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Api& api) : api_(api) { api_.exchange_capture_mode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { api_.exchange_capture_mode(&mode_); }

 private:
  const Api& api_;
  int mode_ = 2;  // cudaStreamCaptureModeRelaxed
};

}  // namespace warpcheck::library::cuda
