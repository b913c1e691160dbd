// What the host remembers of launches and labels, to turn a record's numbers back into names.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include <warpcheck/detail/origin.hpp>
#include <warpcheck/shape.hpp>

#include "report/finding.hpp"

namespace warpcheck::library {

struct ViewName {
  int argument = 0;      // From 1.
  std::string spelling;  // With its path, as in "graph.edges". Empty if the launch's text did not split.
};

}  // namespace warpcheck::library

// One place that launches one kernel. It is never destroyed, since a view may carry its number for ever.
struct warpcheck::detail::launch_site {
  uint32_t number = 0;
  std::string kernel;
  report::Frame place;  // Unknown for a plain launch.
  std::vector<std::string> arguments;
  std::vector<library::ViewName> views;  // Guarded by the lock in launches.cpp.
  std::atomic<bool> views_are_described = false;
};

namespace warpcheck::library {

using LaunchSite = detail::launch_site;

LaunchSite& add_launch_site(std::string kernel, report::Frame place, std::vector<std::string> arguments);

// Null or nothing for a number that was never given out.
const LaunchSite* launch_site_of(wc_bits tag);
std::optional<ViewName> view_name_of(wc_bits tag);
std::string kept_label(wc_bits label);

// "<<<(4,2,1), 128>>>"
std::string shape_text(const dims& grid, const dims& block);

struct Launch {
  const LaunchSite* site = nullptr;
  dims grid;
  dims block;
  const void* stream = nullptr;
  bool is_captured = false;  // A graph may run it again at any time.
  uint64_t times = 1;
  uint64_t sequence = 0;
};

// One device's launches since its failures were last collected. Callable from any thread.
class LaunchHistory {
 public:
  using Mark = uint64_t;

  void add(Launch launch);
  void withdraw(const Launch& refused);

  Mark mark() const;
  // Forgets the launches made before the mark: all, or those of one stream.
  void retire(Mark mark, std::optional<const void*> stream);

  std::vector<Launch> launches() const;
  // Whether there were too many to keep.
  bool has_gaps() const;

 private:
  Launch* find_recent(const Launch& launch);

  mutable std::mutex mutex_;
  std::vector<Launch> launches_;
  Mark next_ = 1;
  Mark last_dropped_ = 0;
};

}  // namespace warpcheck::library
