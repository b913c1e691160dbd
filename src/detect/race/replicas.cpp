#include "detect/race/replicas.hpp"

namespace warpcheck::detect {
namespace {

// A place stands for every load on its source line.
ptx::ValueUsers users_of_line(const machine::Site& site) {
  const ptx::Body& body = *site.code->body;
  const ptx::DefUse def_use(body);
  ptx::ValueUsers all;
  for (const ptx::Instruction& load : body.instructions) {
    if (load.location != site.instruction->location) continue;
    const bool is_global_load =
        load.mnemonic.starts_with("ld.") && load.mnemonic.find(".global") != std::string::npos;
    if (&load != site.instruction && !is_global_load) continue;
    const ptx::ValueUsers own = ptx::users_of(load, body, def_use);
    all.threads |= own.threads;
    all.through_shuffles |= own.through_shuffles;
  }
  return all;
}

}  // namespace

bool Replicas::is_discarded(const AccessPlace& place, uint32_t reader) {
  using machine::kWarpSize;
  const machine::Site* site = place.stack.empty() ? nullptr : place.stack.front();
  if (site == nullptr || site->instruction == nullptr || ptx::opcode_of(*site->instruction) != "ld")
    return false;
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = users_.try_emplace(&place);
  if (is_new) entry->second = users_of_line(*site);
  if (entry->second.threads[reader]) return false;
  const uint32_t warp = reader / kWarpSize;
  return (entry->second.through_shuffles >> (size_t{warp} * kWarpSize) & ptx::ThreadSet(UINT32_MAX)).none();
}

}  // namespace warpcheck::detect
