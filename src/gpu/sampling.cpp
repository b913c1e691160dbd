#include "gpu/sampling.hpp"

#include <random>

#include "detect/checker.hpp"
#include "gpu/fault_reports.hpp"
#include "gpu/fetched_memory.hpp"
#include "gpu/process.hpp"

namespace warpcheck::gpu {
namespace {

using report::Kind;
using Clock = std::chrono::steady_clock;

constexpr uint64_t kSampledLaunches = 2;  // Of each kernel.
constexpr uint64_t kSampledClusters = 4;
constexpr std::chrono::seconds kLongestSample{5};
// The stream may be waiting for something that the program does only after this launch.
constexpr std::chrono::seconds kLongestWait{10};

// Keeps the findings back until it is known whether the sample can be trusted.
struct HeldFindings final : report::Sink {
  Ticket record(const report::Finding& finding) override {
    findings.push_back(finding);
    return findings.size() - 1;
  }
  void record_provisional(const report::Finding& /*finding*/) override {}
  void repeat(Ticket ticket, uint64_t count) override { findings.at(ticket).count += count; }
  void count_excused_race() override { ++excused_races; }

  std::vector<report::Finding> findings;
  uint64_t excused_races = 0;
};

struct UnfinishedBlocks final : machine::Observer {
  void on_hang(std::span<const machine::Block* const> blocks, machine::Failure /*failure*/) override {
    count = blocks.size();
  }

  uint64_t count = 0;
};

bool is_of_sampled_check(Kind kind) {
  return kind == Kind::data_race || kind == Kind::aliasing || kind == Kind::barrier_divergence ||
         kind == Kind::warp_mask || kind == Kind::deadlock || kind == Kind::uninitialized ||
         kind == Kind::division_by_zero;
}

// The CPU device cannot read the GPU's own textures and tensor maps, or follow its function pointers.
bool needs_the_gpu(const rewrite::KernelCode& code) {
  return !code.targets().empty() || std::ranges::any_of(code.routines(), [](const rewrite::Routine& routine) {
    return std::ranges::any_of(routine.body.instructions, [](const ptx::Instruction& instruction) {
      constexpr std::array kOpcodes{"tex", "tld4", "txq", "suld", "sust", "sured", "suq", "tensormap"};
      return std::ranges::count(kOpcodes, opcode_of(instruction)) != 0 ||
             instruction.mnemonic.find(".tensor") != std::string::npos;
    });
  });
}

bool waits_for(CUstream stream) {
  const Clock::time_point end = Clock::now() + kLongestWait;
  CUresult state = CUDA_ERROR_NOT_READY;
  while ((state = WARPCHECK_DRIVER(cuStreamQuery)(stream)) == CUDA_ERROR_NOT_READY && Clock::now() < end)
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  return state == CUDA_SUCCESS;
}

// The first, the last, and some between.
std::vector<uint64_t> clusters_among(uint64_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::set<uint64_t> chosen{0, count - 1};
  while (chosen.size() < std::min(count, kSampledClusters)) chosen.insert(random() % count);
  return {chosen.begin(), chosen.end()};
}

class SampleRun {
 public:
  SampleRun(const Sample& sample, Process& process)
      : sample_(sample), process_(process), config_(config_of(sample.request.size)) {
    const std::vector<uint32_t>& required = sample.kernel.code()->kernel().function.cluster_shape;
    const uint32_t* cluster = required.empty() ? sample.request.cluster.data() : required.data();
    config_.cluster = {cluster[0], cluster[1], cluster[2]};
    config_.has_explicit_clusters = config_.cluster.count() > 1 || !required.empty();
    config_.arguments.assign(sample.arguments.begin(), sample.arguments.end());
    config_.launched_at = {sample.stack};
    config_.labels = parsed(sample.labels);
  }

  // Returns how many blocks were chosen, and how many of them ran to their end.
  std::pair<uint64_t, uint64_t> run() {
    const uint64_t clusters =
        config_.cluster.count() != 0 ? config_.grid.count() / config_.cluster.count() : 0;
    if (clusters == 0) return {};
    config_.sampled_clusters =
        clusters_among(clusters, process_.settings.seed * kSampledLaunches + sample_.number);
    const uint64_t blocks = config_.sampled_clusters.size() * config_.cluster.count();
    try {
      const OutsideCapture outside;
      return {blocks,
              !needs_the_gpu(*sample_.kernel.code()) && waits_for(sample_.request.stream) ? run_blocks() : 0};
    } catch (const std::exception&) {
      return {blocks, 0};
    }
  }

 private:
  std::vector<BlockPtr> live_blocks() const {
    const Process::Lock lock = process_.lock();
    std::vector<BlockPtr> blocks = process_.memory.live_blocks();
    std::erase_if(blocks, [](const BlockPtr& block) { return block->kind == machine::MemoryKind::heap; });
    return blocks;
  }

  void share_variables(machine::Program& program, machine::Memory& memory) const {
    for (const auto& [object, address] : sample_.kernel.variables()) {
      const ptx::Variable* variable = sample_.kernel.code()->objects()[object].variable;
      machine::Allocation* replica = memory.find(address);
      if (replica == nullptr) throw std::runtime_error("a variable has no replica");
      replica->region.variable = variable;
      replica->region.space = variable->space;
      program.share_storage({.variable = variable}, *replica);
    }
  }

  uint64_t run_blocks() {
    const rewrite::KernelCode& code = *sample_.kernel.code();
    machine::Machine machine(uint64_t{1} << 30, 1);
    machine.seed = process_.settings.seed;
    machine.print = machine.print_error = [](std::string_view /*text*/) {};
    HeldFindings held;
    detect::Checker checker(machine, process_.settings, held, stack_of_program);
    FetchedMemory fetched(machine.memory, live_blocks());
    UnfinishedBlocks unfinished;
    machine.observers.insert(machine.observers.begin(), {&fetched, &unfinished});
    std::vector<std::shared_ptr<ptx::Module>> modules;
    for (const auto& unit : code.units()) modules.push_back(unit->module);
    machine::Program program(modules, machine.memory, {});
    share_variables(program, machine.memory);
    machine::Kernel& kernel = program.kernel({code.kernel().unit.module.get(), &code.kernel().function});
    if (kernel.abilities().calls_device_runtime) return 0;
    if (code.has_workspace())
      config_.grid_workspace =
          machine.memory.allocate({.kind = machine::MemoryKind::variable, .size = 64})->region.address;

    machine::Launch launch(machine, kernel, config_);
    const Clock::time_point end = Clock::now() + kLongestSample;
    uint64_t finished = config_.sampled_clusters.size() * config_.cluster.count();
    const bool is_cut_short = launch.advance(end) != machine::Launch::Progress::finished;
    if (is_cut_short) {
      finished = launch.blocks_started();
      launch.give_up(machine::Failure::timeout);
      finished -= unfinished.count;
    }
    // What the CPU device could not do or reach may have sent the threads down paths that they never take.
    const auto spoils = [](const report::Finding& finding) {
      return finding.kind == Kind::unsupported || finding.kind == Kind::invalid_address;
    };
    if (std::ranges::any_of(held.findings, spoils)) return 0;
    publish(held, is_cut_short);
    return finished;
  }

  void publish(HeldFindings& held, bool is_cut_short) const {
    for (report::Finding& finding : held.findings) {
      if (!is_of_sampled_check(finding.kind) || (is_cut_short && finding.kind == Kind::deadlock)) continue;
      finding.details.erase("pattern");
      finding.notes.emplace_back("found in a sample of the launch's blocks, so the count is of those alone");
      process_.journal.record(finding);
    }
    if (sample_.number == 0)
      process_.journal.add(report::Counter::excused_races, static_cast<int64_t>(held.excused_races));
  }

  const Sample& sample_;
  Process& process_;
  machine::LaunchConfig config_;
};

}  // namespace

bool wants_sample(const report::Settings& settings, const Kernel& kernel) {
  return samples_blocks(settings) && kernel.sampled_launches < kSampledLaunches;
}

void run_sample(const Sample& sample) {
  // Modules parse their functions as they are asked for them.
  static auto* const mutex = new std::mutex;
  const std::lock_guard lock(*mutex);
  const auto [chosen, finished] = SampleRun(sample, Process::instance()).run();
  report::note_sample(finished, chosen - finished);
}

}  // namespace warpcheck::gpu
