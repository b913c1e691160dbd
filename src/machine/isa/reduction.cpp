#include "machine/isa/reduction.hpp"

#include "machine/isa/float_formats.hpp"

namespace warpcheck::machine::isa {
namespace {

uint64_t of_floats(Reduction how, uint64_t old, uint64_t value) {
  if (how.type == Type::f64)
    return std::bit_cast<uint64_t>(std::bit_cast<double>(old) + std::bit_cast<double>(value));
  const FloatFormat format = format_of(how.type);
  const auto flush = [&](uint32_t bits) { return how.flushes ? format.flushed(bits) : bits; };
  const double a = decode(format, flush(old));
  const double b = decode(format, flush(value));
  return flush(encode(
      format, how.kind == Reduction::add ? sum_to_odd(a, b) : extremum(a, b, how.kind == Reduction::max)));
}

template <class T>
T combined(Reduction how, T old, T value) {
  if (is_float(how.type)) return static_cast<T>(of_floats(how, old, value));
  using Signed = std::make_signed_t<T>;
  const bool is_less =
      ptx::is_signed(how.type) ? static_cast<Signed>(value) < static_cast<Signed>(old) : value < old;
  switch (how.kind) {
    case Reduction::add:
      return old + value;
    case Reduction::min:
      return is_less ? value : old;
    case Reduction::max:
      return is_less ? old : value;
    case Reduction::inc:
      return old >= value ? 0 : old + 1;
    case Reduction::dec:
      return old == 0 || old > value ? value : old - 1;
    case Reduction::bit_and:
      return old & value;
    case Reduction::bit_or:
      return old | value;
    default:
      return old ^ value;
  }
}

template <class T>
void apply_to_elements(Reduction how, std::byte* target, const std::byte* values, uint32_t size) {
  for (uint32_t at = 0; at < size; at += sizeof(T)) {
    T value;
    std::memcpy(&value, values + at, sizeof value);
    const std::atomic_ref<T> word(*reinterpret_cast<T*>(target + at));
    T old = word.load(std::memory_order_relaxed);
    while (!word.compare_exchange_weak(old, combined(how, old, value))) {
    }
  }
}

}  // namespace

bool Reduction::exists() const {
  if (type == Type::f16 || type == Type::bf16) return kind <= max;
  if (is_float(type)) return kind == add;
  if (kind == inc || kind == dec) return type == Type::u32;
  return ptx::size_of(type) >= 4 && (kind != add || type != Type::s64);
}

void Reduction::apply(std::byte* target, const std::byte* values, uint32_t size) const {
  const uint32_t width = ptx::size_of(type);
  (width == 2   ? apply_to_elements<uint16_t>
   : width == 4 ? apply_to_elements<uint32_t>
                : apply_to_elements<uint64_t>)(*this, target, values, size);
}

}  // namespace warpcheck::machine::isa
