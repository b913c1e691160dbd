// A parsed PTX module's parts. Names are views into the module's text.
#pragma once

#include <string>
#include <vector>

#include "ptx/types.hpp"

namespace warpcheck::ptx {

enum class Linkage : uint8_t { internal, visible, weak, external };

// Part of an address, written into a variable's initial value once the symbol has been placed.
struct Relocation {
  uint64_t offset = 0;
  uint32_t size = 0;
  uint32_t shift = 0;  // In bits. A packed initializer takes an address one byte at a time.
  std::string_view symbol;
  int64_t addend = 0;
  bool generic = false;
};

struct Variable {
  std::string_view name;
  Space space = Space::global;
  Linkage linkage = Linkage::internal;
  bool managed = false;
  uint32_t alignment = 1;
  uint64_t size = 0;
  std::optional<Type> element;     // Absent where the compiler declared plain bytes.
  std::vector<std::byte> initial;  // The rest is zero.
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
  uint32_t location = 0;    // In Body::locations.
  uint32_t used_bytes = 0;  // For a load that the compiler widened, a bit for each byte that it needs.
};

struct Location {
  uint32_t file = 0;
  uint32_t line = 0;
  std::string_view function_label;  // Names the function when it was inlined.
  uint32_t inlined_at = 0;          // In Body::locations.
};

struct Body {
  std::vector<Type> registers;
  std::vector<Variable> variables;  // Results, then parameters, then those declared inside.
  std::vector<Instruction> instructions;
  std::vector<Location> locations{1};  // The first stands for "none".
};

struct Function {
  std::string_view name;
  Linkage linkage = Linkage::internal;
  bool is_kernel = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  uint64_t most_threads = 0;             // From __launch_bounds__; 0 for no bound.
  std::vector<uint32_t> required_shape;  // Of a block.
  bool needs_cluster = false;
  std::string_view body_text;  // With its braces.
};

}  // namespace warpcheck::ptx
