// Makes the pages of pinned and managed memory trap for as long as the host could race with work on them, and
// shows the accesses that trap to the race check. The device itself uses a second mapping of those pages.
#pragma once

#include "detect/host/host_races.hpp"
#include "device/execution/timelines.hpp"
#include "device/host_watch/areas.hpp"
#include "loader/lent_buffer.hpp"
#include "report/settings.hpp"

namespace warpcheck::device {

class HostWatch final : public loader::BufferLender {
 public:
  // An access that is being let through. Its pages are open until this is destroyed.
  class Passage {
   public:
    explicit Passage(HostWatch& watch)
        : watch_(watch), holds_(std::make_unique<Areas::Claims>(watch.areas_)) {}
    Passage(const Passage&) = delete;
    Passage& operator=(const Passage&) = delete;
    ~Passage();

    // Checks the accesses, and opens the pages of the operands.
    void admit(std::span<const detect::HostAccess> accesses, std::span<const detect::ByteRange> operands,
               const void* instruction);

   private:
    HostWatch& watch_;
    std::unique_ptr<Areas::Claims> holds_;
    std::vector<detect::ByteRange> polled_;
  };

  enum class Fault : uint8_t {
    foreign,   // The watch did not cause it.
    outdated,  // The page has been opened since.
    trapped,
  };

  // The machine must have no allocations yet.
  HostWatch(machine::Machine& machine, detect::Reporter& reporter, const report::Settings& settings);

  // This group needs the process's lock. It does nothing until the program has host-visible memory.
  void note_issued(Operation& operation);
  void before_step();
  void note_started(const Operation& kernel);
  void note_ended(Operation& operation, detect::StreamOperation& touched, bool has_failed);
  // Tells the host's clock of the kernels whose flags the host has read.
  void pass_on_flags(Timelines& timelines);
  // Must be called before the program's code runs again.
  void update(Timelines& timelines, bool is_device_busy);

  // The rest may be called from any thread.
  Fault judge_fault(uint64_t address, bool is_write);
  bool may_own(const void* data, size_t size) const override;
  Loan lend(const void* data, size_t size) override;
  void note_used(const void* data, size_t size, bool is_written) override;

 private:
  struct Registration;
  struct Unfinished {
    explicit Unfinished(Areas& areas) : named_pages(areas) {}

    Areas::Claims named_pages;
    std::shared_ptr<detect::HostFlags> flags;
  };

  std::unique_ptr<machine::Attachment> add(const machine::Allocation& allocation);
  void enable();
  void note_reached(const machine::Allocation& allocation, const detect::HostFlags& flags, unsigned roles);
  std::shared_ptr<void> guard(std::span<const detect::Touch> touches);
  uint64_t time_released_to(const detect::HostFlags& flags, std::span<const detect::Touch> touches);
  void set_busy(bool is_busy);
  void apply();

  const machine::Memory& memory_;
  detect::Reporter& reporter_;
  const bool is_strict_;
  detect::HostFlagFinder flag_finder_;
  std::atomic<bool> is_enabled_ = false;
  detect::FootprintMaker footprint_maker_;  // The process's lock guards this.

  // Whoever holds it takes no other lock, since any thread may trap while it holds any other.
  std::mutex mutex_;
  Areas areas_;
  detect::HostRaces races_;
  std::map<const Operation*, Unfinished> unfinished_;
  uint64_t times_host_has_seen_ = 0;
  std::optional<std::thread::id> first_trapped_thread_;
  bool has_several_threads_ = false;
};

}  // namespace warpcheck::device
