// A kernel linked with every function that it can call.
#pragma once

#include <array>
#include <chrono>
#include <deque>

#include "machine/code.hpp"
#include "machine/program.hpp"

namespace warpcheck::machine {

struct Parameter {
  uint32_t offset = 0;  // In a launch's arguments.
  uint32_t size = 0;
};

// What a kernel's code is able to do.
struct Abilities {
  bool calls_indirectly = false;
  bool orders_memory = false;  // It orders memory by some means other than block and warp barriers.
  // It synchronises lanes with a mask that may not be the whole warp's.
  bool orders_some_lanes = false;
  bool has_narrow_scopes = false;  // A fence, load, store or atomic has the scope of a block or a cluster.
  bool reads_clock = false;
  bool has_commuting_updates = false;
  bool compares_and_swaps = false;
  bool moves_parts_of_words = false;  // It has loads or stores of one or two bytes.
  bool has_read_only_loads = false;
  bool reads_shared_asynchronously = false;  // With a bulk copy or a wgmma.
  bool has_completions = false;              // It has operations that end with a Completion.
  bool has_cluster_barrier = false;
  bool reaches_other_blocks = false;  // It makes addresses in the shared memory of its cluster.
  bool uses_tensor_maps = false;
  bool calls_device_runtime = false;
};

class alignas(kCacheLine) Kernel {
 public:
  static constexpr uint32_t kDynamicShared = 0;  // These two are indices in shared_regions().
  static constexpr uint32_t kReservedShared = 1;
  static constexpr uint32_t kNoShared = UINT16_MAX;

  Kernel(Program& program, const Definition& entry);

  Program& program() const { return program_; }
  const ptx::Function& function() const { return *codes_.front().function; }
  const Code& entry() const { return codes_.front(); }
  const std::deque<Code>& codes() const { return codes_; }
  uint32_t site_count() const { return site_count_; }
  uint32_t watched_register_count() const { return watched_register_count_; }
  const Abilities& abilities() const { return abilities_; }

  const std::vector<Parameter>& parameters() const { return parameters_; }
  uint32_t arguments_size() const {
    return parameters_.empty() ? 0 : parameters_.back().offset + parameters_.back().size;
  }

  // These have no data; each block supplies its own. The dynamic one has no size yet, and lies after all the
  // others.
  const std::vector<Region>& shared_regions() const { return shared_regions_; }
  uint32_t shared_storage_size() const { return shared_storage_size_; }
  // The size that CUDA counts against the device's limit.
  uint64_t static_shared_size() const { return static_shared_size_; }
  // The index in shared_regions() of the object in this address's slot. It is kNoShared if the slot is
  // empty.
  uint32_t shared_index(uint64_t address) const {
    return shared_indices_[static_cast<uint32_t>(address) >> kSharedSlotBits];
  }

  // Links in the functions whose address has been taken since the last launch. The kernel must not be
  // running.
  void link_addressed_functions();
  // Copies a launch's arguments into the code's constants. Call it each time before the launch advances.
  void bind_arguments(const std::byte* arguments);
  // A kernel that has run for long enough gets native code. It must not be running.
  void note_time_run(std::chrono::nanoseconds time);
  void make_native();
  const Code* code_at(uint64_t address) const;

  // For the decoder.
  Code& code_of(const Definition& function);
  uint32_t shared_address_of(const ptx::Variable& variable);
  uint32_t reserved_shared_address();
  uint32_t next_site_index() { return site_count_++; }
  uint32_t next_watched_register() { return watched_register_count_++; }
  Abilities& abilities() { return abilities_; }

 private:
  void decode_pending();
  void add_shared(const ptx::Variable* variable, uint64_t size);
  void place_shared(Region& region, uint64_t size);
  uint32_t place_for_descriptors(uint64_t size, uint32_t alignment);

  Program& program_;
  std::deque<Code> codes_;
  size_t decoded_ = 0;
  size_t made_native_ = 0;
  std::chrono::nanoseconds time_run_{};
  std::unordered_map<const ptx::Function*, Code*> codes_by_function_;
  std::vector<const Code*> addressed_;
  uint32_t site_count_ = 0;
  uint32_t watched_register_count_ = 0;
  Abilities abilities_;
  std::vector<Parameter> parameters_;
  std::vector<Region> shared_regions_;
  std::array<uint16_t, kSharedSlots> shared_indices_{};
  uint32_t shared_storage_size_ = 0;
  uint64_t static_shared_size_ = 0;
  // For code with matrix descriptors: the lowest static object so far, and the room that is left for gaps.
  bool has_descriptors_ = false;
  uint32_t lowest_described_ = kDescriptorReach;
  uint32_t spare_described_;
};

}  // namespace warpcheck::machine
