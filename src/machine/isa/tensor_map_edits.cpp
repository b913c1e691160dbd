// Making and changing tensor maps on the device, and the fences that let copies see the changes.
#include "machine/isa/fragment.hpp"
#include "machine/isa/mbarrier.hpp"
#include "machine/tensor_map.hpp"

namespace warpcheck::machine::isa {
namespace {

struct Field {
  std::string_view name;
  size_t offset;
  Type type;  // As the map holds it.
  size_t count = 1;
};

constexpr std::array kFields{
    Field{".global_address", offsetof(TensorMap, address), Type::u64},
    Field{".rank", offsetof(TensorMap, last_axis), Type::u8},
    Field{".box_dim", offsetof(TensorMap, box), Type::u16, TensorMap::kMostAxes},
    Field{".global_dim", offsetof(TensorMap, extents), Type::u64, TensorMap::kMostAxes},
    Field{".global_stride", offsetof(TensorMap, strides), Type::u64, TensorMap::kMostAxes - 1},
    Field{".element_stride", offsetof(TensorMap, steps), Type::u8, TensorMap::kMostAxes},
    Field{".elemtype", offsetof(TensorMap, element), Type::u8},
    Field{".interleave_layout", offsetof(TensorMap, interleave), Type::u8},
    Field{".swizzle_mode", offsetof(TensorMap, swizzle), Type::u8},
    Field{".fill_mode", offsetof(TensorMap, fills_with_nan), Type::u8}};

// A map may be built from zeros, so each change also marks the bytes as a map.
void lower_replacement(Lowering& l) {
  const Field& field = *std::ranges::find_if(kFields, [&](const Field& some) { return l.has(some.name); });
  l.expect_operands(field.count > 1 ? 3 : 2);
  const uint64_t index = field.count > 1 ? l.operand(1).value : 0;
  if (field.count > 1 && (l.operand(1).kind != ptx::Operand::Kind::integer || index >= TensorMap::kMostAxes))
    Lowering::refuse("its dimension must be a constant from 0 to 4");
  if (index >= field.count) return;  // The last axis has no stride after it.

  const Address map = l.address(l.operand(0));
  const auto store = [&](size_t offset, Value value) {
    const Address address{map.base, map.displacement + static_cast<int64_t>(offset)};
    emit_store(l, address, {value}, access_mode(Action::write, l.space(), address, ptx::size_of(value.type)));
  };
  const Value given = l.input(l.operand_count() - 1, l.type());
  store(field.offset + index * ptx::size_of(field.type),
        width_of(field.type) == width_of(given.type) ? Value{given.slot, field.type}
                                                     : emit_resize(l, l.temporary(field.type), given));
  store(offsetof(TensorMap, mark), l.constant(TensorMap::kMark, Type::b32));
}

// Operands: the target and the source. The warp copies the map together, a word for each lane.
const Op* publish(const Op* op, Warp& warp) {
  PerLane<uint64_t> addresses;
  const auto words_at = [&](size_t operand) {
    Addresses given = addresses_of(*op, warp, operand);
    for (int lane = 0; lane < kWarpSize; ++lane)
      addresses[lane] = warp.lanes<uint64_t>(op->slots[operand])[lane] + sizeof(uint32_t) * lane;
    given.lanes = addresses.data();
    return given;
  };
  warp.block().notify(&BlockObserver::on_lanes_synchronized, warp, warp.active());
  PerLane<uint32_t> words;
  Access reading(warp, *op, {.space = Space::shared, .size = sizeof words[0]}, &words, sizeof words[0]);
  reading.read(words_at(1));
  Access(warp, *op, {.action = Action::write, .space = Space::global, .size = sizeof words[0]}, &words,
         sizeof words[0])
      .write(words_at(0));
  warp.block().notify(&BlockObserver::on_lanes_synchronized, warp, warp.active());
  warp.block().notify(&BlockObserver::on_tensor_map_release);
  return op + 1;
}

const Op* release(const Op* op, Warp& warp) {
  warp.block().notify(&BlockObserver::on_tensor_map_release);
  return op + 1;
}

const Op* acquire(const Op* op, Warp& warp) {
  for (const int lane : EachLane(warp.active()))
    warp.block().notify(&BlockObserver::on_tensor_map_acquire, warp.lanes<uint64_t>(op->slots[0])[lane]);
  return op + 1;
}

}  // namespace

void add_tensor_map_forms(Forms& forms) {
  std::string fields;
  for (const Field& field : kFields) fields.append(fields.empty() ? "" : "|").append(field.name);
  const std::string scopes = kScopes;
  forms.add("tensormap .replace .tile " + fields + " [.global|.shared::cta] .b1024 .b32|.b64",
            lower_replacement);
  forms.add("tensormap .cp_fenceproxy .global .shared::cta .tensormap::generic .release " + scopes +
                " .sync .aligned",
            [](Lowering& l) {
              l.expect_operands(3);
              emit_convergence(l);
              l.emit(publish, {}, {emit_flat_address(l, 0), emit_shared_address(l, 1, false)}, {Flow::own});
            });
  forms.add("fence .proxy .tensormap::generic .release " + scopes,
            [](Lowering& l) { l.emit(release, {}, {}); });
  forms.add("fence .proxy .tensormap::generic .acquire " + scopes,
            [](Lowering& l) { l.emit(acquire, {}, {emit_flat_address(l, 0)}); });
  forms.add("prefetch [.const|.param] .tensormap", [](Lowering& /*l*/) {});
}

}  // namespace warpcheck::machine::isa
