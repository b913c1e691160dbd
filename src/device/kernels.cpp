#include "device/kernels.hpp"

#include "device/clusters.hpp"
#include "device/libraries.hpp"
#include "loader/refusal.hpp"
#include "report/names.hpp"

namespace warpcheck::device {
namespace {

constexpr const char* kRemedyForCubin =
    "load PTX, or a fat binary that has PTX, in place of the cubin; `nvcc -ptx` and `nvcc -fatbin` make them";

// Outside a launch, a kernel's own context stands in for the current one.
machine::Program& program_with(Call& call, const KernelSymbol& symbol) {
  Module& module = module_at(call, handle_of(*symbol.module));
  if (module.owner != kNoContext && !call.caller().launches) call.act_in(module.owner);
  return call.program_of(module);
}

bool has_ptx(Call& call, const KernelSymbol& symbol) {
  return program_with(call, symbol).resolve(symbol.name).function != nullptr;
}

machine::Kernel& code_of(Call& call, const KernelSymbol& symbol) {
  machine::Program& program = program_with(call, symbol);
  const machine::Definition definition = program.resolve(symbol.name);
  if (definition.function == nullptr) {
    loader::refuse(
        "the program has no PTX for the kernel " + report::short_name(report::signature_of(symbol.name).name),
        symbol.module->is_programs_own() ? kRemedyForCubin : kRemedyForNoPtx);
  }
  return program.kernel(definition);
}

// The registers that ptxas would need if it never reused one, with some to spare for its own sequences.
uint32_t generous_register_count(const machine::Kernel& kernel) {
  constexpr uint32_t kSpare = 16;
  uint32_t count = kSpare;
  for (const machine::Code& code : kernel.codes()) {
    for (const ptx::Type type : code.body->registers) {
      if (type != ptx::Type::pred) count += (ptx::size_of(type) + 3) / 4;
      if (count >= kMostRegistersInThread) return kMostRegistersInThread;
    }
  }
  return count;
}

}  // namespace

KernelFacts facts_of(Call& call, KernelSymbol& symbol) {
  // For when the real number cannot be found out. This one limits no launch.
  constexpr uint32_t kAssumedRegisters = 32;
  const int arch = call.platform().card.arch;
  KernelFacts facts;
  if (has_ptx(call, symbol)) {
    const LoadedKernel kernel(call, symbol);
    facts = {.registers = kernel.registers().value_or(kAssumedRegisters),
             .most_threads = kernel.most_threads(),
             .static_shared_size = kernel.code.static_shared_size(),
             .local_size = kernel.code.entry().local_size,
             .most_dynamic_shared = kernel.most_dynamic_shared(),
             .ptx_arch = kernel.code.entry().module->arch(),
             .needs_cluster = kernel.code.function().needs_cluster,
             .cluster = required_cluster(kernel)};
  } else {
    facts = {
        .registers = symbol.module->recorded_registers(symbol.name, arch).value_or(kAssumedRegisters),
        .most_threads = kMostThreadsInBlock,
        .most_dynamic_shared = settings_of(call, symbol).dynamic_shared_limit.value_or(kDefaultSharedLimit),
        .ptx_arch = arch};
  }
  for (const auto& unit : symbol.module->units(arch)) {
    for (const auto& [name, variable] : unit->variables())
      facts.constant_size += variable.space == ptx::Space::constant ? variable.size : 0;
  }
  facts.most_threads = std::min<uint64_t>(facts.most_threads, threads_with_registers(facts.registers));
  return facts;
}

KernelSettings& settings_of(Call& call, KernelSymbol& symbol) {
  return symbol.settings.at(program_with(call, symbol).options().device);
}

void set_most_dynamic_shared(Call& call, KernelSymbol& symbol, int bytes) {
  const uint64_t taken = has_ptx(call, symbol) ? code_of(call, symbol).static_shared_size() : 0;
  require(bytes >= 0 && bytes + taken <= static_cast<uint64_t>(call.platform().card.most_shared()));
  settings_of(call, symbol).dynamic_shared_limit = bytes;
}

LoadedKernel::LoadedKernel(Call& call, KernelSymbol& loaded)
    : card(call.platform().card),
      code(code_of(call, loaded)),
      settings(loaded.settings.at(call.device())),
      symbol(loaded) {}

std::optional<uint32_t> LoadedKernel::registers() const {
  constexpr uint32_t kFewestRegisters = 4;
  if (const auto recorded = symbol.module->recorded_registers(symbol.name, card.arch)) return recorded;
  if (code.entry().body->registers.empty() && code.codes().size() == 1) return kFewestRegisters;
  return symbol.module->compiled_registers(code.entry(), card.arch);
}

int LoadedKernel::blocks_with_registers(uint64_t threads, int wanted) const {
  const auto blocks_with = [&](uint32_t count) {
    return static_cast<int>(
        std::min<uint64_t>(threads_with_registers(count) / machine::round_up(threads, 32), wanted));
  };
  if (threads == 0 || blocks_with(kMostRegistersInThread) == wanted) return wanted;
  // The compiler makes sure that one block within the launch bounds fits.
  if (wanted == 1 && threads <= code.function().most_threads) return wanted;
  if (const auto recorded = symbol.module->recorded_registers(symbol.name, card.arch))
    return blocks_with(*recorded);
  if (blocks_with(generous_register_count(code)) == wanted) return wanted;
  const std::optional<uint32_t> count = registers();
  return count ? blocks_with(*count) : wanted;
}

uint64_t LoadedKernel::most_threads() const {
  const uint64_t bound = code.function().most_threads;
  return bound != 0 ? std::min<uint64_t>(bound, kMostThreadsInBlock) : kMostThreadsInBlock;
}

int64_t LoadedKernel::most_dynamic_shared() const {
  return settings.dynamic_shared_limit.value_or(kDefaultSharedLimit -
                                                static_cast<int64_t>(code.static_shared_size()));
}

int LoadedKernel::blocks_per_multiprocessor(int threads, size_t dynamic_shared) const {
  require(threads > 0);
  const bool fits = static_cast<int64_t>(dynamic_shared) <= most_dynamic_shared();
  return fits ? blocks_with_registers(threads,
                                      card.occupancy(threads, code.static_shared_size() + dynamic_shared))
              : 0;
}

std::pair<int, int> LoadedKernel::fullest_block(int most,
                                                const std::function<size_t(int)>& dynamic_shared) const {
  require(most >= 0);
  const int limit = static_cast<int>(std::min<uint64_t>(most != 0 ? most : INT32_MAX, most_threads()));
  std::pair best(0, 0);
  for (int whole_warps = static_cast<int>(machine::round_up(limit, 32)); whole_warps > 0; whole_warps -= 32) {
    const int threads = std::min(whole_warps, limit);
    const int blocks = blocks_per_multiprocessor(threads, dynamic_shared(threads));
    if (threads * blocks > best.first * best.second) best = {threads, blocks};
  }
  return best;
}

size_t LoadedKernel::dynamic_shared_for(int blocks, int threads) const {
  require(blocks > 0 && threads > 0 && blocks <= card.occupancy(threads, code.static_shared_size()) &&
          blocks_with_registers(threads, blocks) == blocks);
  const int64_t share = card.shared_per_multiprocessor / blocks / 256 * 256 - card.reserved_shared;
  return std::clamp<int64_t>(share - static_cast<int64_t>(code.static_shared_size()), 0,
                             most_dynamic_shared());
}

}  // namespace warpcheck::device
