#include "detect/operand_faults.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "detect/host_faults.hpp"
#include "detect/target.hpp"
#include "report/text.hpp"

namespace warpcheck::detect {
namespace {

// "cublasSgemm writes argument `C`"
std::string deed_of(const OperandAccess& access) {
  return fmt::format("{} {} {}", access.call, access.action == machine::Action::read ? "reads" : "writes",
                     access.operand.name);
}

void note_operand_fault(const OperandAccess& access, Kind kind, Reporter& reporter,
                        const Reporter::Describe& describe) {
  reporter.note_host(access.issued_at, kind, std::hash<std::string>()(access.operand.name),
                     [&](Finding& finding) {
                       finding.subject = access.operand.name;
                       finding.details["call"] = std::string(access.call);
                       describe(finding);
                     });
}

void report_stray_pointer(const OperandAccess& access, const machine::Memory& memory, Reporter& reporter) {
  note_operand_fault(access, Kind::invalid_address, reporter, [&](Finding& finding) {
    const bool is_null = access.operand.pointer == 0;
    finding.message = deed_of(access) +
                      (is_null ? " through a null pointer" : " through a pointer that is not the device's");
    finding.details["operand"] = access.operand.name;
    if (!access.operand.shape.empty())
      finding.notes.push_back(access.operand.name + " is " + access.operand.shape);
    if (is_null) return add_failed_allocation(finding, memory, reporter);
    finding.notes.push_back(fmt::format("{:#x} is in no memory that CUDA knows", access.operand.pointer));
    finding.help = "pass device, managed or pinned memory here";
  });
}

// The allocation, or the piece of a pool, that the pointer is meant for.
const machine::Region& object_at(const machine::Allocation& allocation, uint64_t pointer) {
  const machine::Piece* piece = allocation.region.is_pool ? allocation.piece_near(pointer) : nullptr;
  return piece != nullptr ? *piece : allocation.region;
}

bool is_freed_at(const machine::Allocation& allocation, uint64_t pointer) {
  const machine::Piece* piece = allocation.region.is_pool ? allocation.piece_near(pointer) : nullptr;
  return allocation.is_freed || (piece != nullptr && piece->is_freed);
}

}  // namespace

bool check_operand(const OperandAccess& access, const machine::Memory& memory, Reporter& reporter) {
  using Permission = machine::Allocation::Permission;
  const Operand& operand = access.operand;
  const machine::Allocation* allocation = memory.nearest(operand.pointer);
  if (allocation == nullptr) {
    report_stray_pointer(access, memory, reporter);
    return false;
  }
  const machine::Region& object = object_at(*allocation, operand.pointer);
  const uint64_t begin = operand.pointer + operand.reach().begin;
  const uint64_t end = operand.pointer + operand.reach().end;
  const auto fault = [&](Kind kind, uint64_t address, const std::string& how) {
    note_operand_fault(access, kind, reporter, [&](Finding& finding) {
      finding.message = deed_of(access) + how;
      explain_operand(finding, operand, address, allocation->region, reporter);
    });
    return false;
  };
  if (is_freed_at(*allocation, operand.pointer))
    return fault(Kind::use_after_free, begin, " in memory that has been freed");
  if (const auto early = static_cast<int64_t>(object.address - begin); early > 0)
    return fault(Kind::out_of_bounds, begin, " from " + report::counted(early, "byte") + " before its start");
  if (!object.contains(begin, end - begin)) {
    return fault(Kind::out_of_bounds, end - operand.element_size,
                 " up to " + report::counted(end - object.address - object.size, "byte") + " past its end");
  }
  if (report_gap(reporter, access.issued_at, *allocation, {access.call, access.action, begin, end - begin},
                 uint64_t{1} << access.device))
    return false;
  if (allocation->permission_for(access.device, access.reachable_devices) <
      (access.action == machine::Action::read ? Permission::read : Permission::write)) {
    return fault(Kind::invalid_address, begin,
                 fmt::format(" in memory of device {}, which device {} has not been given that access to",
                             allocation->device, access.device));
  }
  if (const uint32_t alignment = operand.element_size & -operand.element_size; begin % alignment != 0)
    return fault(Kind::misaligned, begin,
                 fmt::format(" at an address that is not a multiple of {}", alignment));
  return true;
}

void report_overlap(const OperandAccess& access, const Operand& input, uint64_t address,
                    const machine::Memory& memory, Reporter& reporter) {
  note_operand_fault(access, Kind::aliasing, reporter, [&](Finding& finding) {
    finding.message = fmt::format("{} over {}, which it is still reading", deed_of(access), input.name);
    if (const machine::Allocation* allocation = memory.find(address))
      explain_operand(finding, access.operand, address, allocation->region, reporter);
    finding.help = "this call cannot work in place; give the result memory of its own";
  });
}

void report_batch_overlap(const OperandAccess& access, uint64_t address, const machine::Memory& memory,
                          Reporter& reporter) {
  note_operand_fault(access, Kind::aliasing, reporter, [&](Finding& finding) {
    finding.message = deed_of(access) + " over the result of another entry of its batch";
    if (const machine::Allocation* allocation = memory.find(address))
      explain_operand(finding, access.operand, address, allocation->region, reporter);
    finding.help = "the entries run side by side; give each result memory of its own";
  });
}

std::vector<std::string> notes_on(const UnwrittenElements& unwritten, const Operand& operand) {
  if (unwritten.count == 0) return {};
  const auto subscript_of = [&](uint64_t element) {
    std::vector<uint64_t> index;
    for (const Operand::Step& step : operand.steps) {
      index.insert(index.begin(), element % step.count);
      element /= step.count;
    }
    return fmt::format("[{}]", fmt::join(index, ", "));
  };
  // A library's call describes its operand in its own terms, which are not those of the steps.
  const std::string where = !operand.shape.empty() || operand.steps.empty() ? ""
                            : unwritten.count == 1 ? ": " + subscript_of(unwritten.first)
                                                   : ", from " + subscript_of(unwritten.first) + " to " +
                                                         subscript_of(unwritten.last);
  if (unwritten.count == operand.count()) return {"by then nothing had written " + operand.name};
  return {fmt::format("by then nothing had written {} of the {} of {}{}", report::grouped(unwritten.count),
                      report::counted(operand.count(), "element"), operand.name, where)};
}

void explain_operand(Finding& finding, const Operand& operand, uint64_t address,
                     const machine::Region& region, const Reporter& reporter) {
  finding.details["operand"] = operand.name;
  if (!operand.shape.empty()) finding.notes.push_back(operand.name + " is " + operand.shape);
  Target target{.region = region, .element_size = operand.element_size};
  if (region.is_pool) target.piece = region.allocation->piece_near(operand.pointer);
  if (target.piece != nullptr) target.region = *target.piece;
  if (const auto offset = static_cast<int64_t>(operand.pointer - target.region->address); offset != 0)
    finding.notes.push_back(fmt::format("{} points to byte {} of its memory", operand.name, offset));
  target.explain(finding, address, reporter);
}

}  // namespace warpcheck::detect
