#include "detect/gaps.hpp"

#include <fmt/format.h>

#include "report/text.hpp"

namespace warpcheck::detect {

Kind kind_of(const machine::Gap& gap) {
  return gap.reason == machine::Gap::Reason::unmapped ? Kind::use_after_free : Kind::invalid_address;
}

void describe_gap(Finding& finding, const std::string& deed, const machine::Gap& gap,
                  const machine::Allocation& reservation, const Reporter& reporter) {
  struct Words {
    const char* state;
    const char* help;
  };
  static constexpr auto kWords = std::to_array<Words>(
      {{"is reserved but not mapped", "map memory there with cuMemMap, and allow access with cuMemSetAccess"},
       {"has been unmapped", "wait for the work that uses it before cuMemUnmap"},
       {"is mapped, but with no access for this device", "call cuMemSetAccess after each cuMemMap"},
       {"is mapped read-only", "give cuMemSetAccess the flag CU_MEM_ACCESS_FLAGS_PROT_READWRITE"}});
  const auto [state, help] = kWords.at(static_cast<size_t>(gap.reason));
  finding.kind = kind_of(gap);
  finding.message = fmt::format("{}, in memory that {}", deed, state);
  finding.help = help;

  const auto next = reservation.mappings.upper_bound(gap.address);
  const uint64_t start = reservation.region.address;
  uint64_t begin = start;
  uint64_t end = next != reservation.mappings.end() ? next->first : start + reservation.region.size;
  if (gap.mapping != nullptr) {
    begin = gap.mapping->address;
    end = begin + gap.mapping->size;
    finding.related.push_back({"mapped", reporter.stack_of(gap.mapping->mapped_at)});
    if (gap.mapping->memory == nullptr)
      finding.related.push_back({"unmapped", reporter.stack_of(gap.mapping->unmapped_at)});
  } else if (next != reservation.mappings.begin()) {
    begin = std::prev(next)->first + std::prev(next)->second.size;
  }
  finding.notes.push_back(fmt::format("that part is bytes {} to {} of the reservation",
                                      report::grouped(begin - start), report::grouped(end - start - 1)));
}

}  // namespace warpcheck::detect
