// Turns what detectors notice into findings: one for each fault, however many threads and launches hit it.
#pragma once

#include <unordered_set>

#include "machine/access.hpp"
#include "report/journal.hpp"
#include "report/races.hpp"

namespace warpcheck::detect {

using machine::Lanes;
using machine::Launch;
using machine::Place;
using report::Finding;
using report::Kind;

// Gives the source of return addresses in host code.
using HostSymbolizer = std::function<report::Stack(std::span<void* const>)>;

template <class... Values>
uint64_t hash_of(Values... values) {
  uint64_t hash = 1;
  ((hash = machine::mix(hash, static_cast<uint64_t>(values))), ...);
  return hash;
}
inline uint64_t hash_of_pointer(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }
uint64_t hash_of_stack(const machine::CallStack& stack);

// Equal for ops on one line of source, reached by the same calls. Without line information, that is a
// function.
uint64_t line_of(const Place& place);

std::string kernel_name(const machine::Kernel& kernel);
// "<<<8, 128>>>"
std::string shape_of(const machine::LaunchConfig& config);
report::ThreadId thread_at(const Launch& launch, uint64_t block, uint32_t thread);
// "block (7,0,0) thread (113,0,0)"
std::string text_of(const report::ThreadId& thread);

// Adds that remedy where the lines that matter are missing. The last related stack must be the launch's.
void ask_for_lines(Finding& finding);

// On a race that an exemption might cover.
enum class Verdict : uint8_t {
  stands,
  excused,
  open,  // Only later work can tell.
};

// An exemption that only the rest of the run can grant or refuse.
struct Doubt {
  uint64_t id = 0;                 // Conflicts that share it share their fate.
  std::function<Verdict()> judge;  // It is asked when the launch ends.
};

class Tally;

// Every method may be called from any thread.
class Reporter final : public machine::Observer {
 public:
  // Called only when its result is needed. It finds the kernel, the stack and the first thread filled in.
  using Describe = std::function<void(Finding&)>;

  Reporter(report::Sink& sink, HostSymbolizer symbolize) : sink_(sink), symbolize_(std::move(symbolize)) {}

  // Faults of one kind and key, in one kernel, are one finding.
  // With an access, its lanes' offsets are kept for the picture of what the fault touched.
  void note(const Place& place, Kind kind, uint64_t key, const Describe& describe,
            const machine::Access* access = nullptr);
  // A race with a doubt joins the finding of its key only if it stands.
  void note_race(const Place& place, uint64_t key, report::RaceWidth width, const std::optional<Doubt>& doubt,
                 const Describe& describe);
  // Does nothing unless a launch has left the doubt open.
  void settle_open_race(uint64_t doubt, bool stands);
  // Races of one key are counted once.
  void note_excused_race(uint64_t key);
  void note_excused_race(const Launch& launch, uint64_t key) {
    note_excused_race(hash_of(key, Kind::data_race, hash_of_pointer(&launch.kernel())));
  }
  // Adds a line to a fault just noted, unless its finding names that line already or was recorded earlier.
  void note_also(const Launch& launch, Kind kind, uint64_t key, std::string_view role,
                 std::span<const machine::Site* const> sites);
  void note_host(const machine::CallStack& stack, Kind kind, uint64_t key, const Describe& describe);

  report::Stack stack_of(std::span<const machine::Site* const> sites) const;
  report::Stack stack_of(const machine::CallStack& stack) const;
  // Leaves out the host function that stands for the kernel.
  report::Stack launch_stack(const machine::CallStack& stack, std::string_view kernel) const;

  // Whether a finding that is complete has been an error.
  bool has_recorded_error() const { return has_recorded_error_; }

  // From here on, a known fault is a new finding. No launch should be under way.
  void forget_findings();

  void on_launch_start(Launch& launch) override;
  void on_launch_end(Launch& launch) override;

 private:
  struct Fault {
    Kind kind;
    uint64_t key;
    report::RaceWidth width = report::RaceWidth::none;
  };
  struct Recorded {
    report::Sink::Ticket ticket = 0;
    std::string identity;
    report::RaceWidth width = report::RaceWidth::none;
  };
  struct Tallies;
  struct OpenRace {
    uint64_t key;
    Finding finding;
  };

  // Keys whose findings the journal would merge share one tally, so that a thread counts once. A load and an
  // inlined atomic on one line are such a pair.
  std::optional<uint64_t> shared_key_of(uint64_t key);
  uint64_t share_key(uint64_t key, const Finding& finding, const Launch& launch);
  Tally& tally_for(Tallies& tallies, uint64_t key);
  void note_in(Tallies& tallies, const Place& place, Fault fault, const Describe& describe,
               const machine::Access* access);
  static Finding complete(const Tally& tally, const Launch& launch);
  void keep_open(uint64_t doubt, uint64_t key, const Tally& tally, const Launch& launch);
  void settle_doubts(Tallies& tallies, const Launch& launch);
  // Needs the lock.
  void record(uint64_t key, const Finding& finding);
  Finding describe_at(const Place& place, Kind kind, const Describe& describe) const;

  report::Sink& sink_;
  HostSymbolizer symbolize_;
  std::atomic<bool> has_recorded_error_ = false;
  std::mutex mutex_;
  std::unordered_map<uint64_t, Recorded> tickets_;
  std::unordered_map<uint64_t, uint64_t> shared_keys_;
  std::unordered_set<uint64_t> excused_;
  std::unordered_map<uint64_t, OpenRace> open_races_;  // By doubt.
};

}  // namespace warpcheck::detect
