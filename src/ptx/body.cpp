#include "ptx/body.hpp"

#include "ptx/constants.hpp"

namespace warpcheck::ptx {

uint64_t bits_of(const Operand& constant, Type type) {
  const Constant::Kind kind = constant.kind == Operand::Kind::f32   ? Constant::Kind::f32
                              : constant.kind == Operand::Kind::f64 ? Constant::Kind::f64
                                                                    : Constant::Kind::s64;
  return bits_of(Constant{kind, static_cast<uint64_t>(constant.value)}, type);
}

void move_labels(Body& body, const std::vector<uint32_t>& new_index) {
  for (Instruction& instruction : body.instructions) {
    for (Operand& operand : instruction.operands)
      for_each_part(operand, Operand::Kind::label,
                    [&](Operand& label) { label.index = new_index[label.index]; });
  }
}

}  // namespace warpcheck::ptx
