// Where each undefined value came from, and the findings that say so.
#pragma once

#include "detect/target.hpp"
#include "detect/written_range.hpp"

namespace warpcheck::detect {

// Marks the origin of a quotient or a remainder by zero.
inline constexpr machine::Origin kByZero = machine::kComputed >> 1;

// A call that the host carries out in place of kernels.
struct HostCall {
  std::string_view name;
  const machine::CallStack& issued_at;
};

// Every method may be called from any thread.
class UndefinedValues {
 public:
  UndefinedValues(Reporter& reporter, Targets& targets) : reporter_(reporter), targets_(targets) {}

  // These give the origin of a new value.
  machine::Origin loaded(const machine::Access& access, int lane,
                         const std::function<UnwrittenRange()>& find_range);
  machine::Origin shuffled(const Place& place);
  machine::Origin divided(const Place& place);
  // The origin of a computed value once a lane has stored it in global memory. It names the first such store.
  machine::Origin parked(const Place& store, machine::Origin origin);
  // The same two for a call, which takes values through an operand and stores its results.
  machine::Origin taken(const HostCall& call, const std::string& operand, const machine::Region& region,
                        const std::function<std::vector<std::string>()>& make_notes = {});
  machine::Origin parked(const HostCall& call, machine::Origin origin);

  // The consequence ends a sentence about the value, as "decides a branch" does.
  void report_use(const Place& place, std::string_view consequence, machine::Origin origin);
  void report_use(const HostCall& call, std::string_view consequence, machine::Origin origin,
                  const Reporter::Describe& describe = {});
  // Reports a parked value at its store. `describe` adds what is known of the copy.
  void report_download(machine::Origin origin, const Reporter::Describe& describe);
  // Lets a value that has been reported be reported again.
  void forget_reports();
  // Where a value that has only been copied was first read.
  report::Stack first_read_of(machine::Origin origin);

 private:
  enum class Cause : uint8_t { load, shuffle, division };

  struct Store {
    machine::CallStack stack;
    std::pair<uint64_t, uint32_t> rank;  // Block and thread.
    report::ThreadId thread;
    const machine::Kernel* kernel = nullptr;  // Null for a call.
    std::string launch_shape;
    machine::CallStack launched_at;
  };

  // Where an undefined value entered a register.
  struct Source {
    Cause cause = Cause::load;
    machine::CallStack stack;
    std::string memory;
    machine::CallStack allocated_at;
    std::vector<std::string> notes;  // On the first load that read it.
    std::optional<Store> store;
    machine::Origin root = 0;           // The origin that the value had before it was parked.
    const void* reported_by = nullptr;  // For a root: the kernel of its first finding, or `this` for a copy.
  };

  machine::Origin intern(uint64_t key, const std::function<Source()>& make);
  Source& source_of(machine::Origin origin);
  Source copy_of_source(machine::Origin origin);
  void explain(Finding& finding, const Source& source, std::string_view consequence) const;

  Reporter& reporter_;
  Targets& targets_;
  std::mutex mutex_;
  std::deque<Source> sources_;
  std::unordered_map<uint64_t, machine::Origin> origins_;
};

}  // namespace warpcheck::detect
