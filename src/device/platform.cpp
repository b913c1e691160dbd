#include "device/platform.hpp"

#include "report/names.hpp"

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
      executor(mutex, timelines, runner, host_watch, settings.timeout_seconds) {
  if (settings.shows_all) report::show_all();
  machine.seed = settings.seed;
  machine.print = [this](std::string_view text) {
    const std::lock_guard lock(printed_mutex_);
    printed_ += text;
    if (printed_.size() > kMostPrinted) std::fputs(std::exchange(printed_, {}).c_str(), stdout);
  };
  machine.print_error = [](std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); };
  for (int device = 0; device < settings.devices; ++device) add_context(device);
}

std::shared_ptr<Stream> Platform::make_stream(const Context& context, std::string name) {
  auto stream = std::make_shared<Stream>();
  stream->id = ++last_id;
  stream->name = name.empty() ? "stream " + std::to_string(++numbered_streams_) : std::move(name);
  stream->device = context.device;
  stream->context = context.id;
  return stream;
}

Context& Platform::add_context(int device) {
  Context& context =
      contexts.emplace_back(Context{.id = static_cast<int>(contexts.size()), .device = device});
  restart(context);
  return context;
}

void Platform::restart(Context& context) {
  std::string name = "the default stream";
  if (!context.is_primary()) {
    name += " of context " + std::to_string(context.id - settings.devices + 1);
  } else if (settings.devices > 1) {
    name += " of device " + std::to_string(context.device);
  }
  context = {.id = context.id,
             .device = context.device,
             .life = context.life,
             .legacy_stream = make_stream(context, name),
             .reachable_devices = bit_of_device(context.device),
             .limits = {{Limit::stack_size, 1024},
                        {Limit::printf_buffer_size, kMostPrinted},
                        {Limit::heap_size, 8 << 20},
                        {Limit::nested_wait_depth, 2},
                        {Limit::pending_nested_launches, 2048},
                        {Limit::l2_fetch_granularity, 64},
                        {Limit::persisting_l2_size, 0}},
             .earlier_heap_blocks = machine.memory.heap_blocks_made(context.device)};
  context.legacy_stream->is_legacy = true;
}

void Platform::flush_printed() {
  const std::lock_guard lock(printed_mutex_);
  if (printed_.empty()) return;
  std::fwrite(printed_.data(), 1, printed_.size(), stdout);
  std::fflush(stdout);
  printed_.clear();
}

}  // namespace warpcheck::device
