#include "device/platform.hpp"

#include <cstdio>

#include "loader/host_stack.hpp"

namespace warpcheck::device {
namespace {

constexpr size_t kMostPrinted = size_t{8} << 20;

}  // namespace

Platform::Platform(std::mutex& mutex, report::Settings given_settings, const Card& given_card,
                   report::JournalWriter& journal)
    : settings(std::move(given_settings)),
      card(given_card),
      machine(settings.device_memory != 0 ? settings.device_memory : card.gigabytes << 30, settings.threads),
      checker(machine, settings, journal, loader::symbolize),
      host_watch(machine, checker.reporter, settings),
      runner(machine, checker, settings, journal, timelines, host_watch),
      executor(mutex, timelines, runner, host_watch, settings.timeout_seconds),
      contexts(settings.devices) {
  machine.seed = settings.seed;
  machine.print = [this](std::string_view text) {
    const std::lock_guard lock(printed_mutex_);
    printed_ += text;
    if (printed_.size() > kMostPrinted) std::fputs(std::exchange(printed_, {}).c_str(), stdout);
  };
  machine.print_error = [](std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); };
  for (int device = 0; device < settings.devices; ++device) start_context(device);
}

std::shared_ptr<Stream> Platform::make_stream(int device, std::string name) {
  auto stream = std::make_shared<Stream>();
  stream->id = ++last_id;
  stream->name = name.empty() ? "stream " + std::to_string(++numbered_streams_) : std::move(name);
  stream->device = device;
  return stream;
}

void Platform::start_context(int device) {
  const std::string name =
      settings.devices == 1 ? "the default stream" : "the default stream of device " + std::to_string(device);
  contexts[device] = {.legacy_stream = make_stream(device, name),
                      .reachable_devices = bit_of_device(device),
                      .limits = {{Limit::stack_size, 1024},
                                 {Limit::printf_buffer_size, kMostPrinted},
                                 {Limit::heap_size, 8 << 20},
                                 {Limit::nested_wait_depth, 2},
                                 {Limit::pending_nested_launches, 2048},
                                 {Limit::l2_fetch_granularity, 64},
                                 {Limit::persisting_l2_size, 0}},
                      .earlier_heap_blocks = machine.memory.heap_blocks_made(device)};
  contexts[device].legacy_stream->is_legacy = true;
  runner.failure_on(device) = machine::Failure::none;
}

void Platform::flush_printed() {
  const std::lock_guard lock(printed_mutex_);
  if (printed_.empty()) return;
  std::fwrite(printed_.data(), 1, printed_.size(), stdout);
  std::fflush(stdout);
  printed_.clear();
}

}  // namespace warpcheck::device
