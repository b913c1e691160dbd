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

}  // namespace

LoadedKernel::LoadedKernel(Call& call, KernelSymbol& symbol)
    : card(call.platform().card), code(code_of(call, symbol)), settings(symbol.settings.at(call.device())) {}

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
  return fits ? card.occupancy(threads, code.static_shared_size() + dynamic_shared) : 0;
}

size_t LoadedKernel::dynamic_shared_for(int blocks, int threads) const {
  require(blocks > 0 && threads > 0 && blocks <= card.occupancy(threads, code.static_shared_size()));
  const int64_t share = card.shared_per_multiprocessor / blocks / 256 * 256 - card.reserved_shared;
  return std::clamp<int64_t>(share - static_cast<int64_t>(code.static_shared_size()), 0,
                             most_dynamic_shared());
}

}  // namespace warpcheck::device
