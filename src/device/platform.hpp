// All that exists once a process has begun to use its devices.
#pragma once

#include <any>

#include "device/card.hpp"
#include "device/context.hpp"
#include "device/execution/executor.hpp"
#include "device/host_watch/host_watch.hpp"

namespace warpcheck::device {

struct Platform {
  Platform(std::mutex& mutex, report::Settings given_settings, const Card& given_card,
           report::JournalWriter& journal);

  // With no name, it is given a number.
  std::shared_ptr<Stream> make_stream(const Context& context, std::string name = {});
  Context& add_context(int device);
  // Gives the context the state that it began with.
  void restart(Context& context);
  // Writes out what kernels have printed, as CUDA does when the host waits for them.
  void flush_printed();

  // The state that one family of calls keeps to itself. It is made on first use.
  template <class State>
  State& state() {
    for (std::any& existing : states_) {
      if (auto* found = std::any_cast<State>(&existing)) return *found;
    }
    return states_.emplace_back().emplace<State>();
  }

  const report::Settings settings;
  const Card& card;
  machine::Machine machine;
  detect::Checker checker;
  HostWatch host_watch;
  Timelines timelines;
  Runner runner;
  Executor executor;
  std::deque<Context> contexts;  // By id.
  Handles<Stream> streams;
  Handles<Event> events;
  std::vector<std::shared_ptr<Capture>> captures;
  uint64_t last_id = 0;

 private:
  std::deque<std::any> states_;
  uint64_t numbered_streams_ = 0;
  std::mutex printed_mutex_;
  std::string printed_;
};

}  // namespace warpcheck::device
