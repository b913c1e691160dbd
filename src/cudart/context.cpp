#include "cudart/context.hpp"

#include <cstdio>

#include "cudart/host_memory.hpp"
#include "cudart/host_stack.hpp"

namespace warpcheck::cudart {
namespace {

constexpr size_t kMostPrinted = size_t{8} << 20;

// The rest is left for the program and for shadow memory.
uint64_t memory_capacity() { return host_memory() / 2; }

}  // namespace

Context::Context(std::mutex& mutex, report::Settings given_settings, int needed_arch)
    : settings(std::move(given_settings)),
      card(Card::for_arch(settings.arch != 0 ? settings.arch : needed_arch)),
      machine(memory_capacity(), settings.threads),
      checker(machine, settings, *report::JournalWriter::of_this_process(), symbolize),
      executor(mutex, machine, checker, settings.timeout_seconds),
      devices(settings.devices) {
  machine.seed = settings.seed;
  machine.print = [this](std::string_view text) {
    const std::lock_guard lock(printed_mutex_);
    printed_ += text;
    if (printed_.size() > kMostPrinted) std::fputs(std::exchange(printed_, {}).c_str(), stdout);
  };
  machine.print_error = [](std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); };
  for (int device = 0; device < settings.devices; ++device) reset_device(device);
}

std::shared_ptr<Stream> Context::add_stream(int device, unsigned flags, int priority, std::string name) {
  if (name.empty()) name = "stream " + std::to_string(++named_streams_);
  return devices[device].streams.emplace_back(
      std::make_shared<Stream>(++last_id, std::move(name), device, flags, priority));
}

void Context::reset_device(int device) {
  devices[device] = {.reachable_devices = uint64_t{1} << device,
                     .limits = {{cudaLimitStackSize, 1024},
                                {cudaLimitPrintfFifoSize, kMostPrinted},
                                {cudaLimitMallocHeapSize, 8 << 20},
                                {cudaLimitDevRuntimeSyncDepth, 2},
                                {cudaLimitDevRuntimePendingLaunchCount, 2048},
                                {cudaLimitMaxL2FetchGranularity, 64},
                                {cudaLimitPersistingL2CacheSize, 0}}};
  const std::string name =
      settings.devices == 1 ? "the default stream" : "the default stream of device " + std::to_string(device);
  devices[device].legacy_stream = add_stream(device, cudaStreamDefault, 0, name);
  devices[device].legacy_stream->is_legacy = true;
  executor.failure_on(device) = machine::Failure::none;
}

void Context::flush_printed() {
  const std::lock_guard lock(printed_mutex_);
  if (printed_.empty()) return;
  std::fwrite(printed_.data(), 1, printed_.size(), stdout);
  std::fflush(stdout);
  printed_.clear();
}

}  // namespace warpcheck::cudart
