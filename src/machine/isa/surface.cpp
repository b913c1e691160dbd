// Surfaces are read and written as plain bytes. The first coordinate counts bytes, and the others rows.
#include "machine/isa/texture_operands.hpp"

namespace warpcheck::machine::isa {
namespace {

struct SurfaceMode {
  enum Boundary : uint8_t { clamp, zero, trap };

  Geometry geometry;
  Boundary boundary = trap;
  uint8_t elements = 1;
  uint8_t element_size = 4;

  uint8_t size() const { return elements * element_size; }
  size_t place_inputs() const { return 2 + geometry.axes; }
};

// Returns the lanes that have a valid address.
Lanes locate(const Op& op, Warp& warp, const Texture& surface, std::span<const Value> inputs, bool writes,
             PerLane<uint64_t>& addresses) {
  const auto mode = op.mode<SurfaceMode>();
  const Image& image = surface.levels[0];
  const int64_t size = mode.size();
  const std::array<int64_t, 3> last{(image.extent[0] * surface.format.size() - size) & -size,
                                    image.extent[1] - 1, image.extent[2] - 1};
  const auto coordinates_of = [&](int lane) {
    std::array<int64_t, 3> at{0, 0, warp.lanes<uint32_t>(inputs[1].slot)[lane]};
    for (size_t axis = 0; axis < mode.geometry.axes; ++axis)
      at[axis] = warp.lanes<int32_t>(inputs[2 + axis].slot)[lane];
    return at;
  };
  const Lanes inside = lanes_where(warp.active(), [&](int lane) {
    std::array<int64_t, 3> at = coordinates_of(lane);
    for (size_t axis = 0; axis < 3; ++axis) {
      if (mode.boundary == SurfaceMode::clamp)
        at[axis] = std::min(std::max<int64_t>(at[axis], 0), last[axis]);
      if (at[axis] < 0 || at[axis] > last[axis]) return false;
    }
    addresses[lane] = image.address_of_row(at[1], at[2]) + at[0];
    return true;
  });
  if (const Lanes outside = warp.active() & ~inside; outside != 0 && mode.boundary == SurfaceMode::trap) {
    notify(warp, &TextureObserver::on_outside_surface, Place{warp, warp.frame(), op, outside}, surface,
           writes, mode.size(), coordinates_of(first_lane(outside)));
  }
  return inside;
}

// A register holds its element in its first bytes.
std::byte* bytes_of(const Warp& warp, const Value& value, int lane) {
  return warp.lanes<std::byte>(value.slot) + lane * (width_of(value.type) == Width::wide ? 8L : 4L);
}

// Operands: the elements, then the place.
const Op* load(const Op* op, Warp& warp) {
  const auto mode = op->mode<SurfaceMode>();
  const std::span<const Value> elements = std::span(op->site->operands).first(mode.elements);
  const std::span<const Value> place = std::span(op->site->operands).subspan(mode.elements);
  for_each_texture(*op, warp, place, true, [&](const Texture* surface) {
    PerLane<uint64_t> addresses{};
    PerLane<Texel> values{};
    Access access(warp, *op, {.space = Space::global, .size = mode.size()}, &values, sizeof(Texel));
    if (surface != nullptr) {
      const Warp::View view(warp, warp.frame(), locate(*op, warp, *surface, place, false, addresses));
      access.read({addresses.data()});
    }
    for (size_t element = 0; element < elements.size(); ++element) {
      for (const int lane : EachLane(warp.active())) {
        std::byte* bytes = bytes_of(warp, elements[element], lane);
        std::memset(bytes, 0, sizeof(uint32_t));
        std::memcpy(bytes, &values[lane][element * mode.element_size], mode.element_size);
      }
    }
    take_undefined(access, elements, false);
  });
  return op + 1;
}

// Operands: the place, then the elements.
const Op* store(const Op* op, Warp& warp) {
  const auto mode = op->mode<SurfaceMode>();
  const std::span<const Value> place = std::span(op->site->operands).first(mode.place_inputs());
  const std::span<const Value> elements = std::span(op->site->operands).subspan(mode.place_inputs());
  for_each_texture(*op, warp, place, true, [&](const Texture* surface) {
    if (surface == nullptr) return;
    PerLane<uint64_t> addresses{};
    PerLane<Texel> values{};
    const Warp::View view(warp, warp.frame(), locate(*op, warp, *surface, place, true, addresses));
    for (size_t element = 0; element < elements.size(); ++element) {
      for (const int lane : EachLane(warp.active())) {
        std::memcpy(&values[lane][element * mode.element_size], bytes_of(warp, elements[element], lane),
                    mode.element_size);
      }
    }
    Access access(warp, *op, {.action = Action::write, .space = Space::global, .size = mode.size()}, &values,
                  sizeof(Texel));
    give_undefined(access, elements);
    access.write({addresses.data()});
  });
  return op + 1;
}

SurfaceMode mode_of(Lowering& l, const std::vector<Value>& elements) {
  l.expect_operands(2);
  const SurfaceMode mode{geometry_of(l), static_cast<SurfaceMode::Boundary>(l.choice({".clamp", ".zero"})),
                         static_cast<uint8_t>(elements.size()), static_cast<uint8_t>(ptx::size_of(l.type()))};
  if (mode.size() > sizeof(Texel)) Lowering::refuse("it moves over 16 bytes a thread");
  return mode;
}

}  // namespace

void add_surface_forms(Forms& forms) {
  const std::string rest = " .1d|.2d|.3d|.a1d|.a2d [.v2|.v4] .b8|.b16|.b32|.b64 [.trap|.clamp|.zero]";
  forms.add("suld .b [.ca|.cg|.cs|.cv]" + rest, [](Lowering& l) {
    const std::vector<Value> place = inputs_in(l, l.operand(1), Type::s32);
    const std::vector<Value> elements = elements_to_load(l, 0, l.type());
    const SurfaceMode mode = mode_of(l, elements);
    l.emit(load, elements, place, {Flow::own}).with_mode(mode);
  });
  forms.add("sust .b [.wb|.cg|.cs|.wt]" + rest, [](Lowering& l) {
    std::vector<Value> inputs = inputs_in(l, l.operand(0), Type::s32);
    const std::vector<Value> elements = elements_to_store(l, 1, l.type());
    const SurfaceMode mode = mode_of(l, elements);
    std::ranges::copy(elements, std::back_inserter(inputs));
    l.emit(store, {}, inputs, {Flow::own}).with_mode(mode);
  });
}

}  // namespace warpcheck::machine::isa
