#include "device/execution/checked_memory.hpp"

#include <cstring>

#include "detect/checker.hpp"
#include "detect/operand_faults.hpp"

namespace warpcheck::device {
namespace {

using machine::Action;
using machine::Origin;
using machine::Region;

// Thrown through the work's function.
struct Abandoned {};

// Calls `visit(index, offset, size)` for the part of each run that lies in the region. The last two are
// bytes.
template <class Visit>
void for_each_run_in(const Operand& operand, const Region& region, Visit visit) {
  operand.for_each_run([&](uint64_t index, uint64_t address, uint64_t count) {
    const uint64_t begin = std::max(address, region.address);
    const uint64_t end = std::min(address + count * operand.element_size, region.address + region.size);
    if (begin < end)
      visit(index + (begin - address) / operand.element_size, begin - region.address, end - begin);
  });
}

// For a caller that has found an undefined value.
detect::Uninitialized& definedness_in(detect::Checker& checker) {
  if (!checker.uninitialized)
    throw std::logic_error("a value is undefined, though definedness is not checked");
  return *checker.uninitialized;
}

void add_to(detect::Footprint& footprint, const Operand& operand, const Region& region, bool is_write) {
  for_each_run_in(operand.simplified(), region, [&](uint64_t /*index*/, uint64_t offset, uint64_t size) {
    footprint.add_range(region.address + offset, size, is_write);
  });
}

}  // namespace

detect::Footprint CheckedMemory::run(const Work& work, machine::Memory& memory, detect::Checker& checker) {
  CheckedMemory checked(work, memory, checker);
  try {
    std::get<CheckedWork>(work.what).function(checked);
  } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): it has been reported.
  }
  for (const Output& output : checked.outputs_) checked.finish(output);
  return std::move(checked.footprint_);
}

const std::byte* CheckedMemory::carry(const Operand& operand) {
  bool is_stand_in = false;
  return reach(operand, Action::read, is_stand_in);
}

const std::byte* CheckedMemory::read(const Operand& operand) {
  bool is_stand_in = false;
  const std::byte* bytes = reach(operand, Action::read, is_stand_in);
  const Region* region = is_stand_in ? nullptr : region_of(operand);
  if (const auto offset = region != nullptr ? first_undefined(operand, *region) : std::nullopt) {
    definedness_in(checker_).values().report_use(
        {work_.call, work_.issued_at}, "is computed with", origin_at(operand, *region, *offset),
        [&](report::Finding& finding) {
          if (definedness_in(checker_).origin_at(*region, *offset) != 0)
            finding.notes.push_back(finding.message);
          finding.message =
              std::string(work_.call) + " computes with uninitialised values in " + operand.name;
          detect::explain_operand(finding, operand, region->address + *offset, *region, checker_.reporter);
        });
  }
  return bytes;
}

std::byte* CheckedMemory::write(const Operand& operand, Origins origins) {
  bool is_stand_in = false;
  std::byte* bytes = reach(operand, Action::write, is_stand_in);
  outputs_.push_back({operand, std::move(origins), is_stand_in ? bytes : nullptr});
  return bytes;
}

Origins CheckedMemory::origins_in(const Operand& operand) {
  const Region* region = region_of(operand);
  if (region == nullptr || has_faulted_ || !first_undefined(operand, *region)) return {};
  Origins origins(operand.count());
  const Origin fresh = fresh_origin(operand, *region);
  for_each_run_in(operand, *region, [&](uint64_t index, uint64_t offset, uint64_t size) {
    const uint64_t end = offset + size;
    for (uint64_t at = offset; (at = checker_.uninitialized->first_undefined(*region, at, end)) < end;) {
      const uint64_t element = (at - offset) / operand.element_size;
      const Origin known = checker_.uninitialized->origin_at(*region, at);
      origins[index + element] = known != 0 ? known : fresh;
      at = offset + (element + 1) * operand.element_size;
    }
  });
  return origins;
}

Origin CheckedMemory::first_origin_in(const Operand& operand) {
  const Region* region = has_faulted_ ? nullptr : region_of(operand);
  const auto offset = region != nullptr ? first_undefined(operand, *region) : std::nullopt;
  return offset ? origin_at(operand, *region, *offset) : 0;
}

Origin CheckedMemory::new_origin(const Operand& operand) {
  const Region* region = region_of(operand);
  if (region == nullptr || !checker_.uninitialized) return 0;
  return checker_.uninitialized->values().taken({work_.call, work_.issued_at}, operand.name, *region);
}

void CheckedMemory::report_use(Origin origin, std::string_view consequence) {
  if (origin != 0)
    definedness_in(checker_).values().report_use({work_.call, work_.issued_at}, consequence, origin);
}

void CheckedMemory::keep_apart(const Operand& output, const Operand& input) {
  if (const auto address = shared_byte(output, input))
    report_overlap(access_to(output, Action::write), input, *address, memory_, checker_.reporter);
}

// Results of one shape can interleave, as the heads of an attention layer do. So each is compared with the
// next in memory and with the lowest, which covers every pair if they are evenly spaced.
void CheckedMemory::keep_results_apart(std::span<const Operand> results) {
  std::vector<const Operand*> sorted;
  for (const Operand& result : results) sorted.push_back(&result);
  std::ranges::sort(sorted, {}, [](const Operand* result) {
    return std::pair<std::string_view, uint64_t>(result->name,
                                                 result->pointer + result->first * result->element_size);
  });
  for (size_t index = 1, lowest = 0; index < sorted.size(); ++index) {
    const Operand& own = *sorted[index];
    if (own.name != sorted[lowest]->name) {
      lowest = index;
      continue;
    }
    auto address = shared_byte(own, *sorted[index - 1]);
    if (!address && lowest != index - 1) address = shared_byte(own, *sorted[lowest]);
    if (address)
      return report_batch_overlap(access_to(own, Action::write), *address, memory_, checker_.reporter);
  }
}

void CheckedMemory::use_as_scratch(const Operand& operand) {
  if (operand.empty() || !check_operand(access_to(operand, Action::write), memory_, checker_.reporter))
    return;
  if (const Region* region = region_of(operand)) note_touch(operand, *region, true);
}

void CheckedMemory::note_elements(const Operand& operand, std::span<const int64_t> offsets, bool is_write) {
  if (offsets.empty()) return;
  std::vector<int64_t> sorted(offsets.begin(), offsets.end());
  if (!std::ranges::is_sorted(sorted)) std::ranges::sort(sorted);
  const auto address_of = [&](int64_t offset) { return operand.pointer + offset * operand.element_size; };
  for (auto first = sorted.begin(), next = first; first != sorted.end(); first = next) {
    for (++next; next != sorted.end() && *next <= next[-1] + 1;) ++next;
    footprint_.add_range(address_of(*first), address_of(next[-1] + 1) - address_of(*first), is_write);
  }
  const uint64_t start = address_of(sorted.front());
  footprint_.name_range({operand.name, start, address_of(sorted.back() + 1) - start, is_write});
}

void CheckedMemory::abandon() const { throw Abandoned(); }

std::optional<uint64_t> CheckedMemory::shared_byte(const Operand& output, const Operand& other) const {
  const Region* region = region_of(output);
  if (region == nullptr || region != region_of(other) || has_faulted_) return std::nullopt;
  if (output.pointer + output.reach().end <= other.pointer + other.reach().begin ||
      other.pointer + other.reach().end <= output.pointer + output.reach().begin)
    return std::nullopt;
  detect::Footprint written;
  detect::Footprint taken;
  add_to(written, output, *region, true);
  add_to(taken, other, *region, false);
  const auto overlap = written.conflict_with(taken);
  return overlap ? std::optional(overlap->address) : std::nullopt;
}

void CheckedMemory::note_touch(const Operand& operand, const Region& region, bool is_write) {
  if (!is_tracking_) return;
  add_to(footprint_, operand, region, is_write);
  footprint_.name_range(
      {operand.name, operand.pointer + operand.reach().begin, operand.reach().size(), is_write});
}

detect::OperandAccess CheckedMemory::access_to(const Operand& operand, Action action) const {
  const auto& checked = std::get<CheckedWork>(work_.what);
  return {work_.call, work_.issued_at, operand, action, checked.device, checked.reachable_devices};
}

const Region* CheckedMemory::region_of(const Operand& operand) const {
  const machine::Allocation* allocation = operand.empty() ? nullptr : memory_.find(operand.pointer);
  return allocation != nullptr && !allocation->is_freed ? &allocation->region : nullptr;
}

std::byte* CheckedMemory::reach(const Operand& operand, Action action, bool& is_stand_in) {
  if (operand.empty()) return nullptr;
  const bool is_sound = check_operand(access_to(operand, action), memory_, checker_.reporter);
  const Region* region = region_of(operand);
  if (!is_sound || region == nullptr) {
    is_stand_in = has_faulted_ = true;
    return stand_in_for(operand);
  }
  note_touch(operand, *region, action != Action::read);
  return region->data + (operand.pointer - region->address);
}

std::byte* CheckedMemory::stand_in_for(const Operand& operand) {
  constexpr uint64_t kMostMissing = 256 << 20;
  constexpr uint64_t kMostStandIns = 1 << 14;
  const Region* region = region_of(operand);
  const Operand::Reach extent = operand.reach();
  // A long batch can ask for any number, so even the smallest counts for something.
  bytes_stood_in_ += std::max(extent.size(), kMostMissing / kMostStandIns);
  if (bytes_stood_in_ > kMostMissing + (region != nullptr ? 2 * region->size : 0)) abandon();
  std::byte* bytes = stand_ins_.emplace_back(extent.size()).data() - extent.begin;
  if (region == nullptr) return bytes;
  for_each_run_in(operand.simplified(), *region, [&](uint64_t /*index*/, uint64_t offset, uint64_t size) {
    std::memcpy(bytes + static_cast<int64_t>(region->address + offset - operand.pointer),
                region->data + offset, size);
  });
  return bytes;
}

std::optional<uint64_t> CheckedMemory::first_undefined(const Operand& operand, const Region& region) const {
  std::optional<uint64_t> first;
  if (!checker_.uninitialized) return first;
  for_each_run_in(operand.simplified(), region, [&](uint64_t /*index*/, uint64_t offset, uint64_t size) {
    if (first) return;
    const uint64_t at = checker_.uninitialized->first_undefined(region, offset, offset + size);
    if (at < offset + size) first = at;
  });
  return first;
}

// That of the elements which nothing has written.
Origin CheckedMemory::fresh_origin(const Operand& operand, const Region& region) {
  detect::Uninitialized& definedness = definedness_in(checker_);
  return definedness.values().taken({work_.call, work_.issued_at}, operand.name, region, [&] {
    detect::UnwrittenElements unwritten;
    for_each_run_in(operand, region, [&](uint64_t index, uint64_t offset, uint64_t size) {
      const uint64_t end = offset + size;
      for (uint64_t at = offset; (at = definedness.first_undefined(region, at, end)) < end;) {
        const uint64_t element = (at - offset) / operand.element_size;
        if (definedness.origin_at(region, at) == 0) unwritten.add(index + element);
        at = offset + (element + 1) * operand.element_size;
      }
    });
    return detect::notes_on(unwritten, operand);
  });
}

Origin CheckedMemory::origin_at(const Operand& operand, const Region& region, uint64_t offset) {
  detect::Uninitialized& definedness = definedness_in(checker_);
  const Origin known = definedness.origin_at(region, offset);
  return known != 0 ? known : definedness.values().taken({work_.call, work_.issued_at}, operand.name, region);
}

void CheckedMemory::finish(const Output& output) {
  const Operand& operand = output.operand;
  const Region* region = region_of(operand);
  if (region == nullptr) return;
  for_each_run_in(operand.simplified(), *region, [&](uint64_t /*index*/, uint64_t offset, uint64_t size) {
    if (output.stand_in != nullptr) {
      std::memcpy(region->data + offset,
                  output.stand_in + static_cast<int64_t>(region->address + offset - operand.pointer), size);
    }
    if (checker_.uninitialized) checker_.uninitialized->on_written(*region, offset, size, nullptr, 0);
  });
  if (!output.origins.empty() && checker_.uninitialized) mark_undefined(output, *region);
}

void CheckedMemory::mark_undefined(const Output& output, const Region& region) {
  const uint64_t element_size = output.operand.element_size;
  const bool is_uniform = output.origins.size() == 1;
  for_each_run_in(output.operand, region, [&](uint64_t index, uint64_t offset, uint64_t size) {
    for (uint64_t at = 0; at < size;) {
      const Origin origin = output.origins[is_uniform ? 0 : index + at / element_size];
      uint64_t end = is_uniform ? size : at + element_size;
      while (end < size && output.origins[index + end / element_size] == origin) end += element_size;
      if (origin != 0) {
        checker_.uninitialized->on_undefined_result({work_.call, work_.issued_at}, region, offset + at,
                                                    std::min(end, size) - at, origin);
      }
      at = end;
    }
  });
}

}  // namespace warpcheck::device
