#include "detect/host/host_flags.hpp"

namespace warpcheck::detect {
namespace {

constexpr uint64_t kWordSize = 4;

}  // namespace

void HostFlags::add(uint64_t address, uint32_t size, unsigned roles) {
  const std::lock_guard lock(mutex_);
  for (uint64_t word = address / kWordSize * kWordSize; word < address + size; word += kWordSize)
    roles_[word] |= roles;
}

bool HostFlags::has(ByteRange bytes, unsigned roles) const {
  const std::lock_guard lock(mutex_);
  for (auto word = roles_.lower_bound(bytes.widened_to(kWordSize).begin);
       word != roles_.end() && word->first < bytes.end; ++word) {
    if ((word->second & roles) != 0) return true;
  }
  return false;
}

std::vector<uint64_t> HostFlags::with(unsigned roles) const {
  const std::lock_guard lock(mutex_);
  std::vector<uint64_t> words;
  for (const auto& [word, own_roles] : roles_) {
    if ((own_roles & roles) != 0) words.push_back(word);
  }
  return words;
}

class HostFlagFinder::Watch final : public machine::BlockObserver {
 public:
  Watch(const HostFlagFinder& finder, HostFlags& flags) : finder_(finder), flags_(flags) {}

  void on_fence(const Place& /*place*/, machine::Fence fence) override {
    if (fence.scope != machine::Scope::block && !flags_.has_fenced) flags_.has_fenced = true;
  }

  bool watches_accesses() const override { return true; }
  bool skips(machine::AccessEvent event) const override { return event >= machine::AccessEvent::after_read; }
  bool needs_reads_of(const machine::Region& /*array*/) override { return false; }
  // A weak access is no flag, and the habit's first one has been noted.
  bool watch_habit(const machine::Access& /*first*/, machine::Habit& /*habit*/) override { return true; }
  void before_access(machine::Access& access) override {
    const machine::Allocation* allocation = access.region->allocation;
    if (allocation == nullptr || !allocation->is_host_visible()) return;
    const unsigned roles = roles_of(access.mode);
    if (roles != 0) add_flags(access, roles);
    const std::pair use{allocation, roles};
    if (std::ranges::find(known_uses_, use) != known_uses_.end()) return;
    known_uses_[next_use_++ % known_uses_.size()] = use;
    flags_.has_reached_host_memory = true;
    finder_.on_reached_(*allocation, flags_, roles);
  }

 private:
  // Arithmetic at the device's scope is not atomic with the host. Without a fence it signals nothing, and is
  // far more likely a sum that the host reads too early.
  unsigned roles_of(const machine::AccessMode& mode) const {
    using machine::Action;
    using machine::Ordering;
    if (!mode.is_strong() || (mode.ordering == Ordering::volatile_ && finder_.is_volatile_strict_)) return 0;
    if (mode.action == Action::read) return HostFlags::polled;
    if (mode.action == Action::write) return HostFlags::raised;
    const bool signals = mode.scope == machine::Scope::system || mode.ordering != Ordering::relaxed ||
                         mode.effect == machine::Effect::replaces ||
                         mode.effect == machine::Effect::compares || flags_.has_fenced;
    if (signals) return HostFlags::raised | HostFlags::polled;
    return mode.is_result_used ? HostFlags::updated : 0;
  }

  void add_flags(const machine::Access& access, unsigned roles) {
    for (const int lane : machine::EachLane(access.lanes)) {
      const std::pair flag{access.region->address + access.offsets[lane], roles};
      if (std::exchange(latest_flag_, flag) != flag) flags_.add(flag.first, access.mode.size, roles);
    }
  }

  const HostFlagFinder& finder_;
  HostFlags& flags_;
  // These spare most accesses a lock.
  std::array<std::pair<const machine::Allocation*, unsigned>, 16> known_uses_{};
  size_t next_use_ = 0;
  std::pair<uint64_t, unsigned> latest_flag_;
};

std::shared_ptr<HostFlags> HostFlagFinder::follow(const Launch& launch) {
  const std::lock_guard lock(mutex_);
  return followed_[&launch] = std::make_shared<HostFlags>();
}

void HostFlagFinder::on_launch_end(Launch& launch) {
  const std::lock_guard lock(mutex_);
  followed_.erase(&launch);
}

std::unique_ptr<machine::BlockObserver> HostFlagFinder::watch(const machine::Block& block) {
  const std::lock_guard lock(mutex_);
  const auto found = followed_.find(&block.launch());
  return found != followed_.end() ? std::make_unique<Watch>(*this, *found->second) : nullptr;
}

}  // namespace warpcheck::detect
