#include "detect/coverage.hpp"

#include <algorithm>

#include "machine/kernel.hpp"
#include "ptx/error.hpp"
#include "report/finding.hpp"

namespace warpcheck::detect {
namespace {

// How often each instruction of a function ran, and how often it branched.
struct Counts {
  std::vector<uint64_t> run;
  std::vector<uint64_t> taken;
};

std::unordered_map<const ptx::Function*, Counts> counts_in(
    std::span<const machine::Program* const> programs) {
  std::unordered_map<const ptx::Function*, Counts> all;
  for (const machine::Program* program : programs) {
    for (const auto& [entry, kernel] : program->kernels()) {
      for (const machine::Code& code : kernel->codes()) {
        Counts& counts = all[code.function];
        counts.run.resize(code.body->instructions.size());
        counts.taken.resize(counts.run.size());
        for (const machine::Counter& counter : code.counters) {
          for (uint32_t index = counter.begin; index < counter.end; ++index)
            counts.run[index] += counter.entered;
          counts.taken[counter.end - 1] += counter.taken;
        }
      }
    }
  }
  return all;
}

class Collector {
 public:
  void add(ptx::Module& module, const ptx::Function& function, Counts& counts) {
    const ptx::Body& body = module.body_of(function);
    counts.run.resize(body.instructions.size());
    counts.taken.resize(counts.run.size());
    // Each inlined copy of a source line counts as often as its busiest instruction ran.
    std::vector<std::optional<uint64_t>> by_location(body.locations.size());
    for (size_t index = 0; index < body.instructions.size(); ++index) {
      const ptx::Instruction& instruction = body.instructions[index];
      for (uint32_t at = instruction.location; at != 0; at = body.locations[at].inlined_at) {
        by_location[at] = std::max(by_location[at].value_or(0), counts.run[index]);
      }
      if (!instruction.guard || ptx::opcode_of(instruction) != "bra") continue;
      const ptx::SourceFrame frame = module.source_of(function, body, instruction.location).at(0);
      if (report::FileCoverage* file = file_of(frame)) {
        auto& ways = file->branches[{frame.line, std::string(function.name) + ':' + std::to_string(index)}];
        ways = {ways[0] + counts.taken[index], ways[1] + counts.run[index] - counts.taken[index]};
      }
    }
    bool is_named = false;
    for (uint32_t at = 1; at < body.locations.size(); ++at) {
      const ptx::SourceFrame frame = module.source_of(function, body, at).at(0);
      report::FileCoverage* file = file_of(frame);
      if (file == nullptr || !by_location[at]) continue;
      file->lines[frame.line] += by_location[at].value_or(0);
      if (body.locations[at].inlined_at == 0 && !std::exchange(is_named, true))
        file->functions[{frame.line, std::string(function.name)}] += counts.run[0];
    }
  }

  report::Coverage coverage;

 private:
  report::FileCoverage* file_of(const ptx::SourceFrame& frame) {
    if (frame.line == 0) return nullptr;
    const auto [entry, is_new] = files_.try_emplace(frame.file);
    if (is_new && !report::is_library_frame({frame.file}))
      entry->second = &coverage.files[std::filesystem::path(frame.file).lexically_normal()];
    return entry->second;
  }

  std::unordered_map<std::string, report::FileCoverage*> files_;
};

}  // namespace

report::Coverage coverage_of(std::span<const std::shared_ptr<ptx::Module>> modules,
                             std::span<const machine::Program* const> programs) {
  std::unordered_map<const ptx::Function*, Counts> counts = counts_in(programs);
  Collector collector;
  for (const auto& module : modules) {
    for (const auto& [name, function] : module->functions()) {
      try {
        collector.add(*module, function, counts[&function]);
      } catch (const ptx::Error&) {
        continue;  // A function that does not parse has no lines, and is refused if it is ever called.
      }
    }
  }
  return std::move(collector.coverage);
}

}  // namespace warpcheck::detect
