// What one launch has shown of one fault: the threads that have it, and its best description so far.
#pragma once

#include "machine/access.hpp"
#include "report/races.hpp"

namespace warpcheck::detect {

class Tally {
 public:
  // For a fault that an earlier launch recorded. It is described again only if it turns out wider.
  void follow(std::string identity, report::RaceWidth width);
  void count(const machine::Place& place, const machine::Access* access);
  // The widest pair of a race is named, and then the lowest thread, whichever the schedule ran first.
  bool prefers(const machine::Place& place, report::RaceWidth width) const;
  void offer(report::Finding finding, const machine::Place& place, report::RaceWidth width);
  // Adds another line of the fault, unless the finding names it already.
  void add_other(std::string_view role, report::Stack stack);
  // Takes in another race on the same object.
  void join(Tally other);

  bool is_described() const { return finding_.has_value(); }
  uint64_t threads() const { return threads_; }
  report::RaceWidth width() const { return width_; }
  // Needs a description.
  report::Finding complete(const machine::Launch& launch) const;

 private:
  struct Counted {
    uint64_t block = UINT64_MAX;
    machine::Lanes lanes = 0;
  };

  void add_elements(const machine::Access& access, machine::Lanes lanes);
  void list_sides_of(const report::Finding& race);
  report::Reach threads_in_block(const machine::LaunchConfig& config) const;

  std::optional<report::Finding> finding_;
  std::string identity_;  // Of its first description, which the journal may have seen.
  report::RaceWidth width_ = report::RaceWidth::none;
  uint64_t named_ = UINT64_MAX;  // These three count threads through the whole grid.
  uint64_t lowest_ = UINT64_MAX;
  uint64_t highest_ = 0;
  std::vector<report::Related> others_;

  uint64_t threads_ = 0;
  report::Reach blocks_;
  report::Reach elements_;  // Of the access's own size.
  uint64_t region_ = 0;     // The address of the first that the fault touched.
  std::array<machine::Lanes, 32> lanes_{};
  std::unordered_map<const machine::Warp*, Counted> counted_;  // Warps are reused, so this stays small.
};

}  // namespace warpcheck::detect
