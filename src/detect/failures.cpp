#include "detect/failures.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "detect/pipeline_stalls.hpp"
#include "report/text.hpp"

namespace warpcheck::detect {
namespace {

using machine::Failure;
using State = machine::Path::State;

constexpr size_t kMostGroups = 8;
constexpr const char* kOutOfTime = "the kernel was still running when its time ran out";

// The threads that stand at one line in one state.
struct Group {
  Place first;
  State state;
  uint64_t threads = 0;
};

std::vector<Group> groups_in(std::span<const machine::Block* const> blocks) {
  std::vector<Group> groups;
  std::unordered_map<uint64_t, size_t> places;
  for (const machine::Block* block : blocks) {
    for (const machine::Warp& warp : block->warps()) {
      for (const machine::Path& path : warp.paths()) {
        const State state = path.state == State::yielded ? State::ready : path.state;
        const auto [entry, is_new] =
            places.try_emplace(hash_of(line_of(warp.place(path)), state), groups.size());
        if (is_new) groups.push_back({warp.place(path), state});
        groups[entry->second].threads += std::popcount(path.lanes);
      }
    }
  }
  return groups;
}

std::string_view activity_of(State state) {
  return state == State::at_barrier           ? "waiting at a barrier"
         : state == State::at_collective      ? "waiting for other lanes"
         : state == State::at_cluster_barrier ? "waiting at the cluster's barrier"
         : state == State::at_warpgroup       ? "waiting for the rest of their warpgroup"
                                              : "looping";
}

void describe(Finding& finding, const Place& place, Failure failure) {
  switch (failure) {
    case Failure::unsupported:
      finding.message = place.op.site->refusal;
      finding.help =
          "run this kernel on a GPU, or build it without that feature; the manual lists what is supported";
      break;
    case Failure::stack_overflow:
      finding.message =
          fmt::format("the stack overflows at a depth of {}", report::counted(place.frame.depth + 1, "call"));
      finding.help = "look for recursion that does not end";
      break;
    case Failure::bad_call:
      finding.message = "call through a pointer that leads to no device function of that signature";
      finding.help = "function pointers and objects with virtual functions must be made in device code";
      break;
    case Failure::bad_barrier:
      finding.message = "a barrier's number is over 15, or its thread count is no multiple of 32";
      break;
    case Failure::runaway:
      finding.message = "the launch was ended, because one warp made over a million bad accesses";
      break;
    default:
      finding.message = "the kernel executed a trap";
  }
}

Kind kind_of(Failure failure) {
  switch (failure) {
    case Failure::unsupported:
      return Kind::unsupported;
    case Failure::stack_overflow:
      return Kind::stack_overflow;
    case Failure::bad_call:
    case Failure::runaway:
      return Kind::invalid_address;
    case Failure::bad_barrier:
      return Kind::barrier_divergence;
    default:
      return Kind::trap;
  }
}

}  // namespace

void Failures::report_timeout(const Launch& launch, uint64_t blocks_started) {
  const machine::LaunchConfig& config = launch.config();
  reporter_.note_host(
      config.launched_at, Kind::deadlock, hash_of_pointer(&launch.kernel()), [&](Finding& finding) {
        finding.kernel = kernel_name(launch.kernel());
        finding.launch_shape = shape_of(config);
        finding.stack = reporter_.launch_stack(config.launched_at, finding.kernel);
        finding.message = kOutOfTime;
        finding.notes.push_back(fmt::format("about {} of its {} had run, and the rest were not checked",
                                            report::grouped(blocks_started),
                                            report::counted(config.grid.count(), "block")));
        finding.help = "give the kernel a smaller input, or raise --timeout";
      });
}

void Failures::on_assertion(const Place& place, const machine::FailedAssertion& assertion) {
  const uint64_t key =
      hash_of(line_of(place), assertion.line, std::hash<std::string>()(assertion.expression));
  reporter_.note(place, Kind::assertion, key, [&](Finding& finding) {
    finding.message = "assertion `" + assertion.expression + "` failed";
    finding.details["expression"] = assertion.expression;
    finding.details["function"] = assertion.function;
    // An assertion knows its own line, even in a program with no line information.
    if (finding.stack[0].line == 0) {
      if (finding.stack.size() > 1 && finding.stack[0].function.starts_with("__assert"))
        finding.stack.erase(finding.stack.begin());
      finding.stack[0].file = assertion.file;
      finding.stack[0].line = assertion.line;
    }
    finding.notes.push_back("in " + assertion.function);
  });
}

void Failures::on_failure(const Place& place, Failure failure) {
  if (failure == Failure::illegal_instruction) return;
  reporter_.note(place, kind_of(failure), hash_of(line_of(place), failure),
                 [&](Finding& finding) { describe(finding, place, failure); });
}

void Failures::on_hang(std::span<const machine::Block* const> blocks, Failure failure) {
  const std::vector<Group> groups = groups_in(blocks);
  if (groups.empty()) return;
  const auto looping = std::ranges::find(groups, State::ready, &Group::state);
  const Group& lead = looping != groups.end() ? *looping : groups.front();
  reporter_.note(lead.first, Kind::deadlock, hash_of(failure), [&](Finding& finding) {
    finding.message = failure == Failure::timeout ? kOutOfTime
                      : lead.state == State::ready
                          ? "threads loop for ever, and nothing is left that could end their wait"
                          : "threads of a block wait for each other, and none can go on";
    for (const Group& group : std::span(groups).first(std::min(groups.size(), kMostGroups))) {
      finding.related.push_back(
          {fmt::format("{} {}", report::counted(group.threads, "thread"), activity_of(group.state)),
           reporter_.stack_of(group.first.stack())});
    }
    if (failure == Failure::timeout)
      finding.help = "if the loop does end, give the kernel a smaller input, or raise --timeout";
    explain_pipeline_stall(finding, blocks);
    const bool waits_on_pipeline = !finding.notes.empty();
    const machine::LaunchConfig& config = blocks[0]->launch().config();
    if (failure == Failure::deadlock && !waits_on_pipeline && blocks.size() >= config.most_resident_blocks &&
        blocks.size() < config.grid.count()) {
      finding.notes.push_back(fmt::format(
          "the device holds {} of the grid's {} at once, so the rest cannot start",
          report::grouped(config.most_resident_blocks), report::counted(config.grid.count(), "block")));
    }
  });
}

}  // namespace warpcheck::detect
