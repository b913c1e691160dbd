#include "machine/isa/adapters.hpp"

namespace warpcheck::machine::isa {
namespace {

template <class T>
const Op* keep_active(const Op* op, Warp& warp) {
  T* __restrict results = warp.results<T>(op->slots[0]);
  const T* __restrict fresh = warp.scratch<T>();
  const T active = warp.active();
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const T old = results[lane];
    const T own = fresh[lane];
    results[lane] = (active & kLaneBits<T>[lane]) == 0 ? old : own;
  }
  return warp.proceed(op + 1);
}

// Code that runs before this library's constructors gets the portable loops.
[[gnu::constructor]] void choose_vectors() {
  keep_active_narrow = vectorized<keep_active<uint32_t>>();
  keep_active_wide = vectorized<keep_active<uint64_t>>();
}

}  // namespace

Handler keep_active_narrow = keep_active<uint32_t>;
Handler keep_active_wide = keep_active<uint64_t>;

Op& lower(Lowering& l, Operation operation, std::initializer_list<Type> types, Flow flow) {
  l.expect_operands(operation.arity + 1);
  const auto type_at = [&](size_t index) { return types.begin()[std::min(index, types.size() - 1)]; };
  std::vector<Value> inputs;
  for (size_t index = 1; index <= operation.arity; ++index) inputs.push_back(l.input(index, type_at(index)));
  return l.emit(operation.run, {l.output(0, type_at(0))}, inputs, flow);
}

}  // namespace warpcheck::machine::isa
