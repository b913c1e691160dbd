// The flat form of a function, which the analyses and the machine work on. Its instructions are one array,
// and each name that the function declares has become an index. Names are views into the module's text.
#pragma once

#include <string>
#include <vector>

#include "ptx/types.hpp"

namespace warpcheck::ptx {

struct Variable {
  std::string_view name;
  Space space = Space::global;
  Linkage linkage = Linkage::internal;  // A common variable counts as weak.
  bool managed = false;
  uint32_t alignment = 1;
  uint64_t size = 0;
  std::optional<Type> element;     // Absent where the compiler declared plain bytes.
  std::vector<std::byte> initial;  // The variable's first bytes. The rest are zero.
  std::vector<Relocation> relocations;
};

struct Operand {
  enum class Kind : uint8_t {
    reg,       // Body::registers[index]
    special,   // %tid.x: `name` and `selector`
    integer,   // `value`
    f32,       // The bits are in `value`.
    f64,       // The bits are in `value`.
    variable,  // Body::variables[index], plus `value` bytes
    symbol,    // A module's variable or function called `name`, plus `value` bytes
    label,     // Body::instructions[index]
    sink,      // _
    address,   // [parts[0] + value]; texture operands have more parts.
    vector,    // {parts}
    list,      // (parts), and a table of branch targets
    pair,      // parts[0]|parts[1]
  };

  Kind kind = Kind::sink;
  bool negated = false;
  uint32_t index = 0;
  int64_t value = 0;
  std::string_view name;
  std::string_view selector;  // ".x", ".b0"
  std::vector<Operand> parts;
};

struct Instruction {
  std::string mnemonic;  // "ld.global.u32"
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  uint32_t location = 0;    // An index in Body::locations.
  uint32_t used_bytes = 0;  // For a load that the compiler widened, a bit for each byte that it needs.
};

struct Location {
  uint32_t file = 0;
  uint32_t line = 0;
  std::string_view function_label;  // Names the function when it was inlined.
  uint32_t inlined_at = 0;          // An index in Body::locations.
};

struct Body {
  std::vector<Type> registers;
  std::vector<Variable> variables;  // Results, then parameters, then those declared inside.
  std::vector<Instruction> instructions;
  std::vector<Location> locations{1};  // The first stands for an unknown location.
};

struct Function {
  std::string_view name;
  Linkage linkage = Linkage::internal;
  bool is_kernel = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  uint64_t most_threads = 0;             // From __launch_bounds__; 0 for no bound.
  std::vector<uint32_t> required_shape;  // The block dimensions that a launch must have, if any.
  bool needs_cluster = false;            // A launch must be in clusters.
  std::vector<uint32_t> cluster_shape;   // The dimensions that those must have, if any.
  uint32_t most_cluster_blocks = 0;      // 0 for no bound.
  std::string_view body_text;            // With its braces.
};

// "ld" for "ld.global.u32".
inline std::string_view opcode_of(const Instruction& instruction) {
  return std::string_view(instruction.mnemonic).substr(0, instruction.mnemonic.find('.'));
}

// Calls `visit` with the operand and with each operand inside it, if it is of this kind.
template <class Whole, class Visit>
void for_each_part(Whole& operand, Operand::Kind kind, const Visit& visit) {
  if (operand.kind == kind) visit(operand);
  for (auto& part : operand.parts) for_each_part(part, kind, visit);
}

// The bits of an integer, f32 or f64 operand, as a value of this type.
uint64_t bits_of(const Operand& constant, Type type);

// Points each label at `new_index[label]`, after instructions have been inserted or removed.
void move_labels(Body& body, const std::vector<uint32_t>& new_index);

}  // namespace warpcheck::ptx
