#include "machine/isa/float_formats.hpp"
#include "machine/isa/texture_operands.hpp"
#include "machine/isa/texture_sampling.hpp"

namespace warpcheck::machine::isa {
namespace {

struct FetchMode {
  enum Level : uint8_t { base, given, from_gradients };

  Geometry geometry;
  bool is_indexed = false;
  Level level = base;
  bool has_offset = false;
  bool gives_halves = false;
  int8_t gathered_channel = -1;
};

// The inputs are the handle, the layer and the coordinates, and then any level, gradients and offsets.
Lookup lookup_of(const Texture& texture, const Warp& warp, const FetchMode& mode, const Value* inputs,
                 int lane) {
  const auto take = [&]<class T>(std::array<T, 3> values, size_t count) {
    for (size_t axis = 0; axis < count; ++axis) values[axis] = warp.lanes<T>((++inputs)->slot)[lane];
    return values;
  };
  constexpr std::array<float, 3> kFloats{};
  constexpr std::array<int32_t, 3> kIntegers{};
  const size_t axes = mode.geometry.axes;
  Lookup lookup{.is_direction = mode.geometry.is_cube, .gathers = mode.gathered_channel >= 0};
  lookup.layer = take(kIntegers, 1)[0];
  if (mode.is_indexed) {
    lookup.index = take(kIntegers, axes);
  } else {
    lookup.position = take(kFloats, axes);
  }
  if (mode.level == FetchMode::given)
    lookup.level = mode.is_indexed ? static_cast<float>(take(kIntegers, 1)[0]) : take(kFloats, 1)[0];
  if (mode.level == FetchMode::from_gradients) {
    const std::array<float, 3> along_x = take(kFloats, axes);
    lookup.level = level_for(texture, along_x, take(kFloats, axes));
  }
  if (mode.has_offset) lookup.offset = take(kIntegers, axes);
  return lookup;
}

// The texels that the active lanes need.
struct Fetched {
  PerLane<Taps> taps;
  PerLane<std::array<Texel, kMostTaps>> texels;
  UndefinedBytes undefined;  // In any of a lane's texels.
};

void read_taps(const Op& op, Warp& warp, const Texture& texture, Fetched& fetched) {
  const AccessMode mode{.space = Space::global, .size = static_cast<uint8_t>(texture.format.size())};
  PerLane<uint64_t> addresses{};
  for (uint32_t tap = 0;; ++tap) {
    const Lanes wanting =
        lanes_where(warp.active(), [&](int lane) { return tap < fetched.taps[lane].count; });
    if (wanting == 0) return;
    const Lanes inside = lanes_where(wanting, [&](int lane) {
      fetched.texels[lane][tap] = texture.sampler.border;
      addresses[lane] = fetched.taps[lane].taps[tap].address;
      return addresses[lane] != 0;
    });
    const Warp::View view(warp, warp.frame(), inside);
    Access access(warp, op, mode, &fetched.texels[0][tap], sizeof fetched.texels[0]);
    access.read({addresses.data()});
    for (const int lane : EachLane(access.undefined.lanes)) {
      const uint32_t earlier = has_lane(fetched.undefined.lanes, lane) ? fetched.undefined.bytes[lane] : 0;
      fetched.undefined.bytes[lane] = earlier | access.undefined.bytes[lane];
      fetched.undefined.origins[lane] = access.undefined.origins[lane];
    }
    fetched.undefined.lanes |= access.undefined.lanes;
  }
}

void fetch_from(const Op& op, Warp& warp, const Texture& texture) {
  const auto mode = op.mode<FetchMode>();
  const bool gathers = mode.gathered_channel >= 0;
  Fetched fetched;
  for (const int lane : EachLane(warp.active()))
    find_taps(texture, lookup_of(texture, warp, mode, &op.site->operands[4], lane), fetched.taps[lane]);
  read_taps(op, warp, texture, fetched);
  for (uint32_t element = 0; element < 4; ++element) {
    const uint32_t channel = gathers ? mode.gathered_channel : element;
    auto* results = warp.lanes<uint32_t>(op.slots[element]);
    for (const int lane : EachLane(warp.active())) {
      const Texel* texels = fetched.texels[lane].data();
      const uint32_t bits = gathers ? channel_of(texture, texels[element], channel)
                                    : blend(texture, fetched.taps[lane], texels, channel);
      results[lane] = mode.gives_halves ? encode(kF16, std::bit_cast<float>(bits)) : bits;
    }
    const uint32_t size = texture.format.channel_size;
    for (const int lane : EachLane(channel < texture.format.channels ? fetched.undefined.lanes : 0)) {
      if ((fetched.undefined.bytes[lane] >> (channel * size) & ((1U << size) - 1)) == 0) continue;
      const Origin computed = !gathers && fetched.taps[lane].count > 1 ? kComputed : 0;
      warp.frame().shadow.undefine(op.slots[element], lane, UINT32_MAX,
                                   fetched.undefined.origins[lane] | computed);
    }
  }
  if (fetched.undefined.lanes != 0) warp.interrupt();
}

// Operands: four results, then the inputs.
const Op* fetch(const Op* op, Warp& warp) {
  for_each_texture(*op, warp, std::span(op->site->operands).subspan(4), false, [&](const Texture* texture) {
    for (size_t element = 0; element < 4; ++element)
      warp.frame().shadow.define(op->slots[element], warp.active());
    if (texture != nullptr) return fetch_from(*op, warp, *texture);
    for (size_t element = 0; element < 4; ++element) {
      for (const int lane : EachLane(warp.active())) warp.lanes<uint32_t>(op->slots[element])[lane] = 0;
    }
  });
  return op + 1;
}

void lower_fetch(Lowering& l) {
  const Type type = l.type(0);
  const size_t channel = l.choice({".r", ".g", ".b", ".a"});
  FetchMode mode{.geometry = geometry_of(l),
                 .is_indexed = l.type(1) == Type::s32,
                 .level = l.has(".level")  ? FetchMode::given
                          : l.has(".grad") ? FetchMode::from_gradients
                                           : FetchMode::base,
                 .gives_halves = type == Type::f16 || type == Type::f16x2,
                 .gathered_channel = static_cast<int8_t>(channel < 4 ? channel : -1)};
  std::vector<Value> inputs = inputs_in(l, l.operand(1), l.type(1));
  size_t next = 2;
  if (mode.level == FetchMode::given) inputs.push_back(l.input(next++, l.type(1)));
  for (; mode.level == FetchMode::from_gradients && next < 4; ++next)
    append_inputs(l, l.operand(next), 0, mode.geometry.axes, Type::f32, inputs);
  mode.has_offset = next < l.operand_count() && l.operand(next).kind == ptx::Operand::Kind::vector;
  if (mode.has_offset) append_inputs(l, l.operand(next++), 0, mode.geometry.axes, Type::s32, inputs);
  if (next != l.operand_count()) Lowering::refuse("depth comparison is not supported");
  if (l.operand(0).kind == ptx::Operand::Kind::pair) Lowering::refuse("sparse textures are not supported");

  if (type != Type::f16x2) {
    l.emit(fetch, elements_to_load(l, 0, type), inputs, {Flow::own}).with_mode(mode);
    return;
  }
  const std::vector<Value> pairs = elements_to_load(l, 0, type);
  std::vector<Value> halves(4);
  for (Value& half : halves) half = l.temporary(Type::b16);
  l.emit(fetch, halves, inputs, {Flow::own}).with_mode(mode);
  emit_pack(l, pairs[0], halves[0], halves[1]);
  emit_pack(l, pairs[1], halves[2], halves[3]);
}

// Operands: the result, the handle and the level. The immediate is the axis.
template <bool IsSurface>
const Op* query(const Op* op, Warp& warp) {
  for_each_texture(*op, warp, std::span(op->site->operands).subspan(1), IsSurface,
                   [&](const Texture* texture) {
                     for (const int lane : EachLane(warp.active())) {
                       const uint32_t level = warp.lanes<uint32_t>(op->slots[2])[lane];
                       const bool exists = texture != nullptr && level < texture->levels.size();
                       warp.lanes<uint32_t>(op->slots[0])[lane] =
                           exists ? texture->levels[level].extent.at(op->immediate) : 0;
                     }
                     warp.frame().shadow.define(op->slots[0], warp.active());
                   });
  return op + 1;
}

template <bool IsSurface>
void lower_query(Lowering& l) {
  const Value level = l.has(".level") ? l.input(2, Type::s32) : l.constant(0, Type::s32);
  l.emit(query<IsSurface>, {l.output(0, Type::b32)}, {handle_in(l, l.operand(1), 1), level}, {Flow::own})
      .immediate = static_cast<int64_t>(l.choice({".width", ".height", ".depth"}));
}

}  // namespace

void add_texture_forms(Forms& forms) {
  for (const std::string results : {" .v4 .u32|.s32|.f16|.f32", " .v2 .f16x2"}) {
    forms.add("tex [.base|.level|.grad] .1d|.2d|.3d|.a1d|.a2d" + results + " .s32|.f32", lower_fetch);
    forms.add("tex [.base|.level] .cube|.acube" + results + " .f32", lower_fetch);
  }
  forms.add("tld4 .r|.g|.b|.a .2d|.a2d|.cube|.acube .v4 .u32|.s32|.f32 .f32", lower_fetch);
  forms.add("txq [.level] .width|.height|.depth .b32", lower_query<false>);
  forms.add("suq .width|.height|.depth .b32", lower_query<true>);
}

}  // namespace warpcheck::machine::isa
