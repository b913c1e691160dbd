#include "library/cuda/devices.hpp"

#include <dlfcn.h>

#include <array>

#include "library/cuda/errors.hpp"

namespace warpcheck::library::cuda {
namespace {

constexpr int kMostDevices = 256;

// Asks the driver without starting it, since the runtime would make a context in order to answer. The CPU
// device has no driver, and its contexts cost nothing.
class DriverProbe {
 public:
  DriverProbe() : driver_(is_cpu_device() ? nullptr : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) {}
  DriverProbe(const DriverProbe&) = delete;
  DriverProbe& operator=(const DriverProbe&) = delete;
  ~DriverProbe() {
    if (driver_ != nullptr) dlclose(driver_);
  }

  bool has_started() const {
    int count = 0;
    return is_cpu_device() || call("cuDeviceGetCount", &count);
  }

  bool has_context(int device) const {
    int handle = 0;
    unsigned flags = 0;
    int is_active = 0;
    return is_cpu_device() ||
           (call("cuDeviceGet", &handle, device) &&
            call("cuDevicePrimaryCtxGetState", handle, &flags, &is_active) && is_active != 0);
  }

 private:
  template <class... Arguments>
  bool call(const char* name, Arguments... arguments) const {
    void* function = driver_ == nullptr ? nullptr : dlsym(driver_, name);
    return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == kSuccess;
  }

  void* driver_;
};

class Devices final : public Backend {
 public:
  // Never destroyed: failures are reported after static destructors have run.
  static Devices& instance() {
    static Devices& devices = *new Devices;
    return devices;
  }

  ModuleList& modules() { return modules_; }

  Channel* channel(int device) {
    if (device < 0 || device >= kMostDevices) return nullptr;
    if (Channel* known = channels_[device]) return known;
    const std::scoped_lock lock(mutex_);
    if (channels_[device] == nullptr) channels_[device] = new Channel(modules_);
    return channels_[device];
  }

  void wait_for_all(Outcome& outcome) override {
    for_each_in_use([&](const Api& api, Channel& channel) {
      Waited waited = wait(api, std::nullopt);
      append(outcome.checks, std::move(waited.checks));
      if (waited.error == kSuccess) return;
      outcome.faults.push_back(
          describe_error(api, waited.error, "cudaDeviceSynchronize()", {}, &channel.history()));
    });
  }

  void salvage(Failures& checks) override {
    for (Channel* channel : channels_) {
      if (channel != nullptr) channel->salvage(checks);
    }
  }

  void apply_trap_setting() override {
    for_each_in_use([](const Api& api, Channel& channel) { channel.connect(api); });
  }

  // A shared library is being unloaded, and its counts with it.
  void unload(const Module* module) {
    if (!is_exiting()) {
      Outcome outcome;
      wait_for_all(outcome);
      hold(std::move(outcome.checks));
    }
    modules_.remove(module);
    for (Channel* channel : channels_) {
      if (channel != nullptr) channel->forget(module);
    }
  }

 private:
  Devices() { add_backend(*this); }

  // Makes each device that has a context current in turn. One that was reset still has its log to give.
  template <class Visit>
  void for_each_in_use(const Visit& visit) {
    const std::vector<const Module*> modules = modules_.modules();
    const DriverProbe driver;
    int count = 0;
    if (modules.empty() || !driver.has_started()) return;
    const Api& api = *modules.front()->api;
    const int original = current_device(api);
    if (original < 0 || api.device_count(&count) != kSuccess) return;
    int selected = original;
    for (int device = 0; device < std::min(count, kMostDevices); ++device) {
      if (!driver.has_context(device)) {
        Failures before_reset;
        if (Channel* known = channels_[device]) known->salvage(before_reset);
        hold(std::move(before_reset));
      } else if (device == selected || api.select_device(device) == kSuccess) {
        selected = device;
        visit(api, *channel(device));
      }
    }
    // Selecting a device makes its context, which is not worth doing on the way out.
    if (selected != original && !is_exiting()) api.select_device(original);
  }

  ModuleList modules_;
  std::mutex mutex_;
  std::array<std::atomic<Channel*>, kMostDevices> channels_{};
};

}  // namespace

Channel* channel_of(int device) { return Devices::instance().channel(device); }

int current_device(const Api& api) {
  int device = 0;
  return api.current_device(&device) == kSuccess ? device : -1;
}

uint64_t code_version() { return Devices::instance().modules().version(); }

Waited wait(const Api& api, std::optional<CUstream_st*> stream) {
  Waited waited;
  Channel* channel = channel_of(current_device(api));
  if (channel != nullptr) channel->connect(api);
  const LaunchHistory::Mark mark = channel == nullptr ? 0 : channel->history().mark();
  waited.error = stream ? api.synchronize_stream(*stream) : api.synchronize_device();
  if (channel == nullptr) return waited;
  if (is_kernel_fault(waited.error)) channel->salvage(waited.checks);
  if (waited.error == kSuccess) waited.error = channel->collect(api, !stream, waited.checks);
  if (waited.error == kSuccess) channel->history().retire(mark, stream);
  return waited;
}

void throw_call_error(const Api& api, int error, const std::string& call, const report::Frame& place) {
  Channel* channel = is_kernel_fault(error) ? channel_of(current_device(api)) : nullptr;
  const Failure failure = describe_error(api, error, call, {place}, channel ? &channel->history() : nullptr);
  api.clear_error();
  if (const auto leave_test = current_test_hooks().leave_without_device;
      leave_test && detail::is_missing_device(error)) {
    leave_test(api.error_name(error), place.file.c_str(), place.line);
  }
  if (channel == nullptr) throw cuda_error(error, {publish(failure)});
  Outcome outcome{.faults = {failure}};
  channel->salvage(outcome.checks);
  throw cuda_error(error, act_on(std::move(outcome)));
}

void synchronize(const Api& api, std::optional<CUstream_st*> stream, const std::string& call,
                 const report::Frame& place) {
  Waited waited = wait(api, stream);
  Outcome outcome{.checks = std::move(waited.checks)};
  if (is_kernel_fault(waited.error)) {
    Channel* channel = channel_of(current_device(api));
    outcome.faults = {
        describe_error(api, waited.error, call, {place}, channel ? &channel->history() : nullptr)};
  } else if (waited.error != kSuccess) {
    hold(std::move(outcome.checks));
    throw_call_error(api, waited.error, call, place);
  }
  deliver(std::move(outcome));
}

}  // namespace warpcheck::library::cuda

namespace warpcheck::detail {

using namespace library::cuda;

void add_module(const cuda_module* module) {
  Devices::instance().modules().add(module);
  library::wait_for_devices_before_exit_handlers();
}

void remove_module(const cuda_module* module) noexcept { Devices::instance().unload(module); }

void check_call(const cuda_api& api, int error, const char* text, source_place place) {
  if (error != kSuccess) throw_call_error(api, error, text, library::frame_of(place));
  const std::string_view call = text;
  if (call.ends_with("cudaDeviceReset()")) return;  // Any further call could make a new context.
  const int device = current_device(api);
  Channel* channel = channel_of(device);
  if (channel == nullptr) return;
  if (call.ends_with("cudaDeviceSynchronize()")) {
    library::hold(wait(api, std::nullopt).checks);  // To learn whether it was a clean one.
  } else if (!channel->is_connected(api) && DriverProbe().has_context(device)) {
    channel->connect(api);
  }
}

void synchronize_device(const cuda_api& api, source_place place) {
  library::cuda::synchronize(api, std::nullopt, "cudaDeviceSynchronize()", library::frame_of(place));
}

void synchronize_stream(const cuda_api& api, CUstream_st* stream, source_place place) {
  library::cuda::synchronize(api, stream, "cudaStreamSynchronize()", library::frame_of(place));
}

}  // namespace warpcheck::detail
