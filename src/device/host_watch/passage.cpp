// The side of the watch that the program's own accesses reach.
#include <unistd.h>

#include "detect/host/host_race_report.hpp"
#include "device/host_watch/host_watch.hpp"
#include "loader/ample_stack.hpp"
#include "loader/host_stack.hpp"

namespace warpcheck::device {
namespace {

detect::ByteRange bytes_at(const void* data, size_t size) {
  return {reinterpret_cast<uint64_t>(data), reinterpret_cast<uint64_t>(data) + size};
}

}  // namespace

// A page that is open by the books has either just been opened, or was closed by the program itself. In the
// second case the thread faults again with nothing changed.
HostWatch::Fault HostWatch::judge_fault(uint64_t address, bool is_write) {
  static thread_local uint64_t changes_at_last_fault = 0;
  if (!is_enabled_ || !may_own(reinterpret_cast<const void*>(address), 1)) return Fault::foreign;
  const std::lock_guard lock(mutex_);
  const AreaPtr area = areas_.find({address, address + 1});
  if (area == nullptr) return Fault::foreign;
  if (!area->guards.traps(address, is_write)) {
    const uint64_t changes = areas_.times_changed();
    return std::exchange(changes_at_last_fault, changes) != changes ? Fault::outdated : Fault::foreign;
  }
  if (!first_trapped_thread_) first_trapped_thread_ = std::this_thread::get_id();
  if (first_trapped_thread_ != std::this_thread::get_id()) has_several_threads_ = true;
  return Fault::trapped;
}

void HostWatch::Passage::admit(std::span<const detect::HostAccess> accesses,
                               std::span<const detect::ByteRange> operands, const void* instruction) {
  std::vector<detect::HostRace> races;
  {
    const std::lock_guard lock(watch_.mutex_);
    for (detect::HostAccess access : accesses) {
      if (watch_.areas_.find(access.bytes) == nullptr) continue;
      // While its page is open, another thread may use a flag there unseen.
      if (watch_.has_several_threads_) access.flag_bytes = access.bytes.widened_to(getpagesize());
      if (!access.is_write || watch_.has_several_threads_) polled_.push_back(access.flag_bytes);
      const auto capture_stack = [] { return machine::CallStack{loader::capture_stack()}; };
      if (auto race = watch_.races_.before_access(access, instruction, capture_stack))
        races.push_back(std::move(*race));
    }
    for (const detect::ByteRange bytes : operands) holds_->add(bytes, PageGuards::Claim::held);
    watch_.apply();
  }
  for (const detect::HostRace& race : races)
    loader::with_ample_stack([&] { detect::report_host_race(watch_.reporter_, watch_.memory_, race); });
}

// A flag is looked up after it has been read, since the kernel may raise it up to that moment.
HostWatch::Passage::~Passage() {
  const std::lock_guard lock(watch_.mutex_);
  for (const detect::ByteRange bytes : polled_) watch_.races_.after_read(bytes);
  holds_.reset();
  watch_.apply();
}

bool HostWatch::may_own(const void* data, size_t size) const {
  const detect::ByteRange bytes = bytes_at(data, size);
  return memory_.is_device_address(bytes.begin) || areas_.may_be_borrowed(bytes);
}

// A call may block for long, so where it can it gets the device's mapping, and the program's stays guarded.
HostWatch::Loan HostWatch::lend(const void* data, size_t size) {
  const detect::ByteRange bytes = bytes_at(data, size);
  {
    const std::lock_guard lock(mutex_);
    const AreaPtr area = areas_.find(bytes);
    if (area != nullptr && !area->is_borrowed && area->allocation->region.contains(bytes.begin, size))
      return {area->allocation->region.data + (bytes.begin - area->allocation->region.address), nullptr};
  }
  const auto passage = std::make_shared<Passage>(*this);
  passage->admit({}, {&bytes, 1}, nullptr);
  return {const_cast<void*>(data), passage};
}

void HostWatch::note_used(const void* data, size_t size, bool is_written) {
  const detect::HostAccess access{bytes_at(data, size), is_written};
  Passage(*this).admit({&access, 1}, {}, nullptr);
}

}  // namespace warpcheck::device
