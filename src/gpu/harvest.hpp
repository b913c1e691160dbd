// Reads what twins have written in their slots, and records it. That happens whenever the program has waited
// for the GPU, and otherwise on a thread of its own, so that no launch has to wait. All of it needs the
// process's lock.
#pragma once

#include <unordered_map>

#include "gpu/fault_reports.hpp"
#include "report/journal.hpp"

namespace warpcheck::gpu {

struct Process;

class Harvest {
 public:
  explicit Harvest(Process& process) : process_(process) {}

  void start_thread();
  // The result is the driver's, and may say that a kernel has ended the context.
  void after_wait(CUresult result, bool is_programs_own = true);
  void take_all() { take(0); }
  // From here on, a known fault is a new finding.
  void forget_findings() { findings_.clear(); }
  void forget_work() { has_work_ = false; }

 private:
  struct Watch {
    uint64_t recorded = 0;  // These two count threads.
    uint64_t seen = 0;
    int rounds = 0;  // In which it has kept changing.
    std::optional<report::Sink::Ticket> latest;
  };

  // A finding, and the latest slot that added to it.
  struct Known {
    // Unrolling can give one line several slots. Their threads are taken to be the same where they overlap.
    uint64_t new_threads_in(const rewrite::FaultSlot* other, const Fault& fault);

    report::Sink::Ticket ticket = 0;
    const rewrite::FaultSlot* slot = nullptr;
    uint64_t launch = 0;
    uint64_t first_thread = 0;
    uint64_t last_thread = 0;
    uint64_t threads = 0;
  };

  // A slot that is still changing is left for so many rounds, since a lower thread may yet report.
  void take(int patience);
  void take_slot(const LoadedTwin& twin, rewrite::FaultSlot& slot, int patience);
  void report_failure(CUresult error, bool is_programs_own);

  Process& process_;
  bool has_thread_ = false;
  bool has_work_ = false;
  std::optional<uint64_t> failed_context_;
  std::unordered_map<const rewrite::FaultSlot*, Watch> watches_;
  std::unordered_map<std::string, Known> findings_;  // By identity.
};

}  // namespace warpcheck::gpu
