#include "detect/race/stream_race_report.hpp"

#include <fmt/format.h>

#include "detect/target.hpp"
#include "report/names.hpp"
#include "report/text.hpp"

namespace warpcheck::detect {
namespace {

// On an H100 and an H200, other streams often overtake a larger copy, and have not been seen to overtake
// this.
constexpr uint64_t kLargestPromptCopy = 64 << 10;

void explain_early_return(Finding& finding, const StreamOperation& copy) {
  finding.notes.push_back(fmt::format("{} from pageable memory returns before its {} have reached the device",
                                      copy.call, report::counted(copy.bytes_in_flight, "byte")));
  finding.help =
      fmt::format("synchronise {} after the copy, or copy on the stream that uses the data", copy.stream);
  if (copy.bytes_in_flight > kLargestPromptCopy) return;
  finding.severity = report::Severity::warning;
  finding.notes.emplace_back(
      "a copy of up to 64 KB arrives in time on today's GPUs, but CUDA does not promise it");
}

}  // namespace

std::string name_of(const StreamOperation& operation) {
  return operation.kernel != nullptr ? "kernel " + report::short_name(kernel_name(*operation.kernel))
                                     : std::string(operation.call);
}

report::Stack stack_of_issue(Reporter& reporter, const StreamOperation& operation) {
  return operation.kernel != nullptr
             ? reporter.launch_stack(operation.issued_at, kernel_name(*operation.kernel))
             : reporter.stack_of(operation.issued_at);
}

report::Stack stack_of_touch(Reporter& reporter, const StreamOperation& operation, const Touch& touch) {
  return touch.place != nullptr ? reporter.stack_of(touch.place->stack) : stack_of_issue(reporter, operation);
}

void report_stream_race(Reporter& reporter, const machine::Memory& memory, const StreamOperation& operation,
                        const StreamOperation& earlier, const Footprint::Overlap& overlap) {
  const uint64_t calls = hash_of(hash_of_stack(operation.issued_at) + hash_of_stack(earlier.issued_at),
                                 earlier.bytes_in_flight > kLargestPromptCopy);
  reporter.note_host({}, Kind::stream_race, calls, [&](Finding& finding) {
    finding.message = fmt::format("{} {} memory that {} {}, and nothing orders the two", name_of(operation),
                                  overlap.own->is_write ? "writes" : "reads", name_of(earlier),
                                  overlap.other->is_write ? "writes" : "reads");
    finding.stack = stack_of_touch(reporter, operation, *overlap.own);
    finding.related.push_back({"conflicting access", stack_of_touch(reporter, earlier, *overlap.other)});
    if (const machine::Allocation* allocation = memory.find(overlap.address)) {
      Target{.region = allocation->region}.explain(finding, overlap.address, reporter);
    }
    for (const auto& [some, touch] :
         {std::pair(&operation, overlap.own), std::pair(&earlier, overlap.other)}) {
      const std::string name = some->footprint.name_at(overlap.address, touch->is_write);
      if (!name.empty()) finding.notes.push_back(fmt::format("it is in {} of {}", name, some->call));
    }
    finding.notes.push_back(
        operation.is_early_part
            ? "this kernel may start while the other is running, and has not yet waited for it"
        : !operation.issued_at.device.empty()
            ? fmt::format("kernels launched both: this on {}, and the other on {}", operation.stream,
                          earlier.stream)
        : operation.stream == earlier.stream
            ? "both are on parallel branches of a graph"
            : fmt::format("this is on {}, and the other on {}", operation.stream, earlier.stream));
    if (operation.kernel != nullptr) {
      finding.kernel = kernel_name(*operation.kernel);
      finding.related.push_back({"launched", stack_of_issue(reporter, operation)});
    }
    if (earlier.kernel != nullptr)
      finding.related.push_back({"the other launched", stack_of_issue(reporter, earlier)});
    finding.help = "use one stream, make one wait for an event of the other, or synchronise between them";
    if (operation.call == kReuseOfFreedMemory)
      finding.help =
          "tell the pool of the other stream (`record_stream`), or wait for that stream before freeing";
    if (operation.is_early_part) finding.help = "call cudaGridDependencySynchronize() before this access";
    if (earlier.bytes_in_flight != 0) explain_early_return(finding, earlier);
  });
}

}  // namespace warpcheck::detect
