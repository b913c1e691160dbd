// The memory that an access was meant for, in the programmer's terms.
#pragma once

#include "detect/provenance.hpp"
#include "detect/reporter.hpp"
#include "report/labels.hpp"

namespace warpcheck::detect {

struct KernelCall;

struct Target {
  std::optional<machine::Region> region;
  std::optional<ArgumentField> argument;
  std::string argument_type;
  const machine::Piece* piece = nullptr;  // Of a pool. It is then the region.
  uint64_t pointer = 0;                   // The argument's value.
  uint32_t element_size = 0;              // 0 where it is not known.
  bool is_element_guessed = false;
  const report::LaunchLabels* labels = nullptr;
  const report::ArrayLabel* label = nullptr;  // The argument's, among those.
  std::string label_name;

  // Finds the name that reports give the label.
  void name_label(const KernelCall& call);
  // "argument 2 (const float*)", "shared array `tile`"
  std::string name() const;
  // Adds where the address lies in the memory.
  void locate(Finding& finding, uint64_t address) const;
  // The same, and where the memory came from.
  void explain(Finding& finding, uint64_t address, const Reporter& reporter) const;
};

// The types are those that the kernel's symbol spells out, if any.
Target argument_target(const KernelCall& call, const std::vector<std::string>& types, ArgumentField field);

// The size of what a pointer of this type points to; 0 for a type of the user's own.
uint32_t pointee_size(std::string_view type);
// "a 4,036-byte allocation"
std::string description_of(const machine::Region& region);
// Adds where the allocation was made, and freed.
void add_history(Finding& finding, const machine::Allocation& allocation, const Reporter& reporter);
// "read", "write" or "atomic update"
std::string_view name_of(machine::Action action);

// Every method may be called from any thread.
class Targets {
 public:
  // `region` is the object at the address, if there is one.
  Target of(const machine::Access& access, const machine::Region* region, uint64_t address);
  // The argument that an access from this stack goes through, if that is surely not the target's but points
  // into the same memory.
  std::optional<Target> other_argument(const Target& target, const Launch& launch,
                                       std::span<const machine::Site* const> stack);
  // Tells apart the accesses on one line that go through different pointers.
  uint64_t key_of(const Place& place);

 private:
  const Provenance& provenance_at(const Place& place);
  void find_element_size(Target& target, const machine::Access& access);
  uint32_t narrowest_access_to(const ptx::Variable& array, const machine::Kernel& kernel);

  std::mutex mutex_;
  Provenances provenances_;
  std::map<std::pair<const ptx::Variable*, const machine::Kernel*>, uint32_t> narrowest_accesses_;
};

}  // namespace warpcheck::detect
