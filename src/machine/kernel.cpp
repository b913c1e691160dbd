#include "machine/kernel.hpp"

#include <algorithm>

#include "machine/decoder.hpp"
#include "machine/lanes.hpp"
#include "machine/native/native.hpp"
#include "ptx/error.hpp"

namespace warpcheck::machine {
namespace {

constexpr uint64_t kLargestArguments = 32764;
constexpr uint64_t kLargestShared = uint64_t{1} << 20;
constexpr uint64_t kReservedSharedSize = 1024;
constexpr uint64_t kSharedAlignment = 64;
constexpr uint32_t kMostSharedOnCard = 228 << 10;

// Counting with the bits reversed puts each new object as far as can be from those before it.
uint32_t slot_for(uint32_t index) {
  uint32_t slot = 0;
  for (uint32_t bit = 1, mirror = kSharedSlots / 2; mirror != 0; bit *= 2, mirror /= 2) {
    if (((index + 1) & bit) != 0) slot |= mirror;
  }
  return slot;
}

}  // namespace

Kernel::Kernel(Program& program, const Definition& entry)
    : program_(program),
      has_descriptors_(entry.module->target().ends_with("_90a")),
      spare_described_(kDescriptorReach - kMostSharedOnCard - kReservedSharedSize) {
  for (const ptx::Variable& parameter : entry.function->parameters) {
    const uint64_t offset = round_up(arguments_size(), parameter.alignment);
    if (offset + parameter.size > kLargestArguments)
      throw ptx::Error("a kernel has over 32,764 bytes of parameters");
    parameters_.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(parameter.size)});
  }
  shared_indices_.fill(kNoShared);
  add_shared(nullptr, 0);
  add_shared(nullptr, 0);
  entry.module->body_of(*entry.function);  // A kernel that does not parse is refused before it starts.
  code_of(entry);
  decode_pending();
  for (const Region& region : shared_regions_) {
    if (region.variable == nullptr) continue;
    static_shared_size_ = round_up(static_shared_size_, region.variable->alignment) + region.size;
  }
}

Code& Kernel::code_of(const Definition& function) {
  Code*& code = codes_by_function_[function.function];
  if (code == nullptr) {
    code = &codes_.emplace_back();
    code->module = function.module;
    code->function = function.function;
    code->tag = codes_.size() % kCodeTags;
  }
  return *code;
}

void Kernel::decode_pending() {
  while (decoded_ < codes_.size()) decode(*this, codes_[decoded_++]);
  if (abilities_.reaches_other_blocks && shared_regions_.size() > kMostSharedInCluster)
    throw ptx::Error("a kernel that uses distributed shared memory has over 29 shared variables");
}

void Kernel::link_addressed_functions() {
  if (!abilities_.calls_indirectly) return;
  while (addressed_.size() < program_.addressed_functions().size()) {
    const Definition function = program_.addressed_functions()[addressed_.size()];
    addressed_.push_back(function.function->is_kernel ? nullptr : &code_of(function));
    decode_pending();
  }
}

void Kernel::bind_arguments(const std::byte* arguments) {
  const Code& code = codes_.front();
  for (const auto& [value, offset] : code.bound_arguments) {
    const auto fill = [&, at = offset, slot = value.slot]<class T>(T bits) {
      std::memcpy(&bits, arguments + at, sizeof bits);
      reinterpret_cast<PerLane<T>*>(code.constants.data() + slot - 1)->fill(bits);
    };
    width_of(value.type) == Width::wide ? fill(uint64_t{}) : fill(uint32_t{});
  }
}

// Waiting until the kernel has run about as long as its translation takes bounds the time that is wasted.
void Kernel::note_time_run(std::chrono::nanoseconds time) {
  constexpr std::chrono::microseconds kTimeForOp{2};
  constexpr std::chrono::microseconds kTimeForKernel{200};
  time_run_ += time;
  if (time_run_ > kTimeForKernel + kTimeForOp * site_count_) make_native();
}

void Kernel::make_native() {
#ifdef __x86_64__
  while (made_native_ < decoded_) native::translate(codes_[made_native_++]);
#endif
}

const Code* Kernel::code_at(uint64_t address) const {
  const size_t index = Program::function_index(address);
  return index < addressed_.size() ? addressed_[index] : nullptr;
}

uint32_t Kernel::shared_address_of(const ptx::Variable& variable) {
  if (variable.size == 0) {
    Region& dynamic = shared_regions_[kDynamicShared];
    if (dynamic.variable == nullptr) dynamic.variable = &variable;
    return dynamic.address;
  }
  const auto known = std::ranges::find(shared_regions_, &variable, &Region::variable);
  if (known != shared_regions_.end()) return known->address;
  add_shared(&variable, variable.size);
  return shared_regions_.back().address;
}

uint32_t Kernel::reserved_shared_address() {
  Region& reserved = shared_regions_[kReservedShared];
  if (reserved.size == 0) place_shared(reserved, kReservedSharedSize);
  return reserved.address;
}

void Kernel::add_shared(const ptx::Variable* variable, uint64_t size) {
  const auto index = static_cast<uint32_t>(shared_regions_.size());
  if (index + 1 == kSharedSlots) throw ptx::Error("a kernel has over 1,021 shared variables");
  constexpr uint64_t kMargin = uint64_t{1} << (kSharedSlotBits - 2);
  uint64_t slot = slot_for(index);
  uint64_t offset = kMargin + (index * 389 + 151) % 1021 * uint64_t{1024};
  if (has_descriptors_ && index == kDynamicShared) {
    // It lies where it does on a GPU, since some code makes descriptors without masking the address.
    slot = 0;
    offset = kReservedSharedSize;
  } else if (has_descriptors_) {
    offset = kMargin + (variable != nullptr ? place_for_descriptors(size, variable->alignment) : 0);
  }
  Region region{.address = kSharedWindow + (slot << kSharedSlotBits) + offset,
                .space = Space::shared,
                .variable = variable};
  if (size != 0) place_shared(region, size);
  shared_indices_[slot] = index;
  shared_regions_.push_back(region);
}

// Static objects go downwards from the top, and the dynamic one upwards. What a card lacks of the
// descriptors' reach goes into gaps, so that a descriptor which strays a little does not land in a neighbour.
uint32_t Kernel::place_for_descriptors(uint64_t size, uint32_t alignment) {
  constexpr uint32_t kLargestPattern = 1024;
  if (size >= kLargestPattern && spare_described_ >= 2 * kLargestPattern)
    alignment = std::max(alignment, kLargestPattern);
  if (spare_described_ >= kLargestPattern) alignment = std::max(alignment, 128U);
  const uint64_t gap = std::min<uint64_t>(size, spare_described_ / 4);
  const auto start = static_cast<uint32_t>((lowest_described_ - gap - size) & (0 - uint64_t{alignment}));
  spare_described_ -= std::min<uint32_t>(spare_described_, lowest_described_ - start - size);
  lowest_described_ = start;
  return start % kDescriptorReach;
}

void Kernel::place_shared(Region& region, uint64_t size) {
  if (shared_storage_size_ + size > kLargestShared)
    throw ptx::Error("a kernel has over 1 MB of shared variables");
  region.size = size;
  region.position = shared_storage_size_;
  shared_storage_size_ += round_up(size, kSharedAlignment);
}

}  // namespace warpcheck::machine
