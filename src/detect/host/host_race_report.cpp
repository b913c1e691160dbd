#include "detect/host/host_race_report.hpp"

#include <fmt/format.h>

#include "detect/race/stream_race_report.hpp"
#include "detect/target.hpp"

namespace warpcheck::detect {

void report_host_race(Reporter& reporter, const machine::Memory& memory, const HostRace& race) {
  reporter.note_host(race.stack, Kind::stream_race, 0, [&](Finding& finding) {
    const StreamOperation& operation = *race.operation;
    finding.message = fmt::format("the host {} memory that {} {}, and has not waited for it",
                                  race.is_write ? "writes" : "reads", name_of(operation),
                                  race.touch.is_write ? "writes" : "reads");
    finding.related.push_back({"conflicting access", stack_of_touch(reporter, operation, race.touch)});
    if (const machine::Allocation* allocation = memory.find(race.address))
      Target{.region = allocation->region}.explain(finding, race.address, reporter);
    if (const std::string name = operation.footprint.name_at(race.address, race.touch.is_write);
        !name.empty())
      finding.notes.push_back(fmt::format("it is in {} of {}", name, operation.call));
    finding.notes.push_back(
        fmt::format("{} is on {}, and may still be under way", name_of(operation), operation.stream));
    if (operation.kernel != nullptr) {
      finding.kernel = kernel_name(*operation.kernel);
      finding.related.push_back({"launched", stack_of_issue(reporter, operation)});
    }
    finding.help =
        !race.lacks_fence
            ? fmt::format("before this, synchronise {}, or an event recorded on it", operation.stream)
        : race.touch.is_write
            ? "in the kernel, write this first, then call __threadfence_system(), and then raise the flag"
            : "in the kernel, poll the flag first, then call __threadfence_system(), and then read this";
  });
}

}  // namespace warpcheck::detect
