#include "device/kernels.hpp"

#include "loader/refusal.hpp"
#include "report/names.hpp"

namespace warpcheck::device {
namespace {

machine::Kernel& code_of(Call& call, const KernelSymbol& symbol) {
  machine::Program& program = call.program_of(*symbol.module);
  const machine::Definition definition = program.resolve(symbol.name);
  if (definition.function == nullptr) {
    loader::refuse(
        "the program has no PTX for the kernel " + report::short_name(report::signature_of(symbol.name).name),
        kRemedyForNoPtx);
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

void LoadedKernel::set_most_dynamic_shared(int bytes) const {
  require(bytes >= 0 && bytes + code.static_shared_size() <= static_cast<uint64_t>(card.most_shared()));
  settings.dynamic_shared_limit = bytes;
}

int LoadedKernel::blocks_per_multiprocessor(int threads, size_t dynamic_shared) const {
  require(threads > 0);
  const bool fits = static_cast<int64_t>(dynamic_shared) <= most_dynamic_shared();
  return fits ? blocks_with_registers(threads,
                                      card.occupancy(threads, code.static_shared_size() + dynamic_shared))
              : 0;
}

size_t LoadedKernel::dynamic_shared_for(int blocks, int threads) const {
  require(blocks > 0 && threads > 0 && blocks <= card.occupancy(threads, code.static_shared_size()) &&
          blocks_with_registers(threads, blocks) == blocks);
  const int64_t share = card.shared_per_multiprocessor / blocks / 256 * 256 - card.reserved_shared;
  return std::clamp<int64_t>(share - static_cast<int64_t>(code.static_shared_size()), 0,
                             most_dynamic_shared());
}

}  // namespace warpcheck::device
