// How a matrix is spread over the registers of a warp.
#pragma once

#include <mutex>

#include "machine/isa/adapters.hpp"

namespace warpcheck::machine::isa {

enum class Element : uint8_t { b1, s4, u4, s8, u8, s32, e4m3, e5m2, f16, bf16, tf32, f32, f64 };

uint32_t bits_of(Element element);
constexpr bool is_integer(Element element) { return element < Element::e4m3; }
// The element types that the instruction names, in order.
std::vector<Element> elements_of(const Lowering& l);

// D (m by n) = A (m by k) times B (k by n) plus C.
struct Shape {
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t k = 0;
};
Shape shape_of(const Lowering& l);

enum class Role : uint8_t { a, b, accumulator };

struct Fragment {
  Element element = Element::f32;
  uint32_t rows = 0;
  uint32_t columns = 0;
  // For each element that a lane holds, in the order of its registers' bits: its index in the row-major
  // matrix.
  std::vector<PerLane<uint16_t>> places;

  static Fragment of(Role role, Shape shape, Element element);
  uint32_t per_register() const { return std::max(32 / bits_of(element), 1U); }
  uint32_t register_count() const { return places.size() / per_register(); }
  Type register_type() const { return element == Element::f64 ? Type::b64 : Type::b32; }
};

// The registers of a vector operand, of which there must be `count`.
std::vector<Value> fragment_inputs(Lowering& l, size_t operand, size_t count, Type type);
std::vector<Value> fragment_outputs(Lowering& l, size_t operand, size_t count, Type type);

// Holds lanes until the whole warp has come, and reports those that never do.
void emit_convergence(Lowering& l);

// Returns a plan for an op's immediate to point to. It is made once for each mnemonic, and never destroyed.
template <class Make>
const auto& plan_for(const Lowering& l, Make make) {
  static auto* const plans = new std::map<std::string, decltype(make())>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const auto known = plans->find(l.instruction().mnemonic);
  return (known != plans->end() ? known : plans->emplace(l.instruction().mnemonic, make()).first)->second;
}

}  // namespace warpcheck::machine::isa
