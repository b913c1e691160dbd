// How findings travel from the checked processes to the command: a folder that the command makes, with a
// file that every process appends JSON lines to and some shared counters. Whatever has been written
// survives a crash, `_exit` or a signal.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <mutex>

#include "report/collection.hpp"

namespace warpcheck::report {

inline constexpr const char* kJournalVariable = "WARPCHECK_JOURNAL";
// The exit status when warpcheck could not do its job.
inline constexpr int kUncheckedStatus = 125;

// The folder that the variable named when this was first asked, or null outside the command.
const char* journal_folder();

// What all checked processes count together.
enum class Counter : uint8_t {
  launches,             // Those that have started.
  unselected_launches,  // Of those, the ones that the filters left unchecked.
  unfinished_launches,  // Issued, and not yet ended.
  launches_cut_short,   // Ended early by warpcheck.
  thread_instructions,  // Only if executions are counted.
  excused_races,
  tickets,
  lost_records,  // Findings that could not be written.
};

// Where detectors send findings. Callable from any thread.
class Sink {
 public:
  using Ticket = uint64_t;

  virtual ~Sink() = default;

  // Records a fault. A provisional one is what is known while its launch still runs: it stands only if
  // the process ends before the same fault is recorded in full.
  virtual Ticket record(const Finding& finding) = 0;
  virtual void record_provisional(const Finding& finding) = 0;
  // Adds to the count of a fault already recorded, for far less than it costs to describe it again.
  virtual void repeat(Ticket ticket, uint64_t count) = 0;
  // Counts a race that is accepted on purpose, and so is no finding.
  virtual void count_excused_race() = 0;
};

class JournalWriter final : public Sink {
 public:
  // Null when this process was not started by the command. Throws if the journal cannot be opened.
  static JournalWriter* of_this_process();

  explicit JournalWriter(const std::filesystem::path& folder);

  Ticket record(const Finding& finding) override;
  void record_provisional(const Finding& finding) override;
  void repeat(Ticket ticket, uint64_t count) override;
  void count_excused_race() override { add(Counter::excused_races); }
  // Returns the count as it was.
  uint64_t add(Counter counter, int64_t amount = 1);

  // While more holds have begun (1) than ended (-1), the command keeps this process's findings back until
  // they are settled. Those that never are stand.
  void hold(int change) { holds_ += change; }
  bool is_holding() const { return holds_ > 0; }
  // What has been held since the last call.
  std::map<Ticket, Finding> take_held();
  // A finding that does not stand is dropped. One that a test has shown is given its name.
  void settle(Ticket ticket, bool stands, const std::string& test);

 private:
  void append(const std::string& line);

  std::filesystem::path records_;
  uint64_t* shared_counters_;
  std::mutex held_mutex_;
  std::atomic<int> holds_ = 0;
  std::map<Ticket, Finding> held_;
};

class JournalReader {
 public:
  using OnNewFinding = std::function<void(const Finding&)>;

  // Starts an empty journal in an existing folder.
  JournalReader(std::filesystem::path folder, OnNewFinding on_new_finding);

  // Takes in what has been written since the last call.
  void poll();
  // Also takes in the provisional findings that were never completed, and the held ones that were never
  // settled.
  void finish();
  // Adds a finding of the reader's own.
  size_t add(Finding finding);

  const Collection& collection() const { return collection_; }
  uint64_t count(Counter counter) const;

 private:
  void take(const std::string& line);
  void settle(Sink::Ticket ticket, bool stands, const std::string& test);

  std::filesystem::path folder_;
  OnNewFinding on_new_finding_;
  std::streamoff consumed_ = 0;
  uint64_t damaged_records_ = 0;
  Collection collection_;
  std::unordered_map<Sink::Ticket, size_t> places_;
  std::map<std::string, Finding> provisional_;
  std::map<Sink::Ticket, Finding> held_;
};

}  // namespace warpcheck::report
