#include "ptx/analysis/index_scale.hpp"

#include <algorithm>

#include "ptx/analysis/def_use.hpp"

namespace warpcheck::ptx {

uint64_t index_scale_of(const Operand& pointer, const Body& body) {
  const DefUse def_use(body);
  std::vector<bool> is_seen(body.registers.size());
  std::vector<uint32_t> pending;
  const auto follow = [&](const Operand& operand) {
    if (operand.kind != Operand::Kind::reg || is_seen[operand.index]) return;
    is_seen[operand.index] = true;
    pending.push_back(operand.index);
  };
  uint64_t scale = 0;
  for (follow(pointer); !pending.empty();) {
    const uint32_t reg = pending.back();
    pending.pop_back();
    for (const uint32_t index : def_use.definitions(reg)) {
      const std::string_view opcode = opcode_of(body.instructions[index]);
      const std::span<const Operand> inputs = std::span(body.instructions[index].operands).subspan(1);
      if (std::ranges::count(std::array{"mov", "cvta", "add", "sub", "selp"}, opcode) != 0)
        std::ranges::for_each(inputs, follow);
      if (inputs.size() < 2) continue;
      if (opcode == "mad") follow(inputs.back());
      if (inputs[1].kind != Operand::Kind::integer || inputs[1].value <= 0) continue;
      if (opcode == "mul" || opcode == "mad") scale = std::max<uint64_t>(scale, inputs[1].value);
      if (opcode == "shl" && inputs[1].value < 63) scale = std::max(scale, uint64_t{1} << inputs[1].value);
    }
  }
  return scale;
}

}  // namespace warpcheck::ptx
